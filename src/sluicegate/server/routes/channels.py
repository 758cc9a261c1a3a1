"""The channels in `sluice.yml`."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec

from sluicegate.core.errors import Place, UsageError, did_you_mean
from sluicegate.core.names import Name
from sluicegate.notify.channel import Channel
from sluicegate.notify.delivery import (
    channel_kind,
    channel_names,
    channel_types,
    check_settings,
    send_test,
)
from sluicegate.pipelines.runtime.timeouts import time_limit, until_cancelled
from sluicegate.pipelines.spec.json_schema import declared_schema
from sluicegate.pipelines.templates.sandbox import is_template
from sluicegate.pipelines.templates.values import as_json
from sluicegate.server.api import Done, Routes
from sluicegate.server.editing.files import YamlFile
from sluicegate.server.editing.hidden_values import HiddenValues
from sluicegate.server.editing.marks import marked, unmarked
from sluicegate.server.mentions import senders
from sluicegate.server.refusals import Conflict, NotFound
from sluicegate.server.site import RequestContext
from sluicegate.workspace.declarations import Duration
from sluicegate.workspace.documents import parse_yaml
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.settings import FILE

routes = Routes()

Values = dict[str, Any]

_ANY_SECRET = "https://example.com"
"""Stands for a secret while the other settings are checked. A webhook's must be a URL."""
TEST_LIMIT = Duration.parse("15s")


class _Channels:
    """The channels that all targets share. A target's overrides are left as they are written."""

    def __init__(self, workspace: Workspace) -> None:
        self.file = YamlFile.read(workspace, FILE)
        self.written: Values = self.file.values().get("channels") or {}
        fitting = {}
        for name, settings in self.written.items():
            with suppress(UsageError):  # Then there is no telling which settings are secret.
                for password in _passwords(name, settings):
                    workspace.mask.add(password)
                fitting[name] = settings
        self.hidden = HiddenValues(fitting, workspace)

    def require(self, name: str) -> None:
        if name not in self.written:
            raise NotFound(f"there is no channel '{name}'.{did_you_mean(name, self.written)}")

    def save(self, channels: Values) -> None:
        self.file.save(self.file.values() | {"channels": channels})


def _passwords(name: str, settings: Any) -> set[str]:
    """Return a channel's plain-text secrets. Raises if the settings are invalid."""
    kinds = channel_types()
    type_name = str(settings.get("type")) if isinstance(settings, dict) else ""
    if type_name not in kinds:
        hint = did_you_mean(type_name, kinds)
        raise UsageError(f"there is no type of channel '{type_name}'.{hint}")
    fields = declared_schema(kinds[type_name])["properties"]
    hidden = [key for key, field in fields.items() if field.get("x-holds") == "secret"]
    picked = settings | {key: _ANY_SECRET for key in hidden if is_template(settings.get(key))}
    try:
        check_settings(parse_yaml(as_json(picked), name), addressed=True)
    except UsageError as error:
        raise UsageError(error.message, Place(name)) from None
    secrets = kinds[type_name].secrets_in(picked)
    return {str(each) for each in secrets if each and not is_template(each)} - {_ANY_SECRET}


def _refuse(passwords: set[str]) -> None:
    if passwords:
        raise UsageError(f"{FILE} goes into Git, so it takes no password or key. Pick a secret.")


class ChannelLine(msgspec.Struct):
    name: Name
    settings: Values | None
    """With its `type`. Null if only the target has it, or the form cannot hold it."""
    is_overridden: bool
    """Whether the target changes it."""
    carries_mail: bool
    """Whether a test can name its recipient."""


class ChannelList(msgspec.Struct):
    revision: Name
    channels: list[ChannelLine]


@routes("GET /api/channels")
def list_channels(context: RequestContext) -> ChannelList:
    workspace, target = context.workspace, context.target.name
    channels, overrides = _Channels(workspace), workspace.settings.targets.get(target)
    shown = channels.hidden.shown
    lines = [
        ChannelLine(
            name,
            marked(shown.get(name)),
            is_overridden=bool(overrides and name in overrides.channels),
            carries_mail=(channel_kind(workspace, target, name) or Channel).carries_mail,
        )
        for name in channel_names(workspace, target)
    ]
    return ChannelList(channels.file.revision, lines)


@dataclass
class NewChannel:
    name: str
    settings: Values


@routes("POST /api/channels")
def add_channel(context: RequestContext, new: NewChannel) -> Done:
    if not new.name.isidentifier():
        raise UsageError("a channel's name has only letters, digits and underscores.")
    channels = _Channels(context.workspace)
    if new.name in channels.written:
        raise Conflict(f"already has the channel '{new.name}'.", Place(FILE))
    settings = unmarked(new.settings)
    _refuse(_passwords(new.name, settings))
    channels.save(channels.written | {new.name: settings})
    return Done(f"Added the channel {new.name} to {FILE}.")


@dataclass
class ChannelEdit:
    revision: str
    settings: Values


@routes("PUT /api/channels/{name}")
def save_channel(context: RequestContext, name: str, edit: ChannelEdit) -> Done:
    """Answers 409, and writes nothing, if `sluice.yml` is no longer at `revision`."""
    channels = _Channels(context.workspace)
    channels.file.require_revision(edit.revision)
    channels.require(name)
    settings = channels.hidden.restored(unmarked(edit.settings))
    _refuse(_passwords(name, settings) - _passwords(name, channels.written[name]))
    channels.save(channels.written | {name: settings})
    return Done(f"Saved the channel {name} in {FILE}.")


@routes("DELETE /api/channels/{name}")
def delete_channel(context: RequestContext, name: str) -> Done:
    channels = _Channels(context.workspace)
    channels.require(name)
    if files := senders(context.workspace, name):
        raise Conflict(f"'{name}' is in use. First take it out of {', '.join(files)}.")
    channels.save({key: channel for key, channel in channels.written.items() if key != name})
    return Done(f"Deleted the channel {name} from {FILE}.")


@dataclass
class Trial:
    to: list[str]
    """Who gets an email. If empty, the channel's `to`."""


@routes("POST /api/channels/{name}/test")
def try_channel(context: RequestContext, name: str, trial: Trial) -> Done:
    send = partial(send_test, context.workspace, context.target.name, name, trial.to)
    with time_limit(TEST_LIMIT, context.cancellation, f"waiting for an answer from '{name}'"):
        return Done(until_cancelled(send, context.cancellation))
