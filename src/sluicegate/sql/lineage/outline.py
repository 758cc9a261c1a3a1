"""A query's outline: which names each of its parts uses.

It depends on the query's text alone, so it can be cached, and is traced without a parser.
All names are in lower case.
"""

import msgspec


class _Part(msgspec.Struct, array_like=True, gc=False):
    pass


class Name(_Part):
    """A column, with any table before it and any fields after it."""

    parts: tuple[str, ...]
    line: int = 0
    may_be_keyword: bool = False
    """Whether it means something else where no column has this name, as `sysdate` does."""
    spelled: tuple[str, ...] = ()
    """The parts as written, if that differs. One that needs its quotes starts with one."""


class Term(_Part):
    """An expression."""

    code: int = 0
    """A checksum of all of it but its columns. 0 if it is only a column."""
    names: tuple[Name, ...] = ()
    rows: tuple[str, ...] = ()
    """The tables whose whole row it takes. An empty name stands for all of them."""
    queries: tuple["Query", ...] = ()
    tests: tuple["Query", ...] = ()
    """The queries of which it asks only whether they have rows."""
    filters: tuple["Term", ...] = ()
    counts_rows: bool = False
    doubt: str = ""
    """Why it may take only some of this, or something else."""


class Item(_Part, tag=True):
    """One column of a select list."""

    name: str
    """Empty if the engine makes one up."""
    term: Term
    code: int = 0
    """What else tells it from another column with this name and term, such as quotes."""


class Spread(_Part, tag=True):
    """Any number of columns whose names the query does not give, such as a struct's fields."""

    term: Term


class Star(_Part, tag=True):
    table: str = ""
    without: tuple[Name, ...] = ()
    replaced: tuple[Item, ...] = ()
    renamed: tuple[tuple[Name, str], ...] = ()


class Source(_Part):
    """An entry of a FROM clause."""

    query: "Query"
    alias: str = ""
    columns: tuple[str, ...] = ()
    """New names for its first columns."""
    is_lateral: bool = False
    side: str = ""
    """LEFT, RIGHT or FULL for an outer join. SEMI or ANTI if it gives no columns."""
    using: tuple[Name, ...] = ()
    is_natural: bool = False


class Select(_Part, tag=True):
    items: tuple[Item | Spread | Star, ...]
    sources: tuple[Source, ...] = ()
    filters: tuple[Term, ...] = ()
    """All that decides which rows there are: conditions, groups and limits."""
    positions: tuple[int, ...] = ()
    """The items that decide so too, counted from 0."""
    is_distinct: bool = False
    order: tuple[Term, ...] = ()
    is_limited: bool = False
    """Whether the order decides which rows are kept."""
    adds_nulls: bool = False
    """Whether it has subtotals."""
    repeats_rows: bool = False
    caveat: str = ""
    """When it has other columns than its items say, as in "it unnests a struct"."""
    order_positions: tuple[int, ...] = ()
    """The items that it is sorted by. -1 stands for all."""
    code: int = 0
    """A checksum of all of the query that is in no term, name or inner query. 0 if none is."""


class Table(_Part, tag=True):
    parts: tuple[str, ...]
    code: int = 0
    """A checksum of the parts that need their quotes, if any do."""


class Branch(_Part):
    query: "Query"
    operator: str = "union"
    is_distinct: bool = False
    by_name: bool = False


class SetOperation(_Part, tag=True):
    first: "Query"
    branches: tuple[Branch, ...]
    code: int = 0
    """As that of a `Select`."""


class Cte(_Part):
    name: str
    query: "Query"
    columns: tuple[str, ...] = ()
    reads_itself: bool = False


class With(_Part, tag=True):
    ctes: tuple[Cte, ...]
    """Those that are used. Some engines never look at the others."""
    body: "Query"


class Unreadable(_Part, tag=True):
    reason: str
    """As in "it uses MATCH_RECOGNIZE"."""


Query = Select | Table | SetOperation | With | Unreadable
