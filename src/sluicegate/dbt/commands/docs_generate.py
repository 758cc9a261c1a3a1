"""`docs generate`."""

import shutil

from sluicegate.core.events import Note
from sluicegate.dbt.commands.compile import KINDS, chosen_nodes, compile_nodes
from sluicegate.dbt.context import RunContext
from sluicegate.dbt.request import Report, Request
from sluicegate.dbt.run_record import conclude
from sluicegate.project.artifacts.catalog import write_catalog
from sluicegate.quality.privacy import privacy_of


def execute(request: Request) -> Report:
    options = request.options
    with request.open() as project:
        nodes = chosen_nodes(request, project, (*KINDS, "seed", "source"))
        compiled = [node for node in nodes if options.compile and node.resource_type in KINDS]
        outcomes = compile_nodes(project, compiled)
        relations = {
            node.unique_id: project.compiler.relation(node)
            for node in nodes
            if not options.empty_catalog and (node.is_built or node.resource_type == "source")
        }
        with project.session() as session:
            write_catalog(
                project.manifest,
                project.invocation,
                relations,
                session,
                project.target_path,
                privacy_of(project.compiler).shows_name,
            )
        _copy_assets(project)
        written = "manifest.json and catalog.json" if options.compile else "catalog.json"
        request.emit(Note(f"Wrote {written} in {project.target_path}."))
        return conclude(request, project, outcomes, artifacts=options.compile)


def _copy_assets(project: RunContext) -> None:
    """Copy the `asset-paths` into the target folder, where descriptions link to them."""
    definition, target = project.manifest.project, project.target_path.resolve()
    for path in definition.entry.words("asset-paths"):
        source, copy = (definition.root / path).resolve(), (target / path).resolve()
        if target.is_relative_to(source) or not copy.is_relative_to(target) or copy == source:
            message = f"'{path}' is not copied: name a folder within the project."
            project.invocation.surroundings.warn(message, definition.entry.place_of("asset-paths"))
        elif source.is_dir():
            shutil.copytree(source, copy, dirs_exist_ok=True)
