"""Runs a test once on the published table. Nothing is stored, in the warehouse or the history."""

from sluicegate.core.errors import Cancelled, SluiceError, Unreachable, UsageError
from sluicegate.engines.base.session import Session
from sluicegate.monitors.anomaly_tests import rehearse
from sluicegate.project.compiler import Compiler
from sluicegate.project.elementary import is_monitor
from sluicegate.project.nodes import Node
from sluicegate.quality.privacy import privacy_of


def count_failures(test: Node, compiler: Compiler, session: Session) -> int | None:
    """Return how many rows the test's query gives, or None for a monitor, which must first learn.

    Raises `UsageError` if the test cannot run.
    """
    try:
        if is_monitor(test):
            rehearse(compiler, test, session)
            return None
        sql = compiler.context(test, session).compile()
        return int(session.value(f"select count(*) from (\n{sql}\n) as failing"))
    except (Cancelled, Unreachable):
        raise
    except SluiceError as error:
        reason = privacy_of(compiler).shown_message(error, test)
        raise UsageError(f"that test cannot run, so it was not added. {reason}") from None
