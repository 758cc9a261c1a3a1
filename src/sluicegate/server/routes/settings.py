"""The workspace: what forms are made from, what their pickers offer, and secrets."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec

from sluicegate import __version__
from sluicegate.core.errors import SluiceError
from sluicegate.core.names import Name
from sluicegate.engines.base.relations import ASIDE
from sluicegate.notify.delivery import channel_names, channel_types
from sluicegate.pipelines.spec.declaration import Controls, Outline, Wiring
from sluicegate.pipelines.spec.definition import pipeline_files
from sluicegate.pipelines.spec.json_schema import declared_schema, step_forms
from sluicegate.server.api import Done, Routes
from sluicegate.server.refusals import Conflict
from sluicegate.server.secrecy import secret_names
from sluicegate.server.site import RequestContext
from sluicegate.server.tokens import check_token
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.secrets import SecretStore, names_in_environment

routes = Routes()

_SYSTEM_SCHEMAS = ("information_schema", "pg_catalog", "pg_toast", "sluice_history")


class About(msgspec.Struct):
    name: Name
    target: Name
    engine: Name
    version: Name
    may_edit: bool


@routes("GET /api/workspace")
def read_workspace(context: RequestContext) -> About:
    target = context.target
    return About(
        context.workspace.root.name, target.name, target.type, __version__, context.may_edit
    )


class Forms(msgspec.Struct):
    """JSON Schemas."""

    steps: dict[str, Any]
    wiring: Any
    controls: Any
    pipeline: Any
    channels: dict[str, Any]


# It holds nothing of the user's, and a secret such as "password" must not garble it.
@routes("GET /api/forms", is_masked=False)
def read_forms(context: RequestContext) -> Forms:
    channels = {name: declared_schema(kind) for name, kind in channel_types().items()}
    wiring, controls, pipeline = map(declared_schema, (Wiring, Controls, Outline))
    return Forms(step_forms(), wiring, controls, pipeline, channels)


class Choices(msgspec.Struct):
    secrets: list[Name]
    channels: list[Name]
    pipelines: list[Name]


@routes("GET /api/choices")
def list_choices(context: RequestContext) -> Choices:
    workspace = context.workspace
    channels = channel_names(workspace, context.target.name)
    return Choices(secret_names(workspace), channels, list(pipeline_files(workspace)))


@routes("GET /api/choices/models", is_masked=False)
def list_models(context: RequestContext) -> list[str]:
    """Empty while the project cannot be read, which the health pages report."""
    with suppress(SluiceError):
        return sorted(n.name for n in context.project.manifest.nodes.values() if n.is_refable)
    return []


@routes("GET /api/choices/tables", is_masked=False)
def list_warehouse_tables(context: RequestContext) -> list[str]:
    with context.session() as session:
        database = session.engine.database
        return sorted(
            f"{schema}.{listed.relation.name}"
            for schema in session.schemas(database)
            if schema.lower() not in _SYSTEM_SCHEMAS
            for listed in session.relations(database, schema)
            if not listed.relation.name.lower().startswith(ASIDE)
        )


@dataclass
class NewSecret:
    name: str
    value: str
    replace: bool = False


@routes("POST /api/secrets")
def set_secret(context: RequestContext, secret: NewSecret) -> Done:
    """Answers 409 if the name is taken, unless `replace` is set. No call gives a secret back."""
    store = _store_for(context.workspace, secret.name)
    if secret.name.lower() in store.names() and not secret.replace:
        raise Conflict(f"there is already a secret '{secret.name}'. Confirm that it is replaced.")
    check_token(secret.name, secret.value, context.workspace)
    store.set(secret.name, secret.value)
    return Done(f"Stored the secret {secret.name}.")


@routes("DELETE /api/secrets/{name}")
def remove_secret(context: RequestContext, name: str) -> Done:
    _store_for(context.workspace, name).remove(name)
    return Done(f"Removed the secret {name}.")


def _store_for(workspace: Workspace, name: str) -> SecretStore:
    if name.lower() in names_in_environment(workspace.environ):
        raise Conflict(f"the secret '{name}' comes from the environment. Change it there.")
    return SecretStore(workspace.root, workspace.environ)
