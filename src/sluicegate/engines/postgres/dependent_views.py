"""Replace a Postgres relation without losing the views on it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from sluicegate.core.errors import QueryError, SluiceError
from sluicegate.engines.base.relations import ASIDE, Kind, Relation, spelled
from sluicegate.engines.base.session import Reply, Session
from sluicegate.engines.postgres.swap_locks import SwapLocks
from sluicegate.engines.postgres.system_catalog import ANY_DEPTH, above, kind_of, oid

# Each view comes before those that read it.
_VIEWS = """
select c.oid, nspname, relname, relkind::text, obj_description(c.oid, 'pg_class')
from above join pg_class c using (oid) join pg_namespace n on n.oid = relnamespace
where depth > 0 group by 1, 2, 3, 4 order by max(depth), 1
"""

# For each view, the statement that defines it anew where it stands.
_REDEFINITIONS = """
select format('create or replace view %I.%I %s as %s', nspname, relname,
    'with (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(c.oid))
from above join pg_class c using (oid) join pg_namespace n on n.oid = relnamespace where depth = 1
"""

# The statements that create a view again, with all that belongs to it.
_RECIPE = """
with view as (
    select c.*, format('%I.%I', nspname, relname) as name,
        case relkind when 'm' then 'materialized view' else 'view' end as kind
    from pg_class c join pg_namespace n on n.oid = relnamespace where c.oid = {oid}
), rights as (
    select '' as columns, relacl as acl from view
    union all
    select format('(%I)', attname), attacl from pg_attribute where attrelid = {oid}
)
select statement from view, lateral (
    select 1, format('create %s %s %s as %s %s', kind, name,
        'with (' || array_to_string(reloptions, ', ') || ')', rtrim(pg_get_viewdef(view.oid), ';'),
        case relkind when 'm' then 'with no data' end)
    union all
    -- Unlike those that a create writes, a refresh's rows are visible to older snapshots.
    select 2, format('refresh materialized view %s', name) where relkind = 'm' and relispopulated
    union all
    select 3, pg_get_indexdef(indexrelid) from pg_index where indrelid = view.oid
    union all
    select 3, pg_get_triggerdef(t.oid) from pg_trigger t where tgrelid = view.oid
    union all
    select 3, pg_get_ruledef(r.oid) from pg_rewrite r
    where ev_class = view.oid and rulename != '_RETURN'
    union all
    select 3, format('alter view %s alter %I set default %s', name, attname,
        pg_get_expr(adbin, adrelid))
    from pg_attrdef join pg_attribute on (attrelid, attnum) = (adrelid, adnum)
    where adrelid = view.oid
    union all
    select 4, format('comment on %s is %L',
        coalesce('column ' || name || '.' || quote_ident(attname), kind || ' ' || name),
        description)
    from pg_description left join pg_attribute on (attrelid, attnum) = (objoid, objsubid)
    where (classoid, objoid) = ('pg_class'::regclass, view.oid)
    union all
    -- Default privileges apply to the new view, and may give more than the old one gave.
    select distinct 5, format('revoke all on %s from %s', name,
        case grantee when 0 then 'public' else grantee::regrole::text end)
    from pg_default_acl, aclexplode(defaclacl)
    where defaclobjtype = 'r' and grantee not in (relowner, defaclrole)
    union all
    select 6, format('grant %s %s on %s to %s %s', privilege_type, columns, name,
        case grantee when 0 then 'public' else grantee::regrole::text end,
        case when is_grantable then 'with grant option' end)
    from rights, aclexplode(acl) where grantee != relowner
    union all
    select 7, format('alter %s %s owner to %s', kind, name, relowner::regrole)
    where pg_get_userbyid(relowner) != current_user
) as steps(step, statement) order by step
"""


class View(NamedTuple):
    oid: int
    relation: Relation
    kind: Kind
    comment: str | None


class DroppedView(NamedTuple):
    view: View
    recipe: str
    dropped_for: Relation


class SwapState(NamedTuple):
    """Where a transaction's swaps stand. It is rolled back with each savepoint."""

    locked: frozenset[str] = frozenset()
    """The relations that are locked, with the views that their swaps will change."""
    expected: frozenset[str] = frozenset()
    """Those that were locked together and are not yet swapped."""
    dropped: tuple[DroppedView, ...] = ()
    """The views that may fit again only when those are swapped too."""


class DependentViews:
    def __init__(self, session: Session, locks: SwapLocks) -> None:
        self._session = session
        self._locks = locks
        self.state = SwapState()

    def replace(self, candidate: Relation, target: Relation) -> None:
        """Put `candidate` in the place of the locked `target`, beneath the same views."""
        session = self._session
        others = (each for each in self.state.dropped if oid(each.view.relation) != oid(target))
        expected = self.state.expected - {oid(target)}
        self.state = self.state._replace(expected=expected, dropped=tuple(others))
        views, redefinitions = self._dependents(target) if session.find(target) else ([], [])
        # A materialized view must be computed again, so it cannot stay.
        if views and all(view.kind == "view" for view in views):
            with suppress(QueryError), session.savepoint():
                with session.batched():
                    session.rename(target, old := target.aside("old"))
                    session.rename(candidate, target)
                    for statement in redefinitions:
                        session.execute(statement)
                    session.retire(old, target)
                return self._restore()
        if views:
            self._drop_above(target)
        with session.batched():
            session.retire(target, target)
            session.rename(candidate, target)
        return self._restore()

    def keep(self, target: Relation) -> None:
        """Note that `target` has been published where it stands."""
        self.state = self.state._replace(expected=self.state.expected - {oid(target)})
        self._restore()

    def repoint(self, candidate: Relation, target: Relation) -> None:
        """Point the views on `candidate` at `target`, which is about to take its rows."""
        session, old = self._session, target.aside("old")
        if self._views_above([candidate]):
            self.lock_for_swap([target])
            session.rename(target, old)
            session.rename(candidate, target)
            _, redefinitions = self._dependents(target)
            session.rename(target, candidate)
            session.rename(old, target)
            session.execute("\n".join(redefinitions))
        self.keep(target)

    @contextmanager
    def recreated(self, relation: Relation) -> Iterator[None]:
        """Lock `relation`, drop the views on it for the block, and then create them again."""
        with self._session.transaction():
            self._drop_above(relation)
            yield
            self._restore()

    def finish(self) -> None:
        """Restore the views that still wait for a swap, since none is to come."""
        self.state = self.state._replace(expected=frozenset())
        self._restore()

    def _dependents(self, relation: Relation) -> tuple[list[View], list[str]]:
        """Return all views above, and the statements that define the nearest ones anew."""
        views, redefinitions = self._session.queries(
            above([relation]) + _VIEWS, above([relation], depth=1) + _REDEFINITIONS
        )
        return self._as_views(views), [statement for (statement,) in redefinitions.rows]

    def _drop_above(self, relation: Relation) -> None:
        session = self._session
        self._locks.take([relation])
        if not (views := self._views_above([relation])):
            return
        recipes = session.queries(*(_RECIPE.format(oid=view.oid) for view in views))
        dropped = [
            DroppedView(view, ";\n".join(step for (step,) in steps.rows), relation)
            for view, steps in zip(views, recipes, strict=True)
        ]
        with session.batched():
            for view in reversed(views):
                session.execute(f"drop {spelled(view.kind)} {view.relation}")
                session.note(view.relation, None)
        self.state = self.state._replace(dropped=(*dropped, *self.state.dropped))

    def _restore(self) -> None:
        session, unfit = self._session, []
        for dropped in self.state.dropped:
            view = dropped.view.relation
            try:
                with session.savepoint():
                    session.execute(dropped.recipe)
                session.note(view, dropped.view.kind, dropped.view.comment)
            except QueryError as error:
                if self.state.expected:
                    unfit.append(dropped)
                elif not (view.name.startswith(ASIDE) or session.rebuilt_later(view)):
                    raise SluiceError(
                        f"the view {view} cannot survive this change to {dropped.dropped_for}: "
                        f"{error.message.splitlines()[0]}. Nothing was published. "
                        "Change or drop that view, or build it in the same run."
                    ) from None
        self.state = self.state._replace(dropped=tuple(unfit))

    def directly_on(self, relation: Relation) -> list[Relation]:
        return [view.relation for view in self._views_above([relation], depth=1)]

    def _views_above(self, relations: Sequence[Relation], depth: int = ANY_DEPTH) -> list[View]:
        return self._as_views(self._session.query(above(relations, depth) + _VIEWS))

    def _as_views(self, reply: Reply) -> list[View]:
        engine = self._session.engine
        return [
            View(view_oid, engine.relation(None, schema, name), kind_of(kind), comment)
            for view_oid, schema, name, kind, comment in reply.rows
        ]

    # Locks.

    def lock_together(self, relations: Sequence[Relation]) -> None:
        self.lock_for_swap(relations)
        self.state = self.state._replace(expected=self.state.expected | set(map(oid, relations)))

    def lock_for_swap(self, relations: Sequence[Relation]) -> None:
        is_locked = self.state.locked.issuperset(map(oid, relations))
        if not is_locked and any(map(self._session.find, relations)):
            self._locks.take_for_swap(relations)
        self.state = self.state._replace(locked=self.state.locked | set(map(oid, relations)))
