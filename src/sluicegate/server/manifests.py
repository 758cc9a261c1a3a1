"""Finds the workspace's dbt project, and keeps it parsed until its files or settings change."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path

from sluicegate.project.definition import read_project
from sluicegate.project.invocation import Invocation
from sluicegate.project.loader import load_manifest
from sluicegate.project.manifest import Manifest
from sluicegate.project.packages.installer import ensure_packages

Stamp = tuple[str, int, int]


def find_project(root: Path) -> Path | None:
    """The workspace itself, or else the only project directly within it."""
    found = list(root.glob("dbt_project.yml")) or list(root.glob("[!.]*/dbt_project.yml"))
    return found[0].parent if len(found) == 1 else None


class ManifestCache:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._kept: tuple[object, Manifest] | None = None

    def current(self, invocation: Invocation) -> Manifest:
        with self._turn:
            workspace, variables = invocation.workspace, invocation.variables
            inputs = (
                set(_stamps(invocation)),
                variables,
                workspace.environ,
                invocation.engine.target,
            )
            if not self._kept or self._kept[0] != inputs:
                ensure_packages(invocation.project_dir, workspace, variables, invocation.emit)
                self._kept = inputs, load_manifest(invocation)
            return self._kept[1]


def _stamps(invocation: Invocation) -> Iterator[Stamp]:
    root, workspace = invocation.project_dir, invocation.workspace
    settings = read_project(root, workspace, invocation.variables, invocation.engine).settings
    paths = [str(path) for path in (*root.glob("*.yml"), *workspace.root.glob("*.yml"))]
    for folder in settings.all_paths:
        paths += (f"{at}/{name}" for at, _, names in os.walk(root / folder) for name in names)
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116 (making a Path of each doubles the time)
        except OSError:
            continue
        yield path, status.st_mtime_ns, status.st_size
