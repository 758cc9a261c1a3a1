"""What each operation declares."""

from typing import Annotated, Any, Literal

import msgspec

from sluicegate.pipelines import table_writes
from sluicegate.workspace.declarations import Declared, about

Columns = Annotated[list[str], about("Columns, in order.", "column")]
Groups = Annotated[list[str], about("The columns that make a group.", "column")]
Expressions = Annotated[dict[str, str], about("An SQL expression by column name.", "sql")]


class OneInput(Declared, kw_only=True):
    from_: Annotated[str, about("The operation that it reads.", "operation")] = msgspec.field(
        name="from"
    )


class Select(OneInput, kw_only=True):
    columns: Columns = []
    except_: Annotated[list[str], about("Or keep all but these.", "column")] = msgspec.field(
        name="except", default=[]
    )

    def __post_init__(self) -> None:
        if bool(self.columns) == bool(self.except_):
            raise ValueError("give either `columns` or `except`")


class Rename(OneInput, kw_only=True):
    columns: Annotated[dict[str, str], about("The new name by the old.")]


class Filter(OneInput, kw_only=True):
    where: Annotated[str, about("An SQL condition.", "sql")]


class Calculate(OneInput, kw_only=True):
    columns: Expressions


class Join(Declared, kw_only=True):
    left: Annotated[str, about("One operation.", "operation")]
    right: Annotated[str, about("Another.", "operation")]
    using: Annotated[list[str], about("Columns that both have.", "column")] = []
    on: Annotated[str | None, about("Or a condition, with operations' names.", "sql")] = None
    how: Annotated[
        Literal["inner", "left", "right", "full", "cross", "semi", "anti"],
        about("Which rows without a match stay. Semi and anti only filter the left."),
    ] = "inner"
    prefix: Annotated[
        str | None, about("For the right's columns whose names are taken. Default: `RIGHT_`.")
    ] = None

    def __post_init__(self) -> None:
        if bool(self.using) + bool(self.on) != (self.how != "cross"):
            raise ValueError("a join needs either `using` or `on`, and a cross join neither")


class Union(Declared, kw_only=True):
    from_: Annotated[list[str], msgspec.Meta(min_length=2), about("Operations.", "operation")] = (
        msgspec.field(name="from")
    )
    distinct: Annotated[bool, about("Whether to drop repeated rows.")] = False


class Aggregate(OneInput, kw_only=True):
    by: Groups = []
    columns: Expressions


class Distinct(OneInput, kw_only=True):
    columns: Annotated[list[str], about("The columns to keep. Default: all.", "column")] = []


class Rank(OneInput, kw_only=True):
    by: Groups = []
    order: Annotated[list[str], msgspec.Meta(min_length=1), about("Such as price desc.", "sql")]
    name: Annotated[str, about("The new column.")] = "rank"
    method: Annotated[
        Literal["row_number", "rank", "dense_rank"], about("How ties are numbered.")
    ] = "row_number"
    top: Annotated[int | None, about("Keep only the rows up to this rank.")] = None


class Pivot(OneInput, kw_only=True):
    by: Groups = []
    column: Annotated[str, about("The column whose values become columns.", "column")]
    value: Annotated[str, about("The column that fills them.", "column")]
    function: Annotated[
        Literal["sum", "count", "avg", "min", "max"], about("How rows are combined.")
    ] = "sum"
    values: Annotated[list[Any], about("The values to make columns of. Default: all.")] = []


class Unpivot(OneInput, kw_only=True):
    columns: Annotated[Columns, msgspec.Meta(min_length=1)]
    name: Annotated[str, about("The new column for their names.")] = "name"
    value: Annotated[str, about("The new column for their values.")] = "value"


class Write(OneInput, kw_only=True):
    into: table_writes.Into
    mode: table_writes.Mode = "replace"
    key: table_writes.Key = []
    on_schema_change: table_writes.OnSchemaChange = "add"
    allow_empty: table_writes.AllowEmpty = True
    audit: table_writes.Audit = None

    def __post_init__(self) -> None:
        table_writes.check_key(self.mode, self.key)


class Operation(Declared, kw_only=True):
    """Exactly one of its keys, beside `at`."""

    read: Annotated[str | None, about("A table or view.", "table")] = None
    select: Annotated[Select | None, about("Keep some columns.")] = None
    rename: Annotated[Rename | None, about("Rename columns.")] = None
    filter: Annotated[Filter | None, about("Keep some rows.")] = None
    calculate: Annotated[Calculate | None, about("Add or replace columns.")] = None
    join: Annotated[Join | None, about("Match the rows of two operations.")] = None
    union: Annotated[Union | None, about("Stack rows, matching columns by name.")] = None
    aggregate: Annotated[Aggregate | None, about("One row for each group.")] = None
    distinct: Annotated[Distinct | None, about("Drop repeated rows.")] = None
    rank: Annotated[Rank | None, about("Number the rows within each group.")] = None
    pivot: Annotated[Pivot | None, about("Turn values into columns.")] = None
    unpivot: Annotated[Unpivot | None, about("Turn columns into rows.")] = None
    sql: Annotated[str | None, about("A select, which may read operations by name.", "sql")] = None
    write: Annotated[Write | None, about("Publish the rows as a table.")] = None
    at: Annotated[tuple[float, float] | None, about("Its place on the canvas.")] = None

    def __post_init__(self) -> None:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"an operation has exactly one of: {', '.join(KINDS)}")

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)


KINDS = tuple(name for name in Operation.__struct_fields__ if name != "at")
