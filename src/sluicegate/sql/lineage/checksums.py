"""Checksums of all that is in a tree, apart from what an outline holds in some other way.

Nothing here lists what counts. A node, an argument or a flag that no reader knows is taken in
as it stands, so that an edit of it changes a digest. Only what is harmless is listed.
"""

from collections.abc import Collection, Iterable, Iterator

from sqlglot import exp

from sluicegate.sql.lineage.trails import checksum

_FRAMES = (exp.Select, exp.From, exp.Table, exp.Subquery, exp.Alias, exp.With, exp.CTE)
_FRAME_KEYS = ("this", "expressions", "from_", "with_", "alias", "db", "catalog")
"""These only hold other nodes, and so `select * from (select * from t)` adds nothing to `t`."""
_HAS_KEYWORDS = (exp.Var, exp.Anonymous, exp.AnonymousAggFunc, exp.Window, exp.WindowSpec, exp.Join)
_HAS_FIELDS = (exp.Dot, exp.PropertyEQ, exp.ColumnDef, exp.Alias)
"""A field's name may be a key in JSON, where case counts even without quotes."""
_DEFAULTS = (("ordered", "desc", False), ("join", "kind", "INNER"), ("join", "kind", "OUTER"))


class Checksums:
    """Those of one statement."""

    def __init__(self, dialect: str) -> None:
        self._fold = str.upper if dialect == "snowflake" else str.lower
        self._held: set[int] = set()
        self.is_partial = False
        """Whether the outline misses a table or a column, so that no name is safe to leave out."""

    def spelling(self, name: exp.Expr) -> str:
        """Return a name as it is written, after a quote if it would be another without quotes."""
        needs_quotes = name.args.get("quoted") and name.name != self._fold(name.name)
        return '"' * bool(needs_quotes) + name.name

    def is_plain(self, node: exp.Expr) -> bool:
        """Whether it is only names, none of which needs its quotes."""
        parts = (each for each in node.walk() if not isinstance(each, exp.Column | exp.Alias))
        return all(isinstance(p, exp.Identifier) and self.spelling(p)[:1] != '"' for p in parts)

    def hold(self, *nodes: exp.Expr) -> None:
        """Note that the outline has all that these nodes say."""
        self._held.update(map(id, nodes))

    def of_rest(self, query: exp.Expr) -> int:
        """Return a checksum of what the outline does not hold of a query, or 0. Then it does."""
        self._held.discard(id(query))
        code = self.of([query], self._held)
        self.hold(query)
        return code

    def of(self, roots: Iterable[exp.Expr], without: Collection[int]) -> int:
        """`without` has the `id` of each node of which only the place counts."""
        words: list[object] = []
        unseen: list[object] = [*roots]
        while unseen:
            if not isinstance(part := unseen.pop(), exp.Expr):
                words.append(part)
            elif id(part) in without:
                words.append(None)
            else:
                unseen += self._parts(part, without)
        return checksum(repr(words)) if words else 0

    def of_whole(self, tree: exp.Expr) -> int:
        """Return a checksum in which every name counts."""
        aliases = (each.sql(comments=False).lower() for each in tree.find_all(exp.TableAlias))
        return checksum(repr([self.of([tree], ()), *aliases]))

    def _parts(self, node: exp.Expr, without: Collection[int]) -> Iterator[object]:
        if isinstance(node, exp.Identifier):
            name = self.spelling(node)
            parent = node.parent
            is_field = isinstance(parent, _HAS_FIELDS) or bool(parent and parent.text("table"))
            yield name if is_field or not self.is_plain(node) else name.lower()
            return
        if isinstance(node, exp.Paren):
            yield node.this
            return
        if isinstance(node, exp.Table | exp.Column):
            owner = node.args.get("this" if isinstance(node, exp.Table) else "table")
            self.is_partial |= isinstance(owner, exp.Identifier) and id(owner) not in without
        is_frame = isinstance(node, _FRAMES)
        yield from () if is_frame else [node.key]
        for key, value in sorted(node.args.items()):
            if value is None or self._is_harmless(node, key, value):
                continue
            values = value if isinstance(value, list) else [value]
            if is_frame and key in _FRAME_KEYS:
                yield from (each for each in values if id(each) not in without)
            elif values:
                yield node.key, key, len(values)
                for each in values:
                    is_keyword = isinstance(each, str) and isinstance(node, _HAS_KEYWORDS)
                    yield each.lower() if is_keyword else each
        yield from () if is_frame else [")"]

    def _is_harmless(self, node: exp.Expr, key: str, value: object) -> bool:
        if isinstance(value, exp.TableAlias):
            return all(map(self.is_plain, value.iter_expressions()))
        return isinstance(value, str | bool) and (node.key, key, value) in _DEFAULTS
