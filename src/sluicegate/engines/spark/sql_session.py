"""What sessions on Spark and Databricks share: their catalog, and Delta tables."""

import re
import zlib
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from sluicegate.core.errors import QueryError, SluiceError
from sluicegate.engines.base.autocommit_ddl import AutocommitDdlSession
from sluicegate.engines.base.connection import Reply
from sluicegate.engines.base.csv_text import CsvText
from sluicegate.engines.base.relations import ASIDE, Column, Kind, Listed, Relation
from sluicegate.engines.base.row_edits import RowEdits
from sluicegate.engines.base.rows import KEYS, Rows, assigned
from sluicegate.engines.base.session import Config
from sluicegate.engines.spark.dialect import SparkSql
from sluicegate.sql.statements import WRITES, first_word, split

_NOTE = "sluice.note"
_MAY_BE_HELD = (f"{ASIDE}new", f"{ASIDE}held")


class Details(NamedTuple):
    """What DESCRIBE says of a relation."""

    column_comments: dict[str, str | None]
    partitions: list[str]
    facts: dict[str, str]

    @property
    def file_format(self) -> str:
        return self.facts.get("Provider", "").lower()


class SparkSqlSession(AutocommitDdlSession):
    engine: SparkSql

    def __init__(self, engine: SparkSql) -> None:
        super().__init__(engine)
        self._as_declared: dict[Relation, list[str]] = {}

    @abstractmethod
    def _send_one(self, sql: str) -> Reply: ...

    @abstractmethod
    def _staged(self, texts: CsvText) -> Iterator[str]:
        """Upload rows in chunks, and yield a FROM clause's source for each."""

    def _send(self, sql: str) -> Reply:
        reply = Reply()
        for statement in split(sql, self.engine.dialect):
            reply = self._send_one(self._outgoing(statement))
            if first_word(statement, self.engine.dialect) in WRITES:
                reply = Reply(row_count=reply.rows[0][0] if reply.rows else None)
            elif reply.columns:
                reply = reply._replace(row_count=len(reply.rows))
        return reply

    # What exists.

    def schemas(self, database: str | None) -> list[str]:
        catalog = database or self.engine.database
        within = f" in {self.engine.quote(catalog)}" if catalog else ""
        return [row[0] for row in self.query(f"show schemas{within}").rows]

    def _list(self, within: Relation, about: Relation | None = None) -> list[Listed]:
        return [
            Listed(within.named(name), kind, self._note_on(within.named(name), about))
            for name, kind in self._kinds(within, about).items()
        ]

    def _kinds(self, within: Relation, about: Relation | None) -> dict[str, Kind]:
        chosen = f"in {within}" + (f" like {self.engine.text(about.pattern('*'))}" if about else "")
        try:
            everything = self.query(f"show tables {chosen}").rows
        except QueryError:
            if (within.schema or "").lower() in self.schemas(within.database):
                raise
            return {}
        shown = self.query(f"show views {chosen}") if everything else Reply()
        at = shown.columns.index("viewName") if "viewName" in shown.columns else 0
        views = {row[at] for row in shown.rows}
        lasting = (name for _, name, is_temporary, *_ in everything if not is_temporary)
        return {name: "view" if name in views else "table" for name in lasting}

    def _note_on(self, relation: Relation, about: Relation | None) -> str | None:
        """Return the comment if it may record a hold. Each costs a round trip, so skip others."""
        is_wanted = not about or relation.name.endswith(about.fingerprint)
        if not (is_wanted and relation.name.startswith(_MAY_BE_HELD)):
            return None
        try:
            properties = self._details(relation).facts.get("Table Properties", "")
        except QueryError:
            if relation.name in self._kinds(relation.named(""), relation):
                raise
            return None  # Another run has dropped it meanwhile.
        found = re.search(rf"{_NOTE}=(\w+)", properties)
        return found and zlib.decompress(bytes.fromhex(found[1])).decode()

    def file_format(self, table: Relation) -> str:
        return self._details(table).file_format

    def _details(self, relation: Relation) -> Details:
        details, section = Details({}, [], {}), "columns"
        for name, value, comment in self.query(f"describe table extended {relation}").rows:
            if name.startswith("# ") or not name:
                section = section if name == "# col_name" else name
            elif section == "columns":
                details.column_comments[name] = comment
            elif section == "# Partition Information":
                details.partitions.append(name)
            else:
                details.facts[name] = value
        return details

    # Making and changing relations.

    def _storage(self, table: Relation, config: Config) -> str:
        """Return the storage clauses. All of a model's tables have its format, even a batch."""
        file_format = config.get("file_format") or self._config_of(table).get("file_format")
        return " ".join(self.engine.storage({**config, "file_format": file_format}))

    def _create_sql(self, relation: Relation, kind: Kind, select: str, config: Config) -> str:
        if kind == "view":
            return self._view_sql("create", relation, select, config)
        return f"create table {relation} {self._storage(relation, config)} as\n{select}\n"

    def _view_sql(self, verb: str, view: object, select: str, config: Config) -> str:
        properties = self.engine.pairs(config.get("tblproperties") or {})
        return f"{verb} view {view}{properties and f' tblproperties ({properties})'} as\n{select}\n"

    def create_empty(
        self, table: Relation, columns: Iterable[Column], constraints: Iterable[str] = ()
    ) -> None:
        columns = list(columns)
        super().create_empty(table, columns, constraints)
        # Spark moves partition columns to the end, and a file to load has them where they were.
        self._as_declared[table] = [column.name for column in columns]

    def _create_empty_sql(self, table: Relation, definitions: str) -> str:
        return (
            f"create table {table} ({definitions}) {self._storage(table, self._config_of(table))}"
        )

    def _replace_sql(self, candidate: Listed, target: Relation) -> list[str]:
        source, config = candidate.relation, self._config_of(target)
        if candidate.kind == "view":
            select = self._view_queries.get(source) or self._details(source).facts["View Text"]
            return self._replace_view_sql(target, select, config)
        return self._replace_table_sql(source, target, config)

    def _replace_view_sql(self, target: Relation, select: str, config: Config) -> list[str]:
        return [self._view_sql("create or replace", target, select, config)]

    @abstractmethod
    def _replace_table_sql(
        self, source: Relation, target: Relation, config: Config
    ) -> list[str]: ...

    def _is_replaceable(self, old: Listed, new: Listed) -> bool:
        if old.kind == new.kind == "table":
            return self.file_format(old.relation) == "delta"
        return old.kind == new.kind

    def _rename_sql(self, found: Listed, to: Relation) -> str:
        return f"alter {self._keyword(found.kind)} {found.relation} rename to {to}"

    def _rename_by_copying(self, table: Relation, to: Relation) -> None:
        found = self._existing(table)
        self.execute(*self._replace_table_sql(table, to, self._config_of(to)))
        self.note(to, found.kind)
        if found.comment:
            self.comment(to, found.comment)
        self.drop(table)

    def comment(self, relation: Relation, text: str | None, column: str | None = None) -> None:
        kind = self._existing(relation).kind
        if column:
            self.comment_columns(relation, {column: text or ""})
            return
        if text is None:
            change = f"unset tblproperties if exists ('{_NOTE}')"
        elif relation.name.startswith(ASIDE):
            # Packed, since Spark blanks a property that has a word such as "password" in it.
            change = f"set tblproperties ('{_NOTE}' = '{zlib.compress(text.encode()).hex()}')"
        else:
            change = f"set tblproperties ('comment' = {self.engine.text(text)})"
        self.execute(f"alter {kind} {relation} {change}")
        self.note(relation, kind, text)

    def comment_columns(self, relation: Relation, comments: Mapping[str, str]) -> None:
        quote, literal = self.engine.quote, self.engine.text
        if self._existing(relation).kind == "table":
            each = [f"{quote(name)} comment {literal(text)}" for name, text in comments.items()]
            try:
                self.execute(f"alter table {relation} alter column {', '.join(each)}")
            except QueryError:  # Before Spark 4 and on its own catalog, one at a time.
                for one in each:
                    self.execute(f"alter table {relation} alter column {one}")
            return
        # A view's columns take comments only as it is made.
        details = self._details(relation)
        merged = {**details.column_comments, **comments}
        columns = (f"{quote(name)} comment {literal(c or '')}" for name, c in merged.items())
        own = literal(details.facts.get("Comment", ""))
        view = f"{relation} ({', '.join(columns)}) comment {own}"
        select, config = details.facts["View Text"], self._config_of(relation)
        self.execute(self._view_sql("create or replace", view, select, config))

    def add_column(self, table: Relation, column: Column) -> None:
        definition = f"{self.engine.quote(column.name)} {column.type}"
        self.execute(f"alter table {table} add columns ({definition})")

    def drop_column(self, table: Relation, name: str) -> None:
        kept = (self.engine.quote(c.name) for c in self.columns(table) if c.name != name)
        self._rewrite(table, f"select {', '.join(kept)} from {table}")

    def retype_column(self, table: Relation, column: Column) -> None:
        changed = self.engine.quote(column.name)
        names = self._names(table)
        values = (f"cast({n} as {column.type}) as {n}" if n == changed else n for n in names)
        self._rewrite(table, f"select {', '.join(values)} from {table}")

    def _rewrite(self, table: Relation, select: str) -> None:
        with self._copy(table, select) as copy:
            self.swap(copy, table)

    @contextmanager
    def _copy(self, table: Relation, select: str) -> Iterator[Relation]:
        """Yield a scratch table of the query's rows, stored as `table` is."""
        copy = table.aside("copy")
        self.drop(copy)
        try:
            self._create_like(table, copy, select)
            yield copy
        finally:
            with suppress(SluiceError):
                self.drop(copy)

    def _create_like(self, table: Relation, to: Relation, select: str) -> None:
        details = self._details(table)
        stored = {
            "file_format": details.file_format.replace("hive", "parquet"),
            "partition_by": [self.engine.quote(name) for name in details.partitions],
        }
        self._create_table(to, select, {**self._config_of(table), **stored})

    def _create_table(self, relation: Relation, select: str, config: Config) -> None:
        """Create a table with no header before it, and no count of its rows after."""
        self.execute(self._create_sql(relation, "table", select, config))
        self.note(relation, "table")

    def copy_table(self, table: Relation, to: Relation) -> None:
        self._create_like(table, to, f"select * from {table}")

    def _row_checksum(self, table: Relation) -> str:
        # As one text, since `hash` refuses maps, and passes over NULL wherever it stands.
        row = f"to_json(struct({', '.join(self._names(table))}))"
        return f"cast(xxhash64({row}) as decimal(38,0))"

    def _view_text(self, view: Relation) -> str:
        return self._details(view).facts.get("View Text", "")

    def search_path(self, view: Relation | None = None) -> list[Relation]:
        """A view keeps the schema that was current as it was made."""
        made_in = view and self._details(view).facts.get("View Catalog and Namespace")
        current = made_in or self.value("select current_schema()")
        catalog, _, schema = current.replace("`", "").rpartition(".")
        is_own = not self.engine.database or catalog == "spark_catalog"
        return [self.engine.relation(None if is_own else catalog, schema, "")]

    # Changing rows. On Delta, each change is one statement, and so one commit.

    def delete(self, table: Relation, old: Rows) -> None:
        names = self._names(table)
        self.replace_rows(table, old, names, f"select {', '.join(names)} from {table} where false")

    def _names(self, table: Relation) -> list[str]:
        return [self.engine.quote(column.name) for column in self.columns(table)]

    def replace_rows(
        self, table: Relation, old: Rows, columns: Sequence[str], select: str
    ) -> int | None:
        keys = f"select distinct * from ({old.keys or 'select 1 as sluice_key'}) as keys"
        renamed = ", ".join(f"{name} as sluice_{n}" for n, name in enumerate(columns))
        fresh = f"select {renamed} from ({select}) as fresh"
        tests = [test for test in (old.match, *old.conditions) if test]
        self._merge_both(old.named(table), keys, tests, "delete", columns, fresh)
        return None

    def edit_rows(self, table: Relation, edits: RowEdits) -> int | None:
        changes, updates, condition, columns, inserts = edits
        action = f"update set {assigned(changes)}"
        self._merge_both(str(table), updates, [condition], action, columns, inserts)
        return None

    def _merge_both(
        self,
        table: str,
        matches: str,
        tests: Sequence[str],
        action: str,
        columns: Sequence[str],
        inserts: str,
    ) -> None:
        """In one MERGE, do `action` to the rows that `matches` finds, and add `inserts`."""
        # The union gives each NULL its type, which not every type could be spelled out for.
        keys = [self.engine.quote(column.name) for column in self.describe(matches)]
        values = [f"sluice_{n}" for n, _ in enumerate(columns)]
        source = (
            f"select false as sluice_new, {', '.join(keys)}, {_nulls(values)}"
            f" from ({matches}) as matches union all"
            f" select true as sluice_new, {_nulls(keys)}, {', '.join(values)}"
            f" from ({inserts}) as inserts"
        )
        condition = " and ".join(f"({test})" for test in ("not sluice_new", *tests))
        self.execute(
            f"merge into {table} using ({source}) as {KEYS} on {condition}"
            f" when matched then {action} when not matched and sluice_new then"
            f" insert ({', '.join(columns)}) values ({', '.join(values)})"
        )

    def load_csv(self, table: Relation, path: Path, *, header: bool = False) -> int:
        columns, count = self.columns(table), 0
        declared = self._as_declared.get(table, [])
        if sorted(declared) == sorted(column.name for column in columns):
            columns.sort(key=lambda column: declared.index(column.name))
        names = [self.engine.quote(column.name) for column in columns]
        casts = ", ".join(f"cast(c{n} as {kind}) as c{n}" for n, (_, kind) in enumerate(columns))
        for rows in self._staged(CsvText(path, len(columns), header, numbered=True)):
            count += self._checked_count(rows, columns)
            self.append(table, names, f"select {casts} from {rows}")
        return count

    def _checked_count(self, rows: str, columns: Sequence[Column]) -> int:
        """Count the rows and check their casts, since outside ANSI mode a bad one gives NULL."""
        faults = (
            f"min(case when c{n} is not null and try_cast(c{n} as {kind}) is null then line end)"
            for n, (_, kind) in enumerate(columns)
        )
        count, *lines = self.query(f"select count(*), {', '.join(faults)} from {rows}").rows[0]
        for line, (name, kind) in zip(lines, columns, strict=True):
            if line is not None:
                raise QueryError(f"line {line}\ncannot convert the value of '{name}' to {kind}")
        return int(count)


def _nulls(names: Iterable[str]) -> str:
    return ", ".join(f"null as {name}" for name in names)
