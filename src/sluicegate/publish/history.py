"""The write strategy of snapshots: compare inputs with the current rows, and add versions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from sluicegate.core.errors import SluiceError
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.row_edits import RowEdits
from sluicegate.engines.base.rows import Rows
from sluicegate.engines.base.session import Config, Session
from sluicegate.engines.base.settings import listed
from sluicegate.publish.candidate import PREVIEW, Candidate, WriteStrategy
from sluicegate.publish.keys import Key
from sluicegate.publish.schema_change import SchemaDiff, SchemaPolicy, diff_schemas
from sluicegate.publish.strategies import create_indexes
from sluicegate.sql.types import TIMES, family

TAKEN_AT = "sluice_taken_at"
"""An input carries the time at which it was read, so that a held one keeps its place in history."""
_FIRST = "first"
"""The role of a snapshot's first table while it is tested."""
_META = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")


class Input(NamedTuple):
    rows: Relation
    whole: Relation
    """All that was read, if `rows` leaves some of it out. Those rows were not deleted."""
    is_partial: bool = False
    """Whether it was read under `--empty` or `--sample`, and so proves no row deleted."""


class OwnStrategy(NamedTuple):
    """The SQL of a project's own snapshot strategy."""

    row_changed: str
    """A condition on `snapshotted_data` and `source_data`."""
    scd_id: str


@dataclass
class History(WriteStrategy):
    identity: Sequence[str] = field()
    config: Config
    """The snapshot's, with dbt's keys."""
    hashed: Callable[[list[str]], str]
    """Gives SQL for a version's id."""
    now: str
    earlier: Sequence[Input] = ()
    """Inputs that are entered first, in order."""
    written: int | None = None
    keys: dict[Relation, Key] = field(default_factory=dict)
    """Of the inputs that have been checked."""
    is_partial: bool = False
    own: OwnStrategy | None = None
    create: Callable[[Relation, str], int | None] | None = None
    """Makes the table from a query, in place of the session."""

    def _input(self, candidate: Candidate) -> Input:
        return Input(candidate.staged, candidate.staged, self.is_partial)

    def check(self, session: Session, staged: Relation) -> None:
        key = self.keys[staged] = Key.of(session, self.identity, staged, repeats=True)
        key.refuse_missing()
        key.refuse_repeats(session, staged)

    def preview(self, session: Session, candidate: Candidate) -> Relation:
        """Where a trial cannot be rolled back, try to spare a copy of the table."""
        target, first = candidate.target, candidate.target.aside(_FIRST)
        if session.engine.transactional_ddl or self.earlier:
            return super().preview(session, candidate)
        versions = Versions(self, session, self._input(candidate))
        if not session.find(target):
            if not session.find(first):
                self.written = versions.record_in(first)
            return first
        if not (result := versions.recorded_in(target)):
            return super().preview(session, candidate)
        session.create(target.aside(PREVIEW), "view", result)
        return target.aside(PREVIEW)

    def apply(self, session: Session, candidate: Candidate, then: Callable[[], None]) -> None:
        table, is_new = candidate.target, not session.find(candidate.target)
        if is_new and session.find(table.aside(_FIRST)):
            session.swap(table.aside(_FIRST), table, then=then)
            return
        for each in [*self.earlier, self._input(candidate)]:
            self.written = Versions(self, session, each).record_in(table)
        if is_new:
            create_indexes(session, table, table, self.config.get("indexes") or ())
        then()


def meta_columns(config: Mapping[str, Any]) -> dict[str, str]:
    """Return what a snapshot calls each column that it adds, by the column's usual name."""
    renamed = config.get("snapshot_meta_column_names") or {}
    return {name: renamed.get(name) or name for name in _META}


def is_current(config: Mapping[str, Any]) -> str:
    """Return the condition that a snapshot's open versions meet."""
    end = meta_columns(config)["dbt_valid_to"]
    return f"({end} is null or {end} = {config.get('dbt_valid_to_current') or 'null'})"


