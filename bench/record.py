"""What does `opmeter record` add to a RapidOCR script's steady run time?

In each pair, a process under `record` and one without take turns to read one page. A pair gives the
ratio of their total times after the warm-up, sampled runs included.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import BUILD, describe_machine, opmeter

PAIRS = 10
WARM_UP = 2
TURNS = 20
MOST_ADDED = 0.02
PROGRAMS = Path(__file__).resolve().parent.parent / "tests" / "programs"
# How much freed memory glibc gives back, to be faulted in again, depends on the heap's layout. That
# alone made the recorded script 10% faster than the plain one, so here both keep all of theirs.
KEEP_THE_HEAP = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": "4000000000"}
# The pause lets the runtime's threads stop spinning, which would slow the other process.
SCRIPT = """
import sys, time
from ocr_app import engine, page
for _ in sys.stdin:
    start = time.perf_counter()
    engine(page)
    seconds = time.perf_counter() - start
    time.sleep(0.05)
    print(seconds, flush=True)
"""


def turn(process: "subprocess.Popen[str]") -> float:
    assert process.stdin and process.stdout  # noqa: PT018
    process.stdin.write("\n")
    process.stdin.flush()
    return float(process.stdout.readline())


def pair(folder: str) -> float:
    script = [sys.executable, "-c", SCRIPT]
    commands = script, [str(BUILD / "bin" / "opmeter"), "record", "-o", folder, "--", *script]
    with ExitStack() as stack:
        pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
        processes = [
            stack.enter_context(
                subprocess.Popen(
                    words, stdin=pipe, stdout=pipe, stderr=quiet, text=True, cwd=PROGRAMS
                )
            )
            for words in commands
        ]
        sums = [0.0, 0.0]
        for number in range(WARM_UP + TURNS):
            for side in (number % 2, 1 - number % 2):
                sums[side] += turn(processes[side]) * (number >= WARM_UP)
    return sums[1] / sums[0] - 1


def main() -> int:
    os.environ.update(KEEP_THE_HEAP)
    print(f"RapidOCR under opmeter record, over {PAIRS} pairs; {describe_machine()}")
    with tempfile.TemporaryDirectory() as folder:
        added = [pair(folder) for _ in range(PAIRS)]
        if [one["runs"]["total"] for one in opmeter("show", folder)] != [
            PAIRS * (WARM_UP + TURNS)
        ] * 3:
            raise SystemExit("the recordings do not hold every run")
    margin = 2.26 * statistics.stdev(added) / PAIRS**0.5  # Student's, for 10.
    print(f"  {statistics.mean(added):+.2%} ±{margin:.2%} ({min(added):+.1%} to {max(added):+.1%})")
    return int(statistics.mean(added) + margin >= MOST_ADDED)


if __name__ == "__main__":
    sys.exit(main())
