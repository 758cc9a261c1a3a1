"""How long each page of `sluice ui` takes to be usable, with 1,000 models and 10,000 past runs.

    python -m benchmarks.pages [MODELS RUNS]

A time runs from asking for the address, in a browser that has opened the app before, until the
page's data is drawn. It is the median of three loads.
"""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import msgspec
import yaml

from sluicegate.core.outcomes import Outcome, now
from sluicegate.history.runs import Run, find_runs, outcomes_of_run, save_outcomes, save_run
from sluicegate.history.store import History
from sluicegate.workspace.folder import Workspace

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.site import chromium, page_at, sluice_ui  # noqa: E402

STEPS = 30
NODES_IN_A_RUN = 50
APART = timedelta(minutes=30)


def measure(models: int = 1000, runs: int = 10_000, rounds: int = 3) -> dict[str, float]:
    """Seconds, by page."""
    with (
        tempfile.TemporaryDirectory(prefix="sluice-bench") as scratch,
        contextlib.ExitStack() as up,
    ):
        root = Path(scratch, "project")
        build_id = _prepare(root, models, runs)
        served = up.enter_context(sluice_ui(root))
        page = up.enter_context(page_at(up.enter_context(chromium()), served.url))
        page.wait_for_selector(".tiles")

        def load(path: str, drawn: str) -> float:
            page.goto("about:blank")
            page.goto(served.base + path, wait_until="commit")
            return float(page.evaluate(_UNTIL_DRAWN, drawn)) / 1000

        pages = {
            "overview": ("/", ".tiles"),
            "lineage": ("/lineage", ".box"),
            "lineage around a table": ("/lineage?around=model.bench.m5_0", ".box"),
            "tables": ("/tables", "tbody tr"),
            "a table": ("/tables/model.bench.m5_0", ".checks li"),
            "incidents": ("/incidents", ".card"),
            "pipelines": ("/pipelines", "tbody tr"),
            "the canvas": ("/pipelines/nightly", ".connector .arrow"),
            "runs": ("/runs", "tbody tr"),
            "a run of every model": (f"/runs/{build_id}", ".timeline button"),
            "settings": ("/settings", ".halves"),
            # Last, since the server goes on to look at every table.
            "advice, first findings": ("/advice", ".finding"),
        }
        return {
            name: statistics.median(load(*where) for _ in range(rounds))
            for name, where in pages.items()
        }


# The second frame starts once the first has been painted.
_UNTIL_DRAWN = """async (selector) => {
    const frame = () => new Promise(requestAnimationFrame);
    while (!document.querySelector(selector)) await frame();
    await frame();
    return performance.now();
}"""


def _prepare(root: Path, models: int, runs: int) -> str:
    """Builds and runs everything once, and copies those results into the past."""
    workloads = ROOT / "benchmarks/workloads.py"
    subprocess.run([sys.executable, workloads, "many", root, f"--models={models}"], check=True)
    steps = {
        f"step_{n}": {"after": [f"step_{(n - 1) // 2}"] if n else [], "query": f"select {n}"}
        for n in range(STEPS)
    }
    (root / "pipelines").mkdir()
    (root / "pipelines/nightly.yml").write_text(yaml.safe_dump({"steps": steps}), encoding="utf-8")
    for words in (["build"], ["pipeline", "run", "nightly"]):
        command = [sys.executable, "-m", "sluicegate", *words]
        subprocess.run(command, cwd=root, check=True, stdout=subprocess.DEVNULL)
    workspace = Workspace.open(root, os.environ)
    with History(workspace, workspace.target().name) as history, history.transaction():
        real = [(run, outcomes_of_run(history, run.id)) for run in find_runs(history)]
        for number in range(1, runs + 1):
            _repeat(history, *real[number % 2], number)
    return next(run.id for run, _ in real if run.name == "build")


def _repeat(history: History, run: Run, outcomes: list[Outcome], number: int) -> None:
    at = now() - number * APART
    past = msgspec.structs.replace(run, id=f"past-{number}", started_at=at, finished_at=at)
    first = number // 2 * NODES_IN_A_RUN % len(outcomes) if run.kind == "command" else 0
    some = outcomes[first : first + NODES_IN_A_RUN]
    save_run(history, past)
    save_outcomes(history, past.id, (msgspec.structs.replace(o, started_at=at) for o in some))


if __name__ == "__main__":
    for name, seconds in measure(*map(int, sys.argv[1:])).items():
        print(f"{name:<24}{seconds:.2f} s")
