"""Email through an SMTP server."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.core.http import check_response, check_url, reaching
from sluicegate.core.retries import TryAgain
from sluicegate.notify.channel import Channel
from sluicegate.notify.mail import check_addresses, compose
from sluicegate.notify.message import Message
from sluicegate.workspace.declarations import about
from sluicegate.workspace.documents import Map
from sluicegate.workspace.folder import Workspace

TIMEOUT = 30
_PORTS = {"starttls": 587, "ssl": 465, "none": 25}


class Smtp(Channel, kw_only=True):
    carries_mail = True

    host: Annotated[str, about("The server.")]
    port: Annotated[
        Annotated[int, Meta(ge=1, le=65535)] | None,
        about("Default: 587, 465 or 25, by `security`."),
    ] = None
    security: Annotated[
        Literal["starttls", "ssl", "none"], about("How the connection is encrypted.")
    ] = "starttls"
    user: Annotated[str | None, about("Who logs in.")] = None
    password: Annotated[str | None, about("That user's password.", "secret")] = None
    token_url: Annotated[
        str | None, about("Where to get an OAuth token, to log in without a password.")
    ] = None
    client_id: Annotated[str | None, about("The OAuth application.")] = None
    client_secret: Annotated[str | None, about("That application's secret.", "secret")] = None
    scope: Annotated[str | None, about("What the token is for.")] = None
    refresh_token: Annotated[
        str | None, about("The user's grant. Without it, the application acts alone.", "secret")
    ] = None
    ca_file: Annotated[str | None, about("The certificate of a private authority.")] = None
    sender: Annotated[str, about("The sender.")] = msgspec.field(name="from")
    to: Annotated[list[str] | str, about("Who gets a message that names nobody.")] = []

    def __post_init__(self) -> None:
        if self.token_url:
            check_url(self.token_url)
            if not (self.user and self.client_id):
                raise ValueError("`token_url` needs `user` and `client_id`")

    @classmethod
    def check(cls, written: Map, *, addressed: bool) -> None:
        if not (addressed or written.get("to")):
            raise UsageError(
                "this channel is to get a message that names no recipient, such as an alert. "
                "Give it a `to`.",
                written.place(),
            )
        check_addresses(written)

    def deliver(self, message: Message, workspace: Workspace) -> str:
        mail = compose(message, self.sender, [self.to] if isinstance(self.to, str) else self.to)
        recipients = ", ".join(mail[header] for header in ("To", "Cc", "Bcc") if header in mail)
        if not recipients:
            raise UsageError("the message has no recipient. Give the channel a `to`.")
        try:
            refused = self._send(mail, self._context(workspace), self._token(workspace))
        except smtplib.SMTPRecipientsRefused as error:
            is_passing = all(code < 500 for code, _ in error.recipients.values())
            kind = TryAgain if is_passing else SluiceError
            raise kind(f"{self._address} refused {_refusals(error.recipients)}.") from None
        except (OSError, UnicodeError) as error:
            raise self._explained(error) from None
        if refused:
            raise SluiceError(f"{self._address} refused {_refusals(refused)}. The others have it.")
        return recipients

    @property
    def _address(self) -> str:
        return f"{self.host}:{self.port or _PORTS[self.security]}"

    def _context(self, workspace: Workspace) -> ssl.SSLContext | None:
        if self.security == "none":
            return None
        try:
            return ssl.create_default_context(cafile=self.ca_file and workspace.root / self.ca_file)
        except OSError as error:
            raise UsageError(f"`ca_file` cannot be used: {error.strerror}.") from None

    def _token(self, workspace: Workspace) -> str | None:
        if not self.token_url:
            return None
        import httpx

        keys = ("client_id", "client_secret", "scope", "refresh_token")
        form = {key: value for key in keys if (value := getattr(self, key))}
        form["grant_type"] = "refresh_token" if self.refresh_token else "client_credentials"
        with reaching(self.token_url):
            response = httpx.post(self.token_url, data=form, timeout=TIMEOUT)
        check_response(response)
        try:
            token = str(response.json()["access_token"])
        except (ValueError, LookupError, TypeError):
            raise SluiceError("`token_url` gave no access token. Check it.") from None
        workspace.mask.add(token)
        return token

    def _send(
        self, mail: EmailMessage, context: ssl.SSLContext | None, token: str | None
    ) -> dict[str, tuple[int, bytes]]:
        port = self.port or _PORTS[self.security]
        with closing(
            smtplib.SMTP_SSL(self.host, port, timeout=TIMEOUT, context=context)
            if self.security == "ssl"
            else smtplib.SMTP(self.host, port, timeout=TIMEOUT)
        ) as server:
            if self.security == "starttls":
                server.starttls(context=context)
            if token:
                proof = f"user={self.user}\1auth=Bearer {token}\1\1"
                server.ehlo_or_helo_if_needed()
                # A challenge only explains a refusal, and is to be answered with nothing.
                server.auth("XOAUTH2", lambda challenge=None: proof if challenge is None else "")
            elif self.user:
                server.login(self.user, self.password or "")
            refused = server.send_message(mail)
            with suppress(OSError):  # The mail is sent, so a rude goodbye must not send it again.
                server.quit()
            return refused

    def _explained(self, error: Exception) -> SluiceError:
        match error:
            case smtplib.SMTPResponseException(smtp_code=code, smtp_error=said):
                advice = (
                    f" Check `user` and `{'scope' if self.token_url else 'password'}`."
                    if code in (530, 535)
                    else ""
                )
                kind = TryAgain if code < 500 else SluiceError
                return kind(f"{self._address} answered {code} {_text(said)}.{advice}")
            case ssl.SSLCertVerificationError():
                return SluiceError(
                    f"the certificate of {self._address} is not trusted: {error.verify_message}. "
                    "For a private authority, set `ca_file`."
                )
            case smtplib.SMTPNotSupportedError() | ssl.SSLError():
                return SluiceError(f"{self._address}: {error} Check `security` and `port`.")
            case UnicodeError():
                return UsageError("`host`, `user` and `password` must be plain ASCII.")
        return TryAgain(f"cannot reach {self._address}: {error}.")


def _refusals(refused: dict[str, tuple[int, bytes]]) -> str:
    return ", ".join(f"{who} ({code} {_text(said)})" for who, (code, said) in refused.items())


def _text(said: str | bytes) -> str:
    return (said.decode(errors="replace") if isinstance(said, bytes) else said).rstrip(".")


CHANNEL = Smtp
