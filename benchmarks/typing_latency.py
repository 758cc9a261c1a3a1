"""How long the designer takes to draw a key that is typed, in a pipeline of 150 steps.

    python -m benchmarks.typing_latency [STEPS]

A time runs from the key's event until the page has painted it and can take the next. The keys come
five a second with pauses, so that the server's answers arrive among them. The processor time is
all that the page's main thread did meanwhile, and depends less on how busy the machine is.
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


def measure(count: int = 150) -> dict[str, float]:
    """Milliseconds a key."""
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
            tools = page.context.new_cdp_session(page)
            tools.send("Performance.enable", {"timeDomain": "threadTicks"})
            for key in TYPED:
                page.keyboard.press(key)
                page.wait_for_timeout(400 if key == " " else 200)
            times, metrics = page.evaluate("times"), tools.send("Performance.getMetrics")["metrics"]
    busy = next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
    return {
        "median": statistics.median(times),
        "95th percentile": statistics.quantiles(times, n=20)[-1],
        "processor time": busy * 1000 / len(TYPED),
    }


if __name__ == "__main__":
    for name, milliseconds in measure(*map(int, sys.argv[1:])).items():
        print(f"{name:<18}{milliseconds:.0f} ms a key")
