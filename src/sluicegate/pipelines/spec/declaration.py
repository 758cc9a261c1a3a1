"""The keys of a pipeline file, apart from those of each kind of step."""

import datetime
from collections.abc import Iterator
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import msgspec

from sluicegate.workspace.declarations import Declared, Duration, about

MAX_STEPS = 2_000
MAX_ELEMENTS = 10_000
MAX_PARALLEL = 64
MAX_DEPTH = 10

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Schedule(Declared, kw_only=True):
    """When `sluice ui` or `sluice scheduler` runs the pipeline."""

    cron: Annotated[
        str,
        about(
            "Minute, hour, day of the month, month and day of the week. Or `@daily` and its like."
        ),
    ]
    timezone: Annotated[str, about("An IANA name, such as Europe/Paris.")] = "UTC"
    target: Annotated[str | None, about("The target of scheduled runs.")] = None
    deadline: Annotated[
        Duration | None, about("Alert if no run has succeeded this long after a scheduled time.")
    ] = None
    heartbeat: Annotated[str | None, about("The same as the pipeline's `heartbeat`.", "url")] = None

    def __post_init__(self) -> None:
        from cronsim import CronSimError

        try:
            zone = self.zone
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f"'{self.timezone}' is not a time zone. Write one such as America/New_York"
            ) from None
        try:
            next(self.times_after(datetime.datetime.now(zone)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(
                f"the cron '{self.cron}' is invalid: {str(error).lower() or 'it never fires'}. "
                "It has five fields: '0 6 * * *' is every day at six. "
                f"Or it is one of {', '.join(_NICKNAMES)}"
            ) from None

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def times_after(self, moment: datetime.datetime) -> Iterator[datetime.datetime]:
        """Yield the scheduled times in UTC, since Python compares a zone's times by wall clock."""
        from cronsim import CronSim

        fields = _NICKNAMES.get(self.cron.strip().lower(), self.cron)
        for local in CronSim(fields, moment.astimezone(self.zone)):
            # In the hour that repeats, or the one that is left out, a time can come up twice.
            if (due := local.astimezone(datetime.UTC)) > moment:
                yield (moment := due)


class Retry(Declared, kw_only=True):
    times: Annotated[int, msgspec.Meta(ge=0, le=100), about("How many more attempts to make.")]
    wait: Annotated[Duration | None, about("The pause before each of them.")] = None


class Wiring(Declared, kw_only=True):
    """Whether a step runs, and how often."""

    after: Annotated[
        list[str], about("Links that must all hold: `x`, `x.failed` or `x.done`.")
    ] = []
    after_any: Annotated[list[str], about("Links of which at least one must hold.")] = []
    if_: Annotated[
        str | bool,
        about("An expression. If it reads `item`, it is asked of each element.", "template"),
    ] = msgspec.field(name="if", default=True)
    for_each: Annotated[
        str | list[Any] | None, about("An expression or a list. Each element is `item`.")
    ] = None
    allow_failure: Annotated[bool, about("Whether the run can succeed if this step fails.")] = False
    at: Annotated[tuple[float, float] | None, about("Where the canvas draws it: x, y.")] = None
    description: Annotated[str, about("What the step is for.", "template")] = ""


class Controls(Declared, kw_only=True):
    """How a step runs. These may be templates."""

    parallel: Annotated[
        int, msgspec.Meta(ge=1, le=MAX_PARALLEL), about("How many elements run at once.")
    ] = 1
    retry: Annotated[Retry | None, about("Try again after a failure or a timeout.")] = None
    timeout: Annotated[Duration | None, about("The longest that one attempt may take.")] = None
    profile: Annotated[
        str | None, about("Another profile, with the run's target or its only one.")
    ] = None
    target: Annotated[str | None, about("A target other than the run's.")] = None


class Outline(Declared, kw_only=True):
    """A pipeline: steps, and the links between them."""

    description: Annotated[str, about("What the pipeline is for.", "prose")] = ""
    schedule: Annotated[
        Schedule | None, about("When `sluice ui` or `sluice scheduler` runs it.")
    ] = None
    vars: Annotated[dict[str, Any], about("Variables, read as `vars.NAME`.")] = {}
    defaults: Annotated[
        dict[str, dict[str, Any]], about("By kind of step, keys that all such steps are given.")
    ] = {}
    timeout: Annotated[Duration | None, about("The longest that a whole run may take.")] = None
    on_failure: Annotated[
        list[str], about("Channels that hear of a failure, besides the workspace's.", "channel")
    ] = []
    heartbeat: Annotated[str | None, about("A URL that is called after each success.", "url")] = (
        None
    )
    steps: Annotated[dict[str, Any], about("The steps, by id.")]
