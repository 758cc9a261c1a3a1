"""Answer a template's questions about relations from what is known without a warehouse."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sluicegate.core.errors import SluiceError
from sluicegate.engines.base.relations import Column, Relation
from sluicegate.engines.base.session import Session
from sluicegate.jinja.adapter import Adapter
from sluicegate.jinja.column import TemplateColumn
from sluicegate.jinja.macro_scope import MacroScope
from sluicegate.jinja.relation import TemplateRelation, from_stored, stored

_ADVICE = ", which `sluice docs generate` may tell"


class Known(NamedTuple):
    """What is known of one relation."""

    kind: str | None
    """None if it does not exist."""
    columns: Sequence[Column] | None = None
    """A type is empty where it is not known."""
    caveat: str = ""


class OfflineAdapter(Adapter):
    """A question that cannot be answered is an error, and so is never answered with a guess."""

    def __init__(
        self, scope: MacroScope, look_up: Callable[[Relation], Known | None], has_catalog: bool
    ) -> None:
        super().__init__(scope)
        self._look_up = look_up
        self._advice = "" if has_catalog else _ADVICE
        self.caveat = ""
        """When an answer that it gave is wrong."""

    @property
    def _session(self) -> Session:
        raise SluiceError("it queries the warehouse while it renders")

    def _known(self, relation: Relation) -> Known:
        if not (known := self._look_up(relation)):
            raise SluiceError(f"it asks the warehouse about {relation.name}{self._advice}")
        return known

    def get_relation(
        self, database: str | None, schema: str | None, identifier: str
    ) -> TemplateRelation | None:
        relation = stored(self.Relation.create(database, schema, identifier))
        if (known := self._known(relation)).kind is None:
            self.caveat = self.caveat or known.caveat
            return None
        return from_stored(self.Relation, relation, known.kind)

    def columns_in_catalog(self, relation: Any) -> list[TemplateColumn]:
        if not isinstance(relation, TemplateRelation) or relation.external:
            return super().columns_in_catalog(relation)
        known = self._known(stored(relation))
        self.caveat = self.caveat or known.caveat
        if known.columns is None:
            raise SluiceError(f"it asks for the columns of {relation.identifier}{self._advice}")
        typed = self._columns(known.columns)
        return [each if each.dtype else _Untyped(self.Column, each.name, "") for each in typed]


class _Untyped(TemplateColumn):
    def __getattribute__(self, name: str) -> Any:
        if name == "dtype":
            raise SluiceError(f"it asks for the type of '{self.column}'{_ADVICE}")
        return super().__getattribute__(name)
