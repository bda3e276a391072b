"""A default `opmeter run` on each real model: how long it takes, and how much it accounts for."""

import sys
import time
from pathlib import Path

from harness import describe_machine, opmeter

# Silero's window is the one size that cannot be guessed.
FLAGS = {"silero": ["--shape", "input=1x576"]}
LONGEST_SECONDS = 10
LEAST_LINKED = 0.99
MOST_UNATTRIBUTED = 0.1


def main(models: Path) -> int:
    print(f"A default run of each model; {describe_machine()}")
    print(f"  {'':32} {'takes':>7} {'latency':>10} {'overhead':>8} {'linked':>7} {'rest':>6}")
    missed = False
    for model in sorted([*models.glob("*.onnx"), *models.glob("*.tflite")]):
        start = time.monotonic()
        report = opmeter("run", model, *FLAGS.get(model.stem, []))
        seconds = time.monotonic() - start
        rest = report["unattributed_ns"] / report["latency_ns"]["mean"]
        linked = report["linked_share"]
        within = seconds <= LONGEST_SECONDS and linked >= LEAST_LINKED and rest < MOST_UNATTRIBUTED
        missed |= not within
        print(
            f"  {model.stem:32} {seconds:5.1f} s {report['latency_ns']['median'] / 1e6:7.3f} ms"
            f" {report['profiler']['overhead']:7.2f}x {linked:7.1%} {rest:6.1%}",
            " within the targets" if within else " outside",
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
