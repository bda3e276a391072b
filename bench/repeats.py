"""Does the interval of `opmeter compare` hold on a repeat, and does it keep to its time?

One default comparison is made 20 times, each by a command of its own. The pooled estimate is the
mean of their log-ratios. Then `compare` and `tune` are timed against their budget on each model.
"""

import argparse
import math
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import BUILD, describe_machine, opmeter

REPEATS = 20
FEWEST_HOLDING = 17
MOST_OVER_BUDGET = 1.5
BUDGET = 10
MODELS = {"ppocr_cls": ("--shape", "x=1x3x48x192"), "magika": (), "minilm": ()}


def intervals_hold(model: Path) -> bool:
    """The sides must differ, since the machine's drift cancels between equal ones."""
    flags = ("--threads", 1, "--b-opt-level", "basic")
    results = [opmeter("compare", model, *flags) for _ in range(REPEATS)]
    ratios = [result["ratio"] for result in results]
    estimates = [ratio["estimate"] for ratio in ratios]
    pooled = math.exp(statistics.mean(map(math.log, estimates)))
    holding = sum(ratio["low"] <= pooled <= ratio["high"] for ratio in ratios)
    margin = statistics.median((ratio["high"] - ratio["low"]) / 2 for ratio in ratios)
    print(
        f"  {holding} of {REPEATS} intervals hold the pooled {pooled:.4f}; the estimates run from"
        f" {min(estimates):.4f} to {max(estimates):.4f}, and the median margin is ±{margin:.3f}"
    )
    # A's own time shows the machine's state.
    times = [result["a"]["judged_ns"] / 1e6 for result in results]
    print(
        f"  A took {min(times):.2f} to {max(times):.2f} ms, and the correlation of its time with"
        f" the estimate is {statistics.correlation(times, estimates):+.2f}",
        flush=True,
    )
    return holding >= FEWEST_HOLDING


def keeps_to_budget(label: str, *words: object) -> bool:
    command = [str(word) for word in (BUILD / "bin" / "opmeter", *words, "--seconds", BUDGET)]
    start = time.monotonic()
    said = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    took = time.monotonic() - start
    announced = said.partition("this will take about ")[2].partition(" rather")[0]
    note = f", and announced {announced}" if announced else ""
    print(f"  {label}: {took:.1f} s of {BUDGET}{note}", flush=True)
    return took <= MOST_OVER_BUDGET * BUDGET or bool(announced)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder of downloaded models")
    models = parser.parse_args().models
    print(describe_machine(), flush=True)
    met = [intervals_hold(models / "magika.onnx")]
    for name, flags in MODELS.items():
        model = (models / f"{name}.onnx", *flags)
        met.append(keeps_to_budget(f"compare {name}", "compare", *model, "--b-threads", 1))
        met.append(keeps_to_budget(f"tune {name}", "tune", *model))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
