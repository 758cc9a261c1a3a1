"""Which packages a project has. sluice runs some packages' tests without them, but dbt does not."""

from pathlib import Path

from sluicegate.dbt.context import RunContext
from sluicegate.project import elementary
from sluicegate.project.definition import read_packages
from sluicegate.project.packages.requirements import read_requirements


def package_names(project: RunContext) -> set[str]:
    """Return the project's own name, and those of the packages that dbt would load with it."""
    root, invocation = project.manifest.project, project.invocation
    names = set(read_packages(root, invocation.surroundings))
    template_names = invocation.workspace.template_names(invocation.variables)
    listed = read_requirements(root.root, Path(), template_names)
    if any(elementary.is_at(each.location) for each in listed):  # It is fetched only if needed.
        names.add(elementary.PACKAGE)
    return names
