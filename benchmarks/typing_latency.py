"""How long the designer takes to draw a key that is typed, in a pipeline of 150 steps.

    python -m benchmarks.typing_latency [STEPS]

A time runs from the key's event until the page has painted it and can take the next. The keys come
five a second with pauses, so that the server's answers arrive among them.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import yaml

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.designer import Designer
from support.site import chromium, page_at, sluice_ui

TYPED = " from orders where amount > 0 and status = 'paid' order by created_at desc limit 10"

# A task that is queued in a frame's callback runs once that frame has been painted.
_TIME_KEYS = """window.times = [];
addEventListener("keydown", ({ timeStamp }) => requestAnimationFrame(() =>
    setTimeout(() => times.push(performance.now() - timeStamp))), true)"""


def measure(count: int = 150) -> list[float]:
    """Milliseconds, by key."""
    steps = {
        f"step_{n}": {"after": [f"step_{(n - 1) // 2}"] if n else [], "query": f"select {n}"}
        for n in range(count)
    }
    with tempfile.TemporaryDirectory(prefix="sluice-bench") as scratch:
        (folder := Path(scratch, "shop/pipelines")).mkdir(parents=True)
        (folder / "big.yml").write_text(yaml.safe_dump({"steps": steps}), encoding="utf-8")
        with (
            sluice_ui(folder.parent) as served,
            chromium() as browser,
            page_at(browser, f"{served.base}/pipelines/big?token={served.token}") as page,
        ):
            ui = Designer(page)
            ui.block(f"step_{count - 1}").press("Enter")
            ui.field("Select").press("End")
            page.evaluate(_TIME_KEYS)
            for key in TYPED:
                page.keyboard.press(key)
                page.wait_for_timeout(400 if key == " " else 200)
            return list(page.evaluate("times"))


if __name__ == "__main__":
    times = measure(*map(int, sys.argv[1:]))
    slow = statistics.quantiles(times, n=20)[-1]
    print(f"median {statistics.median(times):.0f} ms a key, 95th percentile {slow:.0f} ms")
