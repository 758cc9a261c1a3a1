"""An Azure Storage queue."""

import base64
import html
import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from sluicegate.core.errors import MissingExtra, SluiceError
from sluicegate.notify.channel import Channel
from sluicegate.notify.message import Message
from sluicegate.workspace.declarations import about
from sluicegate.workspace.folder import Workspace

MAX_BYTES = 64 * 1024


class AzureQueue(Channel, kw_only=True):
    queue: Annotated[str, about("The queue's name.")]
    connection_string: Annotated[str, about("The storage account's.", "secret")]
    encoding: Annotated[Literal["text", "base64"], about("Azure Functions expects base64.")] = (
        "text"
    )

    @classmethod
    def secrets_in(cls, settings: Mapping[str, Any]) -> Iterable[Any]:
        keys = re.findall(r"(?:AccountKey|Signature)=([^;]+)", settings["connection_string"])
        return [*super().secrets_in(settings), *keys]

    def deliver(self, message: Message, workspace: Workspace) -> str:
        try:
            from azure.core.exceptions import AzureError
            from azure.storage.queue import QueueClient
        except ImportError:
            raise MissingExtra("An Azure Queue channel", "azure") from None
        # It travels inside XML.
        body = message.as_json(MAX_BYTES, lambda text: len(html.escape(self._encoded(text), False)))
        try:
            with QueueClient.from_connection_string(
                self.connection_string, self.queue, retry_total=2, initial_backoff=1
            ) as client:
                client.send_message(self._encoded(body))
        except (AzureError, ValueError) as error:
            raise SluiceError(f"{str(error).splitlines()[0].rstrip('.')}.") from None
        return f"the queue {self.queue}"

    def _encoded(self, text: str) -> str:
        return base64.b64encode(text.encode()).decode() if self.encoding == "base64" else text


CHANNEL = AzureQueue
