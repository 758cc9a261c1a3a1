"""What a type of channel declares."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar

import msgspec

from sluicegate.notify.message import Message
from sluicegate.workspace.declarations import Declared
from sluicegate.workspace.documents import Map
from sluicegate.workspace.folder import Workspace

_MOST_MENTIONED = 20


class Channel(Declared, kw_only=True):
    """The settings of one channel in `sluice.yml`."""

    carries_mail: ClassVar[bool] = False
    """Whether it can honour recipients and attachments."""
    is_pager: ClassVar[bool] = False
    """Whether its alerts stay open until they are resolved."""

    type: str

    @classmethod
    def check(cls, written: Map, *, addressed: bool) -> None:
        """Raise a `UsageError` for what is sure to fail. Templates are not yet rendered."""

    @classmethod
    def secrets_in(cls, settings: Mapping[str, Any]) -> Iterable[Any]:
        """Return the settings to mask, however they were written."""
        for field in msgspec.structs.fields(cls):
            metas = getattr(field.type, "__metadata__", ())
            if any(meta.extra_json_schema == {"x-holds": "secret"} for meta in metas):
                yield settings.get(field.encode_name)

    def deliver(self, message: Message, workspace: Workspace) -> str:
        """Try once, and say where the message went. Raises `TryAgain` if that may help."""
        raise NotImplementedError


def addressees(message: Message, known: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each owner to mention, and what `known` has for them or else their name again."""
    ids = {name.lstrip("@").lower(): id for name, id in known.items()}
    for owner in message.owners[:_MOST_MENTIONED]:
        yield owner, ids.get(owner.lstrip("@").lower(), owner)
