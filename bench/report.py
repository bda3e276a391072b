"""How large is the HTML report of a million events, and how soon can it be used?

The profile is the runtime's own of the PP-OCR classifier, run until its event cap. A constructed
one has as many events in 100,000 operators, which fills the page to its limit. Ready is the second
frame after the page has loaded, when every chart has been drawn, in a fresh Chromium.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import describe_machine, opmeter_command
from playwright.sync_api import sync_playwright
from reading import RECORD, python

TRIALS = 5
MOST_BYTES = 3e6
MOST_SECONDS = 1
READY = """() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(
    () => done([performance.now() / 1000, document.querySelectorAll(".chart svg").length]))))"""


def write_wide(path: Path, operators: int = 100_000, runs: int = 10) -> None:
    common = {"pid": 1, "tid": 1, "ph": "X"}
    now = 0
    with path.open("w") as out:
        for run in range(runs):
            start = now
            for i in range(operators):
                name = f"/model/layers.{i // 500}/block.{i // 20 % 25}/Mul_{i % 20}_kernel_time"
                args = {"op_name": "Mul", "provider": "CPUExecutionProvider", "node_index": str(i)}
                length = 1 + (i * 7 + run) % 23
                event = {"cat": "Node", "name": name, "ts": now, "dur": length, "args": args}
                out.write(("," if now else "[") + json.dumps(event | common) + "\n")
                now += length
            event = {"cat": "Session", "name": "model_run", "ts": start, "dur": now - start}
            out.write("," + json.dumps(event | common) + "\n")
            now += 1
        out.write("]\n")


def seconds_to_ready(report: Path) -> float:
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path="/usr/bin/chromium")
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.goto(report.as_uri())
        seconds, charts = page.evaluate(READY)
        browser.close()
    if charts == 0:
        raise SystemExit("the page drew no chart")
    return float(seconds)


def measure(title: str, profile: Path) -> bool:
    report = profile.with_suffix(".html")
    start = time.perf_counter()
    subprocess.run(
        opmeter_command("show", profile, "--html", report), capture_output=True, check=True
    )
    writing = time.perf_counter() - start
    size = report.stat().st_size
    trials = [seconds_to_ready(report) for _ in range(TRIALS)]
    ready = statistics.median(trials)
    print(
        f"  {title}: {size / 1e6:.2f} MB, read and written in {writing:.1f} s;"
        f" ready in {ready:.2f} s ({min(trials):.2f} to {max(trials):.2f})"
    )
    return size < MOST_BYTES and ready < MOST_SECONDS


def main(models: Path) -> int:
    print(f"The report of a million events: median of {TRIALS}; {describe_machine()}")
    with tempfile.TemporaryDirectory() as folder:
        real, wide = Path(folder, "real.json"), Path(folder, "wide.json")
        python(RECORD, models / "ppocr_cls.onnx", real)
        write_wide(wide)
        met = [measure("PP-OCR classifier", real), measure("100,000 operators", wide)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
