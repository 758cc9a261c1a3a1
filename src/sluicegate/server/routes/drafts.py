"""Reading, editing, trying and saving a pipeline.

A draft is the text that the file would have. The page holds it, so the server keeps nothing. It is
sealed, since it may spell out a password. Undo is going back to an earlier text.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from sluicegate.core.errors import SluiceError, UsageError
from sluicegate.engines.base.engine import engine_for
from sluicegate.pipelines.runtime.planner import plan_draft
from sluicegate.pipelines.schedules import doubts_about
from sluicegate.pipelines.transforms.rehearsal import Sample, sample_of
from sluicegate.pipelines.transforms.samples import operations_of
from sluicegate.pipelines.transforms.wires import read_in_sql
from sluicegate.server.api import Routes
from sluicegate.server.drafts import Fault, PipelineFile, Values
from sluicegate.server.grids import ROWS, Grid, grid_of
from sluicegate.server.loose_ends import loose_ends
from sluicegate.server.renames import Renamed, followed, prefixing_joins, transforms_of
from sluicegate.server.site import RequestContext

routes = Routes()


class Version(msgspec.Struct):
    """Its secrets are hidden already. The mask would only garble what stands for them."""

    file: str
    revision: str
    text: str
    """Sealed."""
    values: dict[str, Any]
    """U+2060 comes before what JavaScript would change: a key of only digits, and the spelling of
    a date or of a number such as 2.50. A text that starts with one has two."""
    reads: dict[str, dict[str, list[str]]]
    """By transform and operation, the operations that its SQL reads."""
    note: str | None = None
    """What is left for the user to do."""


def _version(context: RequestContext, draft: PipelineFile, note: str | None = None) -> Version:
    reads = {
        step: read_in_sql(operations, engine_for(context.target).dialect)
        for step, operations in transforms_of(draft.values).items()
    }
    return Version(draft.file.name, draft.file.revision, draft.seal(), draft.shown, reads, note)


@dataclass
class NewPipeline:
    name: str


@routes("POST /api/pipelines", is_masked=False)
def create_pipeline(context: RequestContext, new: NewPipeline) -> Version:
    """The runs of an earlier pipeline of that name become those of `NAME (old)`."""
    created = PipelineFile.create(context.workspace, new.name)
    context.history.execute(
        "update runs set name = ? where kind = 'pipeline' and name = ?",
        *(f"{new.name} (old)", new.name),
    )
    return _version(context, created)


@routes("GET /api/pipelines/{name}", is_masked=False)
def read_pipeline(context: RequestContext, name: str) -> Version:
    return _version(context, PipelineFile.read(context.workspace, name))


@dataclass(kw_only=True)
class Draft:
    """A `text` that an earlier call gave, or else the file's, edited to hold any `values`."""

    text: str | None = None
    values: dict[str, Any] | None = None


def _opened(context: RequestContext, name: str, draft: Draft) -> PipelineFile:
    if draft.text is None:
        start = PipelineFile.read(context.workspace, name)
    else:
        start = PipelineFile.unseal(context.workspace, name, draft.text)
    return start if draft.values is None else start.with_values(start.restored(draft.values))


@dataclass(kw_only=True)
class Edit(Draft):
    renamed: Renamed | None = None


@routes("POST /api/pipelines/{name}/edit", is_masked=False)
def edit_draft(context: RequestContext, name: str, edit: Edit) -> Version:
    """Gives the draft after an edit, and writes nothing."""
    if not (renamed := edit.renamed):
        return _version(context, _opened(context, name, edit))
    start = _opened(context, name, Draft(text=edit.text))
    values = start.values if edit.values is None else start.restored(edit.values)
    values = followed(values, renamed, engine_for(context.target).dialect)
    if renamed.within[2:]:
        _keep_column_names(context, start, values, renamed)
    note = loose_ends(context.workspace, name, values, renamed)
    return _version(context, start.with_values(values), note)


def _keep_column_names(
    context: RequestContext, start: PipelineFile, values: Values, renamed: Renamed
) -> None:
    """Give joins their old prefixes, unless the warehouse shows that no column has one."""
    step = renamed.within[1]
    for operation, join, prefix in prefixing_joins(transforms_of(values)[step], renamed):
        join["prefix"] = prefix
        with suppress(SluiceError):
            columns = _sample(context, start.with_values(values), step, operation, 0).columns
            if not any(column.name.lower().startswith(prefix.lower()) for column in columns):
                del join["prefix"]


@dataclass(kw_only=True)
class Save(Draft):
    revision: str


@routes("PUT /api/pipelines/{name}", is_masked=False)
def save_pipeline(context: RequestContext, name: str, save: Save) -> Version:
    """Answers 409, and writes nothing, if the file is no longer at `revision`."""
    draft = _opened(context, name, save)
    draft.save(save.revision)
    return _version(context, draft)


@dataclass
class Merge:
    base: str
    mine: str
    theirs: str


@routes("POST /api/pipelines/{name}/merge", is_masked=False)
def merge_drafts(context: RequestContext, name: str, texts: Merge) -> Version:
    """Joins the changes that two texts made to a third. Answers 409 if they clash."""
    base, mine, theirs = (
        PipelineFile.unseal(context.workspace, name, text)
        for text in (texts.base, texts.mine, texts.theirs)
    )
    return _version(context, mine.merged_with(theirs, base, context.target))


@routes("POST /api/pipelines/{name}/diff", is_masked=False)
def diff_draft(context: RequestContext, name: str, draft: Draft) -> list[str]:
    """The lines of a unified diff from the file to the draft."""
    on_disk = PipelineFile.read(context.workspace, name)
    return _opened(context, name, draft).changes_from(on_disk)


@routes("POST /api/pipelines/{name}/check")
def check_pipeline(context: RequestContext, name: str, draft: Draft) -> list[Fault]:
    file = _opened(context, name, draft)
    faults = file.faults(context.target)
    with suppress(UsageError):  # It is among the faults.
        if "schedule" in file.values and (schedule := file.parse().outline.schedule):
            doubts = doubts_about(schedule, context.workspace, context.site.target_name)
            faults += [Fault(["schedule", key], message) for key, message in doubts]
    return faults


@dataclass(kw_only=True)
class Sampling(Draft):
    step: str
    operation: str | None = None


@routes("POST /api/pipelines/{name}/sample")
def sample_rows(context: RequestContext, name: str, wanted: Sampling) -> Grid:
    """The first rows at an operation of a draft's transform, or of the table that a step fills."""
    draft = _opened(context, name, wanted)
    sample = _sample(context, draft, wanted.step, wanted.operation or wanted.step, ROWS)
    grid = grid_of(sample.columns, sample.rows, sample.sql, context.workspace.mask)
    return msgspec.structs.replace(grid, note=sample.note)


def _sample(
    context: RequestContext, draft: PipelineFile, step: str, operation: str, limit: int
) -> Sample:
    plan = plan_draft(context.workspace, draft.parse(), context.target)
    operations, target = operations_of(plan, step)
    with context.session(target) as session:
        return sample_of(operations, session, operation, limit)
