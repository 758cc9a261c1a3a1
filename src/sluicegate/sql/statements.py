"""Split SQL into statements, and tell what each may do. Unreadable SQL may do anything."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from sluicegate.core.errors import UsageError
from sluicegate.sql.tokens import (
    Token,
    Untokenizable,
    first_token,
    has_word,
    may_have_word,
    tokenize,
)

Effect = Literal["deletes", "rewrites"]

UNKNOWN = "?"
"""The first word of a statement that cannot be tokenized."""
WRITES = ("insert", "update", "delete", "merge")

_READS = ("select", "with", "from", "values", "table", "show", "describe")
_RUNS_CODE = ("call", "do", "execute", "declare", UNKNOWN)
_MAINTENANCE = ("analyze", "vacuum", "grant", "revoke", "comment", "lock")
_TRANSACTION_CONTROL = ("begin", "start", "commit", "end", "rollback", "abort", "prepare")
_ADDS_NO_COLUMN = {"constraint", "primary", "foreign", "unique", "check", "search", "row"}
_CHANGE_COLUMNS = {"alter", "modify", "change", "drop", "rename", "replace", "swap", "append", "as"}
"""Such a word after ALTER may change a column, or put other rows in the table."""
_SCRIPTING_DIALECTS = ("snowflake", "spark", "databricks")


def split(sql: str, dialect: str) -> list[str]:
    """Return each statement without its `;`. A BEGIN ... END block is one statement.

    SQL that cannot be tokenized is returned whole, so that the engine reports the fault.
    """
    try:
        if ";" not in (single := sql.strip().removesuffix(";")):
            return [single.strip()] if first_token(single, dialect) else []
        if not first_token(sql, dialect):
            return []
        ends = [token.start for token in _terminators(tokenize(sql, dialect), dialect)]
    except Untokenizable:
        return [sql]
    pieces = (sql[start + 1 : end] for start, end in pairwise([-1, *ends, len(sql)]))
    return [piece.strip() for piece in pieces if first_word(piece, dialect)]


def split_list(text: str, dialect: str) -> list[str]:
    """Return the items of a list such as `a, coalesce(b, c)`. Raises `Untokenizable`."""
    if all(item.strip().isidentifier() for item in text.split(",")):
        return [item.strip() for item in text.split(",")]
    items: list[list[Token]] = [[]]
    for token in tokenize(text, dialect):
        if token.code == "," and not token.depth:
            items.append([])
        else:
            items[-1].append(token)
    return [text[item[0].start : item[-1].end] for item in items if item]


def first_word(sql: str, dialect: str) -> str:
    """Return the first word in lower case, past comments and brackets. Empty if there is none."""
    try:
        while (token := first_token(sql, dialect)) and token.code == "(":
            sql = sql[token.end :]
    except Untokenizable:
        return UNKNOWN
    return (token.code or UNKNOWN) if token else ""


def is_read_only(sql: str, dialect: str) -> bool:
    """Whether `sql` is one statement, which only reads."""
    return (
        first_word(sql, dialect) in _READS
        and len(split(sql, dialect)) == 1
        and not has_word(sql, (*WRITES, "into"), dialect)
    )


def is_maintenance(sql: str, dialect: str) -> bool:
    """Whether all its statements leave every row and column as it is, as a GRANT does."""
    return all(first_word(statement, dialect) in _MAINTENANCE for statement in split(sql, dialect))


def without_transaction_control(sql: str, dialect: str) -> str:
    """Drop each statement that begins or commits a transaction, for SQL that runs inside ours.

    Raises `UsageError` for a rollback, which can be neither dropped nor obeyed, and for SQL that
    cannot be tokenized and so might hide a commit.
    """
    if not may_have_word(sql, _TRANSACTION_CONTROL):
        return sql
    every = split(sql, dialect)
    kept = [statement for statement in every if not _controls_transaction(statement, dialect)]
    return sql if kept == every else "\n;\n".join(kept)


def may_change_relations(sql: str, dialect: str) -> bool:
    """Whether `sql` may create, drop or rename a table, a view or a schema."""
    for statement in split(sql, dialect):
        verb = first_word(statement, dialect)
        if verb in ("create", "drop", "alter", "replace", "rename", "undrop", "explain", "begin"):
            changes = may_have_word(statement, ("table", "view", "schema", "database", "cascade"))
        elif verb in ("select", "with"):
            changes = has_word(statement, ("into",), dialect)
        else:
            changes = verb in (*_RUNS_CODE, "attach", "detach", "import")
        if changes:
            return True
    return False


def effects(sql: str, table: str, dialect: str) -> Iterator[tuple[Effect, str]]:
    """Yield each statement that may change a table named `table`, in any schema, with its effect.

    Whatever is not certainly a plain DELETE "rewrites" the table, which costs one full test.
    """
    table = table.lower()
    for statement in split(sql, dialect):
        verb = first_word(statement, dialect)
        if verb in _RUNS_CODE or (verb == "begin" and ";" in statement):
            yield "rewrites", statement
        elif verb in _MAINTENANCE or table not in statement.lower():
            continue
        elif not is_read_only(statement, dialect) and (
            effect := _effect(statement, table, dialect)
        ):
            yield effect, statement


def rewrites(sql: str, table: str, dialect: str) -> bool:
    """Whether `sql` may add rows to `table` or change them."""
    return any(effect == "rewrites" for effect, _ in effects(sql, table, dialect))


def changes_values(sql: str, table: str, dialect: str) -> bool:
    """Whether `sql` may change which columns `table` has, or give it other values."""
    rewriting = (each for effect, each in effects(sql, table, dialect) if effect == "rewrites")
    return not all(_only_tunes(statement, dialect) for statement in rewriting)


def _only_tunes(statement: str, dialect: str) -> bool:
    """Whether a statement changes only how a table is stored, or what is said of it."""
    if (verb := first_word(statement, dialect)) != "alter":
        return verb == "optimize"
    codes = [token.code for token in tokenize(statement, dialect)[1:] if not token.depth]
    added = {following for code, following in pairwise([*codes, ""]) if code == "add"}
    return added <= _ADDS_NO_COLUMN and _CHANGE_COLUMNS.isdisjoint(codes)


def deleted_rows(delete: str, dialect: str) -> str:
    """Return what follows DELETE FROM, which after SELECT ... FROM gives the rows it deletes."""
    return delete[tokenize(delete, dialect)[2].start :]


def query_of_view(text: str, dialect: str) -> str:
    """Return the query in a CREATE VIEW statement. A bare query is returned as it is."""
    text = text.strip().removesuffix(";")
    if first_word(text, dialect) != "create":
        return text
    tokens = tokenize(text, dialect)
    start = next(token.end for token in tokens if token.code == "as" and not token.depth)
    is_late = [token.code for token in tokens[-4:]] == ["with", "no", "schema", "binding"]
    return text[start : tokens[-4].start if is_late else None].strip()


def _terminators(tokens: Sequence[Token], dialect: str) -> Iterator[Token]:
    """Yield each `;` that is outside brackets and BEGIN ... END blocks."""
    codes = [token.code for token in tokens]
    first, blocks, is_declaring = 0, 0, False
    for at, (token, following) in enumerate(zip(tokens, [*codes[1:], ";"], strict=False)):
        if token.depth > 0:
            continue
        if token.code == "declare" and at == first and dialect == "snowflake":
            is_declaring = True
        elif token.code == "begin" and _opens_block(codes[first:at], following, dialect):
            blocks, is_declaring = blocks + 1, False
        elif token.code == "end" and blocks and codes[at - 1] in (";", "begin", "atomic"):
            blocks -= following not in ("if", "case", "loop", "while", "for", "repeat")
        elif token.code == ";" and not (blocks or is_declaring):
            first = at + 1
            yield token


def _opens_block(before: Sequence[str], following: str, dialect: str) -> bool:
    """Whether a BEGIN opens a block, rather than a transaction, and is not a column's name."""
    defines_routine = before[:1] == ["create"] and {"function", "procedure", "task"} & {*before[:5]}
    if dialect not in _SCRIPTING_DIALECTS:
        return bool(defines_routine) and following == "atomic"
    if following in ("transaction", "work", "name", "from") or not following.isidentifier():
        return False
    leads = (";", ":", "begin", "atomic", "declare", "then", "else", "do", "loop", "repeat")
    return not before or before[-1] in leads or bool(defines_routine)


