"""Posts JSON to any URL, signed so that the receiver can tell who sent it."""

import hmac
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from sluicegate.core.http import check_url, host_of, post_json
from sluicegate.notify.channel import Channel
from sluicegate.notify.message import Message
from sluicegate.workspace.declarations import about
from sluicegate.workspace.folder import Workspace

MAX_BYTES = 1_000_000


class Webhook(Channel, kw_only=True):
    url: Annotated[str, about("Where to post.", "secret")]
    secret: Annotated[str | None, about("The key that signs each body.", "secret")] = None
    headers: Annotated[dict[str, str], about("More headers.")] = {}

    def __post_init__(self) -> None:
        check_url(self.url)

    @classmethod
    def secrets_in(cls, settings: Mapping[str, Any]) -> Iterable[Any]:
        words = ("auth", "token", "key", "secret")
        headers = given if isinstance(given := settings.get("headers"), dict) else {}
        private = [v for name, v in headers.items() if any(w in name.lower() for w in words)]
        return [*super().secrets_in(settings), *private]

    def deliver(self, message: Message, workspace: Workspace) -> str:
        body, headers = message.as_json(MAX_BYTES), dict(self.headers)
        if self.secret:
            digest = hmac.new(self.secret.encode(), body.encode(), "sha256").hexdigest()
            headers["X-Sluice-Signature"] = f"sha256={digest}"
        post_json(self.url, body, headers)
        return host_of(self.url)


CHANNEL = Webhook