class Versions:
    """The statements that enter one input into a snapshot's table."""

    def __init__(self, history: History, session: Session, given: Input) -> None:
        config, self._history, self._session = history.config, history, session
        self._rows, self._whole, is_partial = given
        names = meta_columns(config).values()
        self._id, self._updated, self._from, self._to, self._deleted = names
        closes = "invalidate" if config.get("invalidate_hard_deletes") else "ignore"
        self._deletes = config.get("hard_deletes") or closes
        self._marks = self._deletes == "new_record"
        self._finds_deletions = self._deletes != "ignore" and not is_partial
        self._by_timestamp = config.get("strategy") == "timestamp" and not history.own
        self._when = config.get("updated_at") or TAKEN_AT
        self._open_end = config.get("dbt_valid_to_current") or "null"
        self._is_current = is_current(config)

    @cached_property
    def key(self) -> Key:
        known = self._history.keys.get(self._rows)
        return known or Key.of(self._session, self._history.identity, self._rows)

    def as_new(self) -> str:
        """Return a query that gives the input as first versions."""
        quote = self._session.engine.quote
        names = [c.name for c in self._session.columns(self._rows) if c.name.lower() != TAKEN_AT]
        values = {quote(name): quote(name) for name in names} | self._opening()
        if self._marks and self._session.engine.marks_deletions_by_boolean:
            values[self._deleted] = "false"  # Later values are cast to the type that it has.
        columns = ", ".join(f"{value} as {name}" for name, value in values.items())
        return f"select {columns} from {self._rows}"

    def record_in(self, table: Relation) -> int | None:
        session = self._session
        if not session.find(table):
            if create := self._history.create:
                return create(table, self.as_new())
            return session.create(table, "table", self.as_new(), self._history.config)
        diff = self._diff(table)
        diff.alter(session, table)
        if not session.engine.groups_row_changes:
            return session.edit_rows(table, self._edits(table, diff))
        with session.transaction():
            inputs, changed = self._comparison(table, diff)
            closing = f"{self._is_current_of_key} and {changed}"
            session.update(table, {self._to: self._end(diff)}, inputs, closing)
            if self._finds_deletions:
                self._close_deleted(table, diff)
            return self._open_new(table, diff)

    def recorded_in(self, table: Relation) -> str | None:
        """Return a query for the table as `record_in` would leave it, unless it needs altering."""
        if (diff := self._diff(table)).alters:
            return None
        names = [column.name for column in diff.columns]
        return self._edits(table, diff).result(self._session.engine, table, names)

    def _diff(self, table: Relation) -> SchemaDiff:
        diff = diff_schemas(self._session, self._rows, table, SchemaPolicy(), but=TAKEN_AT)
        present = {column.name.lower() for column in diff.columns if column not in diff.added}
        if missing := [name for name in self._opening() if name.lower() not in present]:
            raise SluiceError(
                f"{table} lacks the snapshot column(s) {', '.join(missing)}. "
                "Add or rename them in the table, or change the snapshot's config back."
            )
        return diff

    def _edits(self, table: Relation, diff: SchemaDiff) -> RowEdits:
        """Return all that the input changes, worked out from the table as it is."""
        engine, (inputs, changed) = self._session.engine, self._comparison(table, diff)
        types = {name.lower(): kind for name, kind in diff.columns}

        def typed(name: str, value: str) -> str:
            return f"cast({value} as {types[name.lower()]})" if name in self._opening() else value

        def versions(values: dict[str, str], rows: str) -> str:
            return _selected({name: typed(name, value) for name, value in values.items()}, rows)

        aliases = [f"sluice_key_{n}" for n, _ in enumerate(self.key.parts)]
        keys, changed = (
            ", ".join(aliases),
            f"coalesce({changed} and {self._end(diff)} is not null, false)",
        )
        paired = f"from {table} join ({inputs}) as inputs on {self._is_current_of_key}"
        closed = f"select {self._id} as sluice_id, {keys}, {typed(self._to, self._end(diff))}"
        closed += f" as sluice_end {paired} where {changed}"
        stays = Rows(keys=f"select {keys} {paired} where not {changed}", match=self._has_key)
        values, rows = self._after_history(table, diff, stays.others_of(self._rows))
        opened = versions(values, rows)
        if self._finds_deletions:
            gone, when = self._deletions()
            end = typed(self._to, _later(when, self._from))
            closed += f" union all select {self._id}, {self.key.aliased}, {end}"
            closed += f" from {table} where {gone}"
            if self._marks:
                opened += (
                    f" union all {versions(self._marking(diff, when), f'{table} where {gone}')}"
                )
        same = map(engine.same, (f"({part})" for part in self.key.parts), aliases)
        return RowEdits(
            {self._to: "sluice_end"},
            f"select distinct * from ({closed}) as closed",
            " and ".join([f"{self._id} = sluice_id", *same, self._is_current]),
            list(values),
            opened,
        )

    @property
    def _has_key(self) -> str:
        return self.key.matches_aliased()

    @property
    def _is_current_of_key(self) -> str:
        return f"{self._has_key} and {self._is_current}"

    def _open_new(self, table: Relation, diff: SchemaDiff) -> int | None:
        current = f"(select * from {table} where {self._is_current}) as current_rows"
        rows = f"{self._rows} where not {self.key.found_in(current)}"
        return self._append(table, *self._after_history(table, diff, rows))

    def _after_history(
        self, table: Relation, diff: SchemaDiff, rows: str
    ) -> tuple[dict[str, str], str]:
        """Return the values of new versions of `rows`, and the FROM clause that they read.

        Each begins no earlier than its key's history ends, and has an id of its own.
        """
        values = diff.written | self._opening()
        if self._by_timestamp and self._deletes == "ignore":  # There, time only moves on.
            return values, rows
        keys = {f"sluice_past_{n}": f"({part})" for n, part in enumerate(self.key.parts)}
        end = f"case when {self._is_current} then {self._from} else {self._to} end"
        past = (
            f"select {', '.join(f'{part} as {name}' for name, part in keys.items())},"
            f" max({self._from}) as sluice_last_start, max({end}) as sluice_last_end"
            f" from {table} group by {self.key}"
        )
        unused = self._history.hashed([*self.key.parts, self._when, TAKEN_AT])
        values[self._from] = self._no_earlier(self._when, "sluice_last_end", TAKEN_AT, diff)
        values[self._id] = (
            f"case when {self._when} <= sluice_last_start then {unused} else {values[self._id]} end"
        )
        same = self.key.equals([*keys.values()], [*keys])
        return values, f"(select * from {rows}) as opening left join ({past}) as past on {same}"

    def _end(self, diff: SchemaDiff) -> str:
        """Return when a version ends that a row of `_comparison` has changed."""
        return self._no_earlier("sluice_when", self._from, "sluice_taken", diff)

    def _no_earlier(self, when: str, bound: str, taken: str, diff: SchemaDiff) -> str:
        """Return SQL for `when`, unless it is before `bound`.

        Then the source's time cannot be right, and the time at which it was read stands in.
        """
        kind = next(c.type for c in diff.columns if c.name.lower() == self._from.lower())
        seen = _later(f"cast({taken} as {kind})", bound) if family(kind) in TIMES else bound
        is_wrong = f"{when} < {bound} or ({when} is null and {bound} is not null)"
        return f"case when {is_wrong} then {seen} else {when} end"

    def _append(self, table: Relation, values: dict[str, str], rows: str) -> int | None:
        return self._session.append(table, values, _selected(values, rows))

    def _opening(self) -> dict[str, str]:
        typed_null = f"nullif({self._when}, {self._when})"
        own, identity = self._history.own, self._history.identity
        values = {
            self._id: own.scd_id if own else self._history.hashed([*identity, self._when]),
            self._updated: self._when,
            self._from: self._when,
            self._to: f"coalesce({typed_null}, {self._open_end})",
        }
        return values | ({self._deleted: "'False'"} if self._marks else {})

    def _comparison(self, table: Relation, diff: SchemaDiff) -> tuple[str, str]:
        """Return a query of the input, and the condition that a row of it ends a version."""
        watched = self._watched(diff)
        if own := self._history.own:
            changes = ["sluice_differs"]
        elif self._by_timestamp:
            # The two columns differ where a version began later than its source said.
            changes = [f"{column} < sluice_when" for column in (self._from, self._updated)]
            changes.append(f"({self._updated} is null and sluice_when is not null)")
        else:
            same = self._session.engine.same
            changes = [f"not ({same(name, f'sluice_{n}')})" for n, name in enumerate(watched)]
            added = {self._session.engine.quote(column.name) for column in diff.added}
            changes += ["true"] if added & set(watched) else []
        changes += [f"{self._deleted} = 'True'"] if self._marks else []
        values = "".join(f", {value} as sluice_{n}" for n, value in enumerate(watched.values()))
        read = f"{self.key.aliased}, {self._when} as sluice_when, {TAKEN_AT} as sluice_taken"
        inputs = f"select {read}{values} from {self._rows}"
        return self._judged_by(own, read, table) if own else inputs, f"({' or '.join(changes)})"

    def _judged_by(self, own: OwnStrategy, read: str, table: Relation) -> str:
        """Return the columns `read` of the input, and whether the strategy sees a change."""
        keys = [f"sluice_key_{n}" for n in range(len(self.key.parts))]
        new, old = ([f"{side}.{k}" for k in keys] for side in ("source_data", "snapshotted_data"))
        times = f"{self._when} as {self._updated}, {self._when} as {self._from}"
        return (
            f"select {', '.join(new)}, sluice_when, sluice_taken,"
            f" (\n{own.row_changed}\n) as sluice_differs"
            f" from (select *, {read}, {times} from {self._rows}) as source_data"
            f" join (select *, {self.key.aliased} from {table} where {self._is_current})"
            f" as snapshotted_data on {self.key.equals(new, old)}"
        )

    def _watched(self, diff: SchemaDiff) -> dict[str, str]:
        """The columns whose change makes a version, each with its value over the input."""
        if self._by_timestamp or self._history.own:
            return {}
        if self._history.config.get("check_cols") == "all":
            return diff.written
        checked = listed(self._history.config, "check_cols")
        columns = self._session.describe(f"select {checked} from {self._rows}")
        wanted = {self._session.engine.key(self._session.engine.quote(c.name)) for c in columns}
        return {
            n: value for n, value in diff.written.items() if self._session.engine.key(n) in wanted
        }

    def _deletions(self) -> tuple[str, str]:
        """Return the condition that a version's row was deleted, and the time at which it was."""
        taken = self._session.value(f"select max({TAKEN_AT}) from {self._whole}")
        when = self._session.engine.literal(taken) if taken else self._history.now
        is_whole = self._whole == self._rows
        key = self.key if is_whole else Key.of(self._session, self.key.parts, self._whole)
        gone = f"{self._is_current} and not {key.found_in(self._whole)}"
        return gone + f" and not coalesce({self._deleted} = 'True', false)" * self._marks, when

    def _marking(self, diff: SchemaDiff, when: str) -> dict[str, str]:
        """Return the values of the version that records a deletion, over the last one."""
        return {name: name for name in diff.written} | {
            self._id: self._history.hashed([self._id, when]),
            self._updated: when,
            self._from: _later(when, self._from),
            self._to: self._to,
            self._deleted: "'True'",
        }

    def _close_deleted(self, table: Relation, diff: SchemaDiff) -> None:
        gone, when = self._deletions()
        if self._marks:
            self._append(table, self._marking(diff, when), f"{table} where {gone}")
        # By id, since not every engine takes a subquery in an UPDATE's condition.
        ids = f"select distinct {self._id} as sluice_id from {table} where {gone}"
        closing = f"{self._id} = sluice_id and {self._is_current}"
        self._session.update(table, {self._to: _later(when, self._from)}, ids, closing)


def _selected(values: Mapping[str, str], rows: str) -> str:
    columns = ", ".join(f"{value} as sluice_{n}" for n, value in enumerate(values.values()))
    return f"select {columns} from {rows}"


def _later(time: str, other: str) -> str:
    """Return SQL for the later of two times. `other` may be NULL, which `greatest` may pass on."""
    return f"case when {other} > {time} then {other} else {time} end"