def _controls_transaction(statement: str, dialect: str) -> bool:
    if ";" not in statement and first_word(statement, dialect) not in _TRANSACTION_CONTROL:
        return False
    match [token.code for token in tokenize(statement, dialect)]:
        case ["rollback" | "abort", *rest] if "to" not in rest:
            raise UsageError(
                "this SQL rolls back the transaction in which the model is built. "
                "Use a savepoint, or give the hook `transaction: false`."
            )
        case ["begin", *rest]:
            return "end" not in rest
        case ["commit" | "end", *_] | ["start" | "prepare", "transaction", *_]:
            return True
    return False


def _effect(statement: str, table: str, dialect: str) -> Effect | None:
    try:
        tokens = tokenize(statement, dialect)
    except Untokenizable:
        return "rewrites"
    if not any(t.name == table or (t.kind == "string" and table in t.text) for t in tokens):
        return None
    codes = [token.code for token in tokens]
    modifiers = ("or", "replace", "temp", "temporary", "unique", "if", "not", "exists", "only")
    head = [at for at, code in enumerate(codes) if code not in modifiers]
    match [codes[at] for at in head[:3]]:
        case ["create" | "drop", "index", _]:
            return None
        case ["delete", "from", _] | ["insert", "into", _] | ["create", "table" | "view", _]:
            last = head[2]
        case _:
            return "rewrites"
    while codes[last + 1 : last + 2] == ["."] and last + 2 < len(codes):
        last += 2
    if {*WRITES, "into"} & {*codes[last + 1 :]}:
        return "rewrites"
    if table not in (token.name for token in tokens[2 : last + 1]):
        return None if tokens[last].name and codes[last] != "identifier" else "rewrites"
    return "deletes" if codes[0] == "delete" else "rewrites"
