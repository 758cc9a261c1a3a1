"""A message as an email."""

import html
import mimetypes
import re
from collections.abc import Iterable
from email import policy
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.notify.message import Message
from sluicegate.workspace.documents import Map
from sluicegate.workspace.interpolation import has_template

MAX_ATTACHED = 18 * 2**20
"""Encoded, this is the 25 MB that the large mail services accept."""

# Seven bits, because a server need not accept more.
_POLICY = policy.SMTP.clone(cte_type="7bit")


def addresses(written: Iterable[str]) -> list[Address]:
    """Parse entries that are an address, `Name <address>`, or several with commas between."""
    return [address for entry in written if entry.strip() for address in _parsed(entry.strip())]


def check_addresses(written: Map) -> None:
    """Raise if a channel's `from` or `to` is no address. Templates are passed over."""
    for key in ("from", "to"):
        entries = written.get(key, [])
        try:
            if not has_template(entries):
                addresses([entries] if isinstance(entries, str) else entries)
        except UsageError as error:
            raise error.at(written.place(key)) from None


def _parsed(entry: str) -> tuple[Address, ...]:
    try:
        header = _POLICY.header_factory("to", entry)
        found: tuple[Address, ...] = header.addresses
        is_sound = entry.isprintable() and "=?" not in entry and not header.defects
    except (ValueError, IndexError, AttributeError):
        found, is_sound = (), False
    if not (is_sound and found and all(a.username and a.domain for a in found)):
        raise UsageError(f"{entry!r} is not an email address.")
    return found


def compose(message: Message, sender: str, usual_to: Iterable[str]) -> EmailMessage:
    """Build the email. It has a Bcc header, which `smtplib` removes on sending."""
    mail = EmailMessage(_POLICY)
    origin = addresses([sender])[0]
    mail["From"] = origin
    for header, entries in {
        "To": message.to or usual_to,
        "Cc": message.cc,
        "Bcc": message.bcc,
        "Reply-To": [message.reply_to or ""],
    }.items():
        if found := addresses(entries):
            mail[header] = found
    # The library decodes =?...?= in a header, which could bring a line break back.
    mail["Subject"] = message.headline(500).replace("=?", "= ?")
    mail["Date"] = formatdate(localtime=True)
    mail["Message-ID"] = make_msgid(domain=origin.domain)
    mail["Auto-Submitted"] = "auto-generated"
    text = message.prose or _without_tags(message.html or "")
    is_linked = not message.url or message.url in text
    mail.set_content(text if is_linked else f"{text}\n\n{message.url}")
    if message.html:
        mail.add_alternative(message.html, subtype="html")
    _attach(mail, message.attachments)
    return mail


def _without_tags(markup: str) -> str:
    markup = re.sub(r"(?is)<(style|script)\b.*?</\1>", "", markup)
    markup = re.sub(r"(?i)<br\s*/?>|</(p|div|tr|li|h\d)>", "\n", markup)
    return html.unescape(re.sub(r"<[^<>]*>", "", re.sub(r"(?i)</t[dh]>", " ", markup))).strip()


def _attach(mail: EmailMessage, paths: Iterable[Path]) -> None:
    room = MAX_ATTACHED
    for path in paths:
        try:
            if (room := room - path.stat().st_size) < 0:
                raise UsageError(f"{path.name} takes the attachments over {MAX_ATTACHED >> 20} MB.")
            content = path.read_bytes()
        except OSError as error:
            raise SluiceError(f"cannot attach {path}: {error.strerror}.") from None
        kind, packing = mimetypes.guess_type(path.name)
        main, sub = (kind if kind and not packing else "application/octet-stream").split("/")
        mail.add_attachment(content, main, sub, filename=" ".join(path.name.split()))
