"""An event as one line: for people, or as JSON for programs."""

import re

import click
import msgspec

from sluicegate.core.events import Event, Finished, Note
from sluicegate.core.outcomes import Outcome, now
from sluicegate.dbt.summary import counted, verdict_of

_LEVELS = ("debug", "info", "warn", "error", "output", "none")
_COLOURS = {
    **dict.fromkeys(["success", "pass", "reused"], "green"),
    **dict.fromkeys(["warn", "held"], "yellow"),
    **dict.fromkeys(["fail", "error"], "red"),
}
_WIDTH = 120
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def is_shown(event: Event, least: str) -> bool:
    level = event.level if isinstance(event, Note) else "info"
    return level == "output" or _LEVELS.index(level) >= _LEVELS.index(least)


def as_json(event: Event) -> str:
    return msgspec.json.encode(msgspec.structs.replace(event, time=now())).decode()


def as_text(event: Event) -> str | None:
    prefix = f"  {event.step}: " if event.step else ""
    if isinstance(event, Finished) and event.outcome.kind == "step":
        return _finished(event.outcome, event.step or event.outcome.name)
    if isinstance(event, Finished):
        return prefix + _finished(event.outcome, event.outcome.name)
    if isinstance(event, Note):
        label = click.style("Warning: ", fg="yellow") if event.level == "warn" else ""
        return prefix + label + printable(event.text)
    return None


def printable(text: str) -> str:
    """Escape control characters, so that data cannot steer the terminal."""
    return _CONTROLS.sub(lambda control: repr(control[0])[1:-1], text)


def highlighted(summary: str) -> str:
    def styled(label: re.Match[str]) -> str:
        return click.style(label[0], fg=_COLOURS[label[0].lower()], bold=True)

    return re.sub(r"(?m)^(FAIL|ERROR|HELD|WARN)\b", styled, summary)


def _finished(outcome: Outcome, name: str) -> str:
    verdict = verdict_of(outcome)
    label = click.style(f"{'ok' if verdict == 'success' else verdict:<7}", fg=_COLOURS.get(verdict))
    if verdict == "reused":
        return f"{label} {name}"
    message = outcome.message.removeprefix("held: ").partition("\n")[0].removesuffix(".")
    details = [printable(message if len(message) <= _WIDTH else f"{message[: _WIDTH - 3]}...")]
    # A step's message has its rows already.
    if outcome.status == "success" and outcome.rows_affected is not None and outcome.kind != "step":
        details.append(counted(outcome.rows_affected, "row"))
    if outcome.findings and outcome.findings.scope == "increment":
        details.append("increment")
    if verdict not in ("skipped", "no-op"):
        details.append(f"{outcome.seconds:.2f}s")
    said = ", ".join(filter(None, details))
    return f"{label} {name}" + (said and click.style(f"  {said}", dim=True))
