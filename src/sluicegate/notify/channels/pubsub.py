"""A Google Cloud Pub/Sub topic."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from sluicegate.core.errors import MissingExtra, SluiceError
from sluicegate.notify.channel import Channel
from sluicegate.notify.message import Message
from sluicegate.workspace.declarations import about
from sluicegate.workspace.folder import Workspace

MAX_BYTES = 9_900_000
"""A whole request may have 10 MB."""
TIMEOUT = 30
_PASSING = (
    *("Aborted", "Cancelled", "DeadlineExceeded", "InternalServerError", "ResourceExhausted"),
    *("ServiceUnavailable", "Unknown"),
)


class PubSub(Channel, kw_only=True):
    topic: Annotated[str, about("projects/PROJECT/topics/TOPIC.")]
    credentials: Annotated[str | None, about("A service account's key: its JSON, or a file.")] = (
        None
    )

    def __post_init__(self) -> None:
        if not re.fullmatch(r"projects/[^/]+/topics/[^/]+", self.topic):
            raise ValueError("`topic` must read projects/PROJECT/topics/TOPIC")

    @classmethod
    def secrets_in(cls, settings: Mapping[str, Any]) -> Iterable[Any]:
        credentials = settings.get("credentials") or ""
        return [credentials] if "{" in credentials else []

    def deliver(self, message: Message, workspace: Workspace) -> str:
        try:
            from google.api_core import exceptions, retry
            from google.auth.exceptions import GoogleAuthError
            from google.cloud.pubsub_v1 import PublisherClient
        except ImportError:
            raise MissingExtra("A Pub/Sub channel", "gcp") from None
        body = message.as_json(MAX_BYTES).encode()
        # A policy with a time limit replaces the client's own, so it lists the same errors.
        is_passing = retry.if_exception_type(*(getattr(exceptions, name) for name in _PASSING))
        policy = retry.Retry(is_passing, initial=0.1, multiplier=4, timeout=TIMEOUT)
        try:
            with PublisherClient(credentials=self._credentials(workspace)) as client:
                client.publish(self.topic, body, retry=policy, severity=message.severity).result()
        except (exceptions.GoogleAPIError, GoogleAuthError, OSError, ValueError) as error:
            raise SluiceError(f"{str(error).splitlines()[0].rstrip('.')}.") from None
        return self.topic

    def _credentials(self, workspace: Workspace) -> Any:
        from google.oauth2.service_account import Credentials

        if not (key := self.credentials):
            return None
        text = key if "{" in key else (workspace.root / key).read_text(encoding="utf-8")
        return Credentials.from_service_account_info(json.loads(text))  # type: ignore[no-untyped-call]


CHANNEL = PubSub
