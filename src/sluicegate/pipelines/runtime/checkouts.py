"""The Git repositories of one run. Each ref is resolved once, so all steps see one commit."""

import hashlib
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

from sluicegate.workspace.folder import Workspace


class Commit(TypedDict):
    url: str
    ref: str
    commit: str


class Checkouts:
    def __init__(
        self, folder: Path, commits: dict[str, Commit], on_resolve: Callable[[], None]
    ) -> None:
        """`commits` is part of the run's record. A resumed run starts with it filled."""
        self.commits = commits
        self._folder = folder
        self._on_resolve = on_resolve
        self._fetched: set[str] = set()
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def fetch(
        self, workspace: Workspace, url: str, ref: str, user: str | None, password: str | None
    ) -> tuple[Path, str]:
        """Check out `ref` if this run has not yet, and return the folder and its commit."""
        from sluicegate.project.packages.git import checkout

        key = hashlib.sha256(workspace.mask.as_key(f"{url}\n{ref}").encode()).hexdigest()[:12]
        folder = self._folder / key
        with self._turns[key]:
            if key not in self._fetched:
                wanted = self.commits[key]["commit"] if key in self.commits else ref
                shutil.rmtree(folder, ignore_errors=True)
                self._folder.mkdir(parents=True, exist_ok=True)
                commit = checkout(
                    url, wanted, folder, environ=workspace.environ, user=user, password=password
                )
                self.commits[key] = Commit(url=url, ref=ref, commit=commit)
                self._fetched.add(key)
                self._on_resolve()
        return folder, self.commits[key]["commit"]

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
