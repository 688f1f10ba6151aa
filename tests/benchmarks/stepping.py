"""What frames cost in Python, and what a step costs in a real JupyterLab.

    python tests/benchmarks/stepping.py [frames] [browser]

Each line gives a measurement, the one that it is compared with, and the most that their ratio may be.
"""

import gc
import shutil
import statistics
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(TESTS / "views"), str(TESTS / "browser")]

import jupyter_driver  # noqa: E402
import sample_dags  # noqa: E402

import taskflow_lab as lab  # noqa: E402
from taskflow_lab.views import layout  # noqa: E402

PRESSES, JUMPS = 60, 15
# From the key going down to the first task after the frame that shows its effect.
STOPWATCH = """() => {
    window.timings = [];
    window.sent = 0;
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    kernel.anyMessage.connect((_, {msg, direction}) => {
        if (direction === "send" && msg.header.msg_type === "comm_msg") window.sent++;
    });
    window.addEventListener("keydown", (event) => requestAnimationFrame(() => {
        const channel = new MessageChannel();
        channel.port1.onmessage = () => window.timings.push(performance.now() - event.timeStamp);
        channel.port2.postMessage(0);
    }), true);
}"""
MEMORY = """
import gc
from taskflow_lab.widgets.player import Player
small = sample_dags.etl().test()
def alive():
    return sum(type(each).__name__ == "Player" and isinstance(each, Player) for each in gc.get_objects())
"""


def compare(what, large, small, unit, limit):
    """Print one line, and say whether the target is met."""
    ratio = large / small
    verdict = "ok" if ratio <= limit else "MISSED"
    print(
        f"{what:<58}{large:>10,.1f} {unit:<4} against {small:>8,.1f}  {ratio:>5.1f}x of {limit}x  {verdict}"
    )
    return ratio <= limit


def frame_costs(build, size):
    """Milliseconds, peak KiB and KiB sent, for building, running and making the player."""
    seconds = []
    for _ in range(3):
        gc.collect()
        started = time.perf_counter()
        sent = len(lab.replay(build(size).test())._packed)
        seconds.append(time.perf_counter() - started)
    tracemalloc.start()
    lab.replay(build(size).test())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds) * 1000, peak / 1024, sent / 1024


def frames():
    results = []
    for name, build, size in (
        ("tasks", sample_dags.chain, 5_000),
        ("mapped instances", sample_dags.mapped, 1_000),
    ):
        costs = zip(frame_costs(build, size), frame_costs(build, size // 10), strict=True)
        for (large, small), (what, unit) in zip(
            costs, (("time", "ms"), ("memory", "KiB"), ("sent", "KiB")), strict=True
        ):
            results.append(compare(f"Build, run and frames, {size:,} {name}: {what}", large, small, unit, 13))
    layouts, real = [], layout.run_graphviz
    layout.run_graphviz = lambda *arguments: layouts.append(1) or real(*arguments)
    player = lab.replay(sample_dags.chain(500).test())
    for step in range(player.last_step + 1):
        player.step = step
    layout.run_graphviz = real
    print(f"Layouts for one player and all its {player.last_step:,} steps: {len(layouts)}")
    return [*results, len(layouts) == 1]


def timed(page, keys):
    page.evaluate("() => { window.timings = []; }")
    for count, key in enumerate(keys, start=1):
        page.keyboard.press(key)
        page.wait_for_function("(count) => window.timings.length >= count", arg=count)
    return page.evaluate("() => window.timings")


def browser():
    cells = ["import sample_dags, taskflow_lab as lab" + MEMORY]
    cells += [f"lab.replay(sample_dags.chain({size}).test())" for size in (10, 500)]
    cells += ["lab.replay(small)"]
    with (
        tempfile.TemporaryDirectory() as folder,
        jupyter_driver.jupyter_lab(folder) as server,
        jupyter_driver.chromium() as chromium,
    ):
        shutil.copy(sample_dags.__file__, server.root)
        page = chromium.new_page(viewport={"width": 1280, "height": 1000})
        jupyter_driver.open_notebook(page, server, jupyter_driver.write_notebook(server, cells))
        jupyter_driver.run_all(page)
        page.locator(".tfl").nth(2).wait_for()
        page.evaluate(STOPWATCH)
        presses, jumps = [], []
        for player in page.locator(".tfl").all()[:2]:
            player.locator(".tfl-sentence").click()
            # Near the end, where the store is fullest.
            timed(page, ["End", *["ArrowLeft"] * PRESSES])
            presses.append(statistics.median(timed(page, ["ArrowRight"] * PRESSES)))
            jumps.append(statistics.median(timed(page, ["Home", "End"] * JUMPS)[1::2]))
        sent, keys = page.evaluate("() => window.sent"), 2 * (1 + 2 * PRESSES + 2 * JUMPS)
        results = [
            compare("Key press to paint, 500 tasks against 10", presses[1], presses[0], "ms", 2),
            compare("Jump from first step to last, 500 tasks against 10", jumps[1], jumps[0], "ms", 5),
        ]
        print(f"Messages to the kernel for {keys} key presses: {sent}")
        alive = []
        for reruns in (20, 180):
            for _ in range(reruns):
                jupyter_driver.run_cell(page, 3)
            alive.append(int(jupyter_driver.kernel_eval(page, "alive()")))
        print(f"Players in kernel memory after 20 and 200 runs of a cell: {alive[0]} and {alive[1]}")
        return [*results, sent < keys / 10, alive[1] <= alive[0] + 2]


if __name__ == "__main__":
    parts = {"frames": frames, "browser": browser}
    met = [result for name in sys.argv[1:] or parts for result in parts[name]()]
    sys.exit(0 if all(met) else 1)
