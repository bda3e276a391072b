"""Does `opmeter compare` keep quiet when nothing changed, and speak when a little did?

Each trial is one default comparison on the PP-OCR classifier. Results are kept under build/ as they
come, so a run that is stopped goes on where it was; --again starts afresh.

Loaded trials run beside a process that takes a core in random bursts. The planted operator repeats
the model's result into an output of its own. Its size for each thread count is found beforehand, in
comparisons that count as no trial.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from harness import BUILD, describe_machine, opmeter
from onnx import helper, numpy_helper

STATE = BUILD.parent / "calibration"
SHAPE = ("--shape", "x=1x3x48x192")
COST = 0.02
# The kind of trial, whether it is under load, and how many at each thread count.
PLAN = [("same", False, 10), ("same", True, 10), ("planted", False, 20), ("planted", True, 10)]
MOST_FALSE_ALARMS = 1
FEWEST_FOUND = 36
BURSTS = """
import random, time
while True:
    end = time.monotonic() + random.uniform(0.02, 0.5)
    while time.monotonic() < end:
        pass
    time.sleep(random.uniform(0.02, 0.5))
"""


def with_plant(model: Path, repeats: int, path: Path) -> Path:
    changed = onnx.load(model)
    graph = changed.graph
    source = graph.node[-1].input[0]
    graph.initializer.append(numpy_helper.from_array(np.array([1, repeats]), "repeats"))
    graph.node.append(helper.make_node("Tile", [source, "repeats"], ["extra"], "planted"))
    graph.output.append(helper.make_tensor_value_info("extra", onnx.TensorProto.FLOAT, None))
    onnx.save(changed, path)
    return path


def sized_plant(model: Path, threads: int) -> Path:
    """Its cost is nearly in proportion to its size, and is easier to measure when it is larger."""
    path = STATE / f"planted_{threads}.onnx"
    if path.exists():
        return path
    draft, repeats = STATE / "draft.onnx", 50_000
    for next_cost in (2 * COST, COST):
        result = opmeter(
            "compare", model, with_plant(model, repeats, draft), *SHAPE, "--threads", threads
        )
        repeats = round(repeats * next_cost / (result["ratio"]["estimate"] - 1))
    return with_plant(model, repeats, path)


@contextmanager
def load(on: bool) -> Iterator[None]:
    if not on:
        yield
        return
    with subprocess.Popen([sys.executable, "-c", BURSTS]) as process:
        try:
            yield
        finally:
            process.kill()


def trial(model: Path, kind: str, loaded: bool, threads: int, number: int) -> Any:
    path = STATE / f"{kind}_{'loaded' if loaded else 'quiet'}_{threads}_{number}.json"
    if not path.exists():
        other = sized_plant(model, threads) if kind == "planted" else model
        with load(loaded):
            result = opmeter("compare", model, other, *SHAPE, "--threads", threads)
        figures = {
            "verdict": result["verdict"],
            "first": result["groups"][0]["label"],
            "flagged": [group["label"] for group in result["groups"] if group["significant"]],
        }
        path.with_suffix(".draft").write_text(json.dumps(figures | result["ratio"]))
        path.with_suffix(".draft").replace(path)
    return json.loads(path.read_text())


def is_hit(kind: str, result: Any) -> bool:
    if kind == "same":
        return result["verdict"] in ("slower", "faster")
    return bool(result["verdict"] == "slower" and result["first"] == "planted")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder of downloaded models")
    parser.add_argument("--again", action="store_true", help="forget earlier trials")
    arguments = parser.parse_args()
    if arguments.again:
        shutil.rmtree(STATE, ignore_errors=True)
    STATE.mkdir(exist_ok=True)
    model = arguments.models / "ppocr_cls.onnx"

    print(f"Default comparisons of the PP-OCR classifier; {describe_machine()}", flush=True)
    hits: Counter[tuple[str, bool]] = Counter()
    for kind, loaded, count in PLAN:
        for threads in (1, 2):
            results = [trial(model, kind, loaded, threads, number) for number in range(count)]
            found = sum(is_hit(kind, result) for result in results)
            hits[kind, loaded] += found
            ratio = statistics.median(result["estimate"] for result in results)
            margin = statistics.median((result["high"] - result["low"]) / 2 for result in results)
            flagged = sum(bool(set(result["flagged"]) - {"planted"}) for result in results)
            print(
                f"  {kind:7} {'loaded' if loaded else 'quiet':6} {threads} thread(s):"
                f" {'false alarms' if kind == 'same' else 'found and first'} {found} of {count};"
                f" median ratio {ratio:.4f} ±{margin:.2%};"
                f" an unchanged operator is flagged in {flagged}",
                flush=True,
            )
    false_alarms = hits["same", False] + hits["same", True]
    return int(false_alarms > MOST_FALSE_ALARMS or hits["planted", False] < FEWEST_FOUND)


if __name__ == "__main__":
    sys.exit(main())
