"""Elementary's two tests of a table's columns."""

from sluicegate.core.errors import UsageError
from sluicegate.core.outcomes import now
from sluicegate.engines.base.session import Session
from sluicegate.history import metrics
from sluicegate.history.metrics import Alarm
from sluicegate.history.store import History
from sluicegate.monitors.elementary import Arguments
from sluicegate.monitors.schemas import changes
from sluicegate.monitors.watches import Subject
from sluicegate.project.nodes import Node
from sluicegate.sql.types import family


def since_last_time(test: Node, subject: Subject, history: History, *, gating: bool) -> list[Alarm]:
    """Return alarms for a changed schema. They last one run, or at the gate until a release."""
    key, columns, at = (subject.node.unique_id, test.unique_id), dict(subject.columns), now()
    state = metrics.load_state(history, *key)
    earlier = subject.nameable(state.columns) or columns
    state.alarms = [change.alarm(at) for change in changes(earlier, columns)]
    if state.alarms and gating:
        state.changed = at, columns
    else:
        state.columns, state.changed = columns, None
    metrics.save_state(history, *key, state)
    return state.alarms


def from_baseline(subject: Subject, arguments: Arguments) -> list[Alarm]:
    described = subject.node.columns.values()
    if not described:
        raise UsageError("the baseline is the `columns` of its properties, and it lists none.")
    actual = {name.lower(): kind for name, kind in subject.columns}
    baseline = {}
    for column in described:
        name = column.name.strip('"`').lower()
        if arguments.enforce_types and not column.data_type:
            raise UsageError(f"`enforce_types` is set, so {column.name} needs a `data_type`.")
        baseline[name] = actual.get(name, "")
        if column.data_type and name in actual:
            baseline[name] = _as_stored(column.data_type, actual[name], subject.session)
    found, at = changes(baseline, actual), now()
    return [c.alarm(at) for c in found if c.kind != "added" or arguments.fail_on_added]


def _as_stored(declared: str, actual: str, session: Session) -> str:
    """Return a declared type as the engine names it. One without a size matches any size."""
    kin = family(declared)
    kind = session.engine.types["text"] if kin == "text" else declared
    with session.savepoint():
        stored = session.describe(f"select cast(null as {kind}) as c")[0].type
    is_loose = kin == "text" or (kin == "decimal" and "(" not in declared)
    return actual if is_loose and family(actual) == kin else stored
