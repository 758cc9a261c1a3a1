"""Who may reach the server. It runs code, so every request passes here first."""

import ipaddress
import secrets
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

from fastapi import Request

from sluicegate.core.errors import UsageError
from sluicegate.server.refusals import Forbidden, TooLarge, Unauthorized
from sluicegate.server.secrecy import secret_names
from sluicegate.server.tokens import ROLES, Role, check_token, lasting_tokens
from sluicegate.workspace.folder import Workspace

MAX_BODY = 10_000_000
_OWN_NAMES = ("localhost", "127.0.0.1", "[::1]")


@dataclass(frozen=True)
class Lock:
    workspace: Workspace
    """Its tokens are read at each request, so that one can be changed or withdrawn at once."""
    passing_token: str | None
    """Made for this start alone, and so fit to be printed."""
    hosts: tuple[str, ...]
    public_url: str | None

    @classmethod
    def of(cls, workspace: Workspace, host: str, public_url: str | None) -> Self:
        if not public_url and not _is_loopback(host):
            raise UsageError(
                f"--host {host} lets other machines in, so it needs --public-url: "
                "the address of the TLS proxy in front of it."
            )
        origin = _origin_of(public_url) if public_url else None
        for name in ROLES.keys() & secret_names(workspace):
            check_token(name, workspace.secret(name), workspace)
        has_editor = "editor" in lasting_tokens(workspace).values()
        passing = None if origin and has_editor else secrets.token_urlsafe(32)
        public = [_without_port(urlsplit(origin).netloc)] if origin else []
        return cls(workspace, passing, (*_OWN_NAMES, in_url(host), *public), origin)

    def admit(self, request: Request) -> Role | None:
        """Return the request's role, or raise. Static files need no token, and get None."""
        path, headers = request.scope["path"], request.headers
        if path == "/healthz":  # A load balancer asks by whatever address it knows.
            return None
        host = headers.get("host", "").lower()
        if _without_port(host) not in self.hosts:
            raise Forbidden("this server does not go by that name. Start it with --public-url.")
        own = self.public_url if self.public_url and not _is_own(host) else f"http://{host}"
        if "origin" in headers and headers["origin"] not in (own, self.public_url):
            raise Forbidden("pages of other sites may not call this server.")
        if not path.startswith("/api/"):
            return None
        role = self._role_of(headers.get("authorization", ""))
        if role == "viewer" and request.method != "GET":
            raise Forbidden("this token is read-only.")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY:
            raise TooLarge(f"a request must state its length, which is at most {MAX_BODY:,} bytes.")
        return role

    def _role_of(self, authorization: str) -> Role:
        scheme, _, given = authorization.partition(" ")
        tokens = lasting_tokens(self.workspace)
        if self.passing_token:
            tokens[self.passing_token] = "editor"
        for token, role in tokens.items() if scheme.lower() == "bearer" else ():
            if secrets.compare_digest(token.encode(), given.encode()):
                return role
        raise Unauthorized("send the server's token, as `Authorization: Bearer TOKEN`.")


def in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _is_own(host: str) -> bool:
    return _without_port(host) in _OWN_NAMES


def _without_port(host: str) -> str:
    name, _, port = host.rpartition(":")
    return name if port.isdigit() else host


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _origin_of(url: str) -> str:
    """Return a URL's origin, as a browser writes it."""
    scheme, _, host = url.lower().rstrip("/").partition("://")
    if scheme not in ("http", "https") or not host or set(host) & set("/?#@ "):
        raise UsageError("--public-url is a scheme and a host, such as https://sluice.example.com.")
    if scheme == "http" and not _is_own(host):
        raise UsageError("--public-url must be https, or tokens would travel in the clear.")
    return f"{scheme}://{host.removesuffix(':443' if scheme == 'https' else ':80')}"
