"""Writes each message to an .eml file, and tells nobody."""

import re
import uuid
from pathlib import Path
from typing import Annotated

import msgspec

from sluicegate.core.errors import SluiceError
from sluicegate.core.outcomes import now
from sluicegate.notify.channel import Channel
from sluicegate.notify.mail import check_addresses, compose
from sluicegate.notify.message import Message
from sluicegate.workspace.declarations import about
from sluicegate.workspace.documents import Map
from sluicegate.workspace.folder import Workspace


class Outbox(Channel, kw_only=True):
    carries_mail = True

    folder: Annotated[str, about("Where the files go.")] = "outbox"
    sender: Annotated[str, about("The sender.")] = msgspec.field(
        name="from", default="sluice@example.com"
    )
    to: Annotated[list[str] | str, about("Who gets a message that names nobody.")] = []

    @classmethod
    def check(cls, written: Map, *, addressed: bool) -> None:
        check_addresses(written)

    def deliver(self, message: Message, workspace: Workspace) -> str:
        mail = compose(message, self.sender, [self.to] if isinstance(self.to, str) else self.to)
        words = "-".join(re.findall(r"[a-z0-9]+", message.title.lower()))[:50]
        name = Path(self.folder, f"{now():%Y%m%d-%H%M%S-%f}-{words}-{uuid.uuid4().hex[:4]}.eml")
        path = workspace.root / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(mail.as_bytes())
        except OSError as error:
            raise SluiceError(f"cannot write {name}: {error.strerror}.") from None
        return str(name)


CHANNEL = Outbox
