"""The texts that give a secret away: its escaped and encoded forms, and the parts of a URL."""

import base64
import html
import json
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

DISTINCTIVE = 8
"""A shorter text turns up by chance, so it is not taken for a reshaped secret or a part of one."""

_WORDS = re.compile(r"[a-z_-]{,15}")
"""Such a part of a URL is a route, as `services` is, and no key."""


def spellings_of(secret: str) -> set[str]:
    shapes = {secret.upper(), secret.lower(), secret.title(), secret.capitalize(), secret[::-1]}
    # A key within JSON has its line breaks written out.
    shapes |= {line.strip() for line in re.split(r"[\r\n]|\\n", secret)}
    escaped = (_escaped(shape) for shape in shapes if len(shape) >= DISTINCTIVE)
    encoded = {text for text in _encoded(secret) if len(text) >= DISTINCTIVE}
    return _escaped(secret).union(encoded, *escaped)


def private_parts(secret: str) -> set[str]:
    """Return what is secret by itself in a secret URL. Its host is not: errors name that."""
    try:
        url = urlsplit(secret)
    except ValueError:
        return set()
    if not (url.scheme and url.netloc):
        return set()
    parameters = parse_qsl(url.query)
    passwords = [url.password or "", *(v for name, v in parameters if "password" in name.lower())]
    keys = [value for _, value in parameters] + [url.username or ""] * (not url.password)
    routes = []
    if url.scheme in ("http", "https"):  # Any other path names a database or a file.
        keys += [*url.path.split("/"), url.fragment]
        routes = [url.path, url.query]
        if len(url.path) >= DISTINCTIVE:
            routes.append(url.netloc.rpartition("@")[2] + url.path)
    long = [*routes, *(key for key in keys if not _WORDS.fullmatch(key))]
    parts = [*passwords, *(part for part in long if len(part) >= DISTINCTIVE)]
    return {form.strip() for part in parts for form in (part, unquote(part))} - {""}


def _encoded(secret: str) -> Iterator[str]:
    """Yield the secret in hex and base64, with the three forms it has within a longer text."""
    raw = secret.encode(errors="surrogateescape")
    yield from (raw.hex(), raw.hex().upper())
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(raw).decode()
        for before, shared in enumerate((0, 2, 3)):
            inner = encode(bytes(before) + raw).decode()[shared : (before + len(raw)) * 4 // 3]
            yield from (inner, quote(inner, safe=""))


def _escaped(secret: str) -> set[str]:
    """Return the secret as SQL, Python, JSON, HTML and URLs escape it."""
    in_json = json.dumps(secret)[1:-1]
    return {
        secret,
        *(secret.replace(mark, mark * 2) for mark in "'\"`\\"),
        secret.replace("\\", "\\\\").replace("'", "''"),
        repr(secret)[1:-1],
        in_json,
        json.dumps(secret, ensure_ascii=False)[1:-1],
        re.sub("[<>&']", lambda found: f"\\u{ord(found[0]):04x}", in_json),
        html.escape(secret),
        html.escape(secret, quote=False).replace("'", "&#39;").replace('"', "&#34;"),
        *(quote(secret, safe, errors="surrogateescape") for safe in ("", "/", ":")),
        quote_plus(secret, errors="surrogateescape"),
    }
