"""Acceptance cases: tiny projects, each with the result that is right. Their format is in
support/cases.py."""

import itertools
import os
import shlex
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from support.cases import QUIET, TIME_LIMIT, Project, warehouse
from support.fork_server import fork_server

CASES = {
    f"{file.stem}/{name}": case
    for file in sorted(Path(__file__).parent.glob("*.yml"))
    for name, case in yaml.safe_load(file.read_bytes()).items()
}


@pytest.fixture(scope="module")
def servers():
    """Two take turns, so that a command's hash seed differs from that of the one before."""
    with fork_server() as one, fork_server() as other:
        yield itertools.cycle([one, other])


@dataclass
class ForkedProject(Project):
    servers: Iterator

    def execute(self, step):
        if "env" in step:  # An interpreter reads some variables as it starts.
            return super().execute(step)
        arguments, env = shlex.split(step["run"]), os.environ | QUIET
        return next(self.servers)(arguments, self.root, env, step.get("input"), TIME_LIMIT)


@pytest.mark.parametrize("name", CASES)
def test_case(name, servers, request, monkeypatch):
    engine = CASES[name].get("engine", "duckdb")
    if engine == "postgres":
        for key, value in request.getfixturevalue("postgres").items():
            monkeypatch.setenv(f"PG{key.upper()}", str(value))
    with tempfile.TemporaryDirectory() as root, warehouse(engine) as output:
        project = ForkedProject(Path(root), output, f"{sys.executable} -m sluicegate", servers)
        project.set_up(CASES[name])
        assert project.follow(CASES[name]["steps"]) is None
