"""The diff in the summary of a build that has `--state`."""

from collections.abc import Sequence
from pathlib import Path

from sluicegate.core.errors import SluiceError
from sluicegate.core.outcomes import Outcome
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.diff.state import StateDiff
from sluicegate.dbt.diff.text import as_markdown
from sluicegate.dbt.summary import fenced


def diff_section(project: RunContext, state: Path, outcomes: Sequence[Outcome]) -> str:
    """Return Markdown. What goes wrong is said there, and does not fail the build."""
    nodes = project.manifest.nodes
    built = [each.id for each in outcomes if each.id in nodes and nodes[each.id].is_built]
    try:
        diff = StateDiff(project, state)
        diffs = diff.run({*built, *diff.removed()}, outcomes)
    except SluiceError as error:
        return (
            f"\n### Data diff: not made\n\n{fenced(project.invocation.workspace.mask(str(error)))}"
        )
    return f"\n{as_markdown(diffs)}" if diffs else ""
