"""Finds a channel in `sluice.yml`, and delivers a message through it."""

import copy
import importlib
import pkgutil
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import msgspec

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import Cancelled, Place, SluiceError, UsageError, did_you_mean
from sluicegate.core.retries import with_retries
from sluicegate.notify import channels
from sluicegate.notify.channel import Channel
from sluicegate.notify.message import Message
from sluicegate.workspace.declarations import convert, unknown_key
from sluicegate.workspace.documents import Map
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.interpolation import has_template, interpolate
from sluicegate.workspace.masker import Masker
from sluicegate.workspace.settings import FILE, TargetOverrides


def send(
    workspace: Workspace,
    target_name: str,
    channel: str,
    message: Message,
    cancellation: Cancellation | None = None,
    *,
    once: bool = False,
) -> str:
    """Deliver, and say where the message went."""
    written = _written(workspace, target_name, channel)
    names = workspace.template_names(_overrides(workspace, target_name).vars)
    rendered = interpolate(written, names, written.place())
    opened = convert(rendered, _type_of(rendered), written.place())
    for secret in filter(None, opened.secrets_in(rendered)):
        workspace.mask.add(str(secret))
    if message.to or message.cc or message.bcc or message.attachments:
        _require_mail(channel, type(opened))
    deliver = partial(opened.deliver, _masked(message, workspace.mask), workspace)
    try:
        return deliver() if once else with_retries(deliver, cancellation or Cancellation())
    except Cancelled:
        raise
    except SluiceError as error:
        error.message = workspace.mask(f"cannot send through '{channel}': {error.message}")
        raise


def _masked(message: Message, mask: Masker) -> Message:
    shown = {name: getattr(message, name) for name in ("title", "text", "html", "owners")}
    for_programs = mask.for_storage({"url": message.url, "data": {**message.data}})
    alerts = {key: alert and _masked(alert, mask) for key, alert in message.alerts.items()}
    return msgspec.structs.replace(message, **mask(shown), **for_programs, alerts=alerts)


def send_test(workspace: Workspace, target: str, channel: str, to: Sequence[str]) -> str:
    """Try once to send a test message, and return where it went."""
    text = f"The channel '{channel}' of the workspace {workspace.root.name} works."
    message = Message("A test from sluice", text, to=to)
    return f"Sent a test message to {send(workspace, target, channel, message, once=True)}"


def channel_names(workspace: Workspace, target_name: str) -> list[str]:
    return list(workspace.settings.channels | _overrides(workspace, target_name).channels)


def check_channel(
    workspace: Workspace, target_name: str, channel: str, *, addressed: bool = False
) -> None:
    """Raise if a channel is misconfigured. Needs neither the network nor its secrets.

    `addressed` says that the message names its own recipients, which an alert never does.
    """
    check_settings(_written(workspace, target_name, channel), addressed=addressed)
    if addressed and (kind := channel_kind(workspace, target_name, channel)):
        _require_mail(channel, kind)


def channel_kind(workspace: Workspace, target_name: str, channel: str) -> type[Channel] | None:
    """Return a channel's type on a target, unless that is wrong or a template."""
    with suppress(UsageError):
        return _type_of(_written(workspace, target_name, channel))
    return None


def check_settings(written: Map, *, addressed: bool) -> None:
    if has_template(written.get("type")):
        return
    kind = _type_of(written)
    if has_template(written):
        _check_each_key(written, kind)
    else:
        convert(written, kind, written.place())
    kind.check(written, addressed=addressed)


def _check_each_key(written: Map, kind: type[Channel]) -> None:
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    for key, value in written.items():
        if key not in fields:
            raise unknown_key(key, fields, written.place(key))
        if not has_template(value):
            convert(value, fields[key].type, written.place(key))
    for key, field in fields.items():
        if field.required and key not in written:
            raise UsageError(f"needs the key `{key}`.", written.place())


def _require_mail(channel: str, kind: type[Channel]) -> None:
    if not kind.carries_mail:
        type_name = kind.__module__.rpartition(".")[2]
        raise UsageError(
            f"the channel '{channel}' is of type {type_name}, which cannot send email. "
            "Use a `notify` step, or an smtp channel."
        )


def channel_types() -> dict[str, type[Channel]]:
    return {name: _imported(name) for name in _type_names()}


def _type_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(channels.__path__))


def _imported(name: str) -> type[Channel]:
    kind: type[Channel] = importlib.import_module(f"{channels.__name__}.{name}").CHANNEL
    return kind


def _overrides(workspace: Workspace, target_name: str) -> TargetOverrides:
    return workspace.settings.targets.get(target_name, TargetOverrides())


def _written(workspace: Workspace, target_name: str, name: str) -> Map:
    known = channel_names(workspace, target_name)
    if name not in known:
        hint = did_you_mean(name, known) or f" Add it under `channels` in {FILE}."
        raise UsageError(f"there is no channel '{name}'.{hint}")
    given = (workspace.settings.channels, _overrides(workspace, target_name).channels)
    layers = [layer[name] for layer in given if name in layer]
    if not all(isinstance(layer, Map) for layer in layers):
        raise UsageError(f"the channel '{name}' must be a mapping with a `type`.", Place(FILE))
    usual, override = layers[0], layers[-1]
    merged: Map = copy.copy(override)
    merged.lines = usual.lines | override.lines
    if override.get("type", usual.get("type")) == usual.get("type"):
        merged.update(usual | override)
    elif override["type"] == "outbox":
        # It stands in for the real channel, so it shows who would have been told.
        merged.update({key: usual[key] for key in ("from", "to") if key in usual} | override)
    return merged


def _type_of(settings: Map) -> type[Channel]:
    known = _type_names()
    if (name := settings.get("type")) not in known:
        problem = f"there is no type of channel '{name}'." if name else "a channel needs a `type`."
        hint = did_you_mean(str(name), known) or f" The types are: {', '.join(known)}."
        raise UsageError(problem + hint, settings.place("type"))
    return _imported(str(name))
