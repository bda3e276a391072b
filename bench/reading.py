"""How fast, and in how much memory, does `opmeter show` read a million events?

The file is the runtime's own profile of the PP-OCR classifier, run until its event cap. The peer is
one DuckDB query over it, timed without Python's start or DuckDB's import. Ten copies of the
file, each on its own thread, show how it scales, and a PyTorch trace repeated to the same size
shows the general JSON reader's rate.
"""

import gzip
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import describe_machine, opmeter_command

TRIALS = 7
LEAST_RATIO = 4
MOST_MEMORY = 150e6
KINETO = Path(__file__).resolve().parent.parent / "tests/fixtures/kineto/cpu.json.gz"
RECORD = """
import os, sys, numpy, onnxruntime
options = onnxruntime.SessionOptions()
options.enable_profiling, options.intra_op_num_threads = True, 1
options.profile_file_prefix = sys.argv[2]
onnxruntime.set_default_logger_severity(4)
session = onnxruntime.InferenceSession(sys.argv[1], options)
for _ in range(6000):
    session.run(None, {"x": numpy.zeros((1, 3, 48, 192), numpy.float32)})
os.rename(session.end_profiling(), sys.argv[2])
"""
QUERY = """
import sys, time, duckdb
duckdb.execute("set enable_progress_bar = false")
start = time.perf_counter()
duckdb.execute(
    "select name, sum(dur), median(dur) from read_json(?, format='array',"
    " columns={name:'VARCHAR', cat:'VARCHAR', dur:'BIGINT'}) where cat='Node' group by 1",
    [sys.argv[1]],
).fetchall()
print(time.perf_counter() - start)
"""


def python(program: str, *arguments: Path) -> bytes:
    """In a process of its own, since a child's peak memory starts from its parent's."""
    settings = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
    return subprocess.check_output([sys.executable, "-c", program, *arguments], env=settings)


def show(profile: Path) -> tuple[float, int]:
    """Seconds for the whole command, and its peak resident bytes."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(opmeter_command("show", profile), stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit("opmeter show failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def write_ten_times(profile: Path, path: Path) -> None:
    with path.open("wb") as out:
        out.write(b"[\n")
        for copy in range(10):
            with profile.open("rb") as source:
                while lines := source.readlines(1 << 20):
                    block = b"".join(line for line in lines if line.startswith(b"{"))
                    out.write(block.replace(b'"tid" :', b'"tid" :%d' % (copy + 1)))
        out.write(b"]\n")


def write_kineto(path: Path, size: int) -> None:
    """The recording again and again, each time on another thread."""
    head, rest = gzip.decompress(KINETO.read_bytes()).split(b'"traceEvents": [')
    events, tail = rest.rsplit(b"]", 1)
    pieces = re.split(rb'(?<="tid": )\d+', events)
    with path.open("wb") as out:
        out.write(head + b'"traceEvents": [' + events)
        for copy in range(size // len(events)):
            out.write(b"," + (b"%d" % (copy + 1)).join(pieces))
        out.write(b"]" + tail)


def beside(profile: Path, other: Path, repeats: int) -> tuple[float, float]:
    """The other file's time and memory over the profile's: the median of interleaved rounds."""
    os.sync()
    rounds = []
    for _ in range(TRIALS):
        seconds, memory = zip(*(show(profile) for _ in range(repeats)), strict=True)
        other_seconds, other_memory = show(other)
        rounds.append((other_seconds / statistics.mean(seconds), other_memory / max(memory)))
    time_ratio, memory_ratio = (statistics.median(column) for column in zip(*rounds, strict=True))
    return time_ratio, memory_ratio


def main(models: Path) -> int:
    with tempfile.TemporaryDirectory() as folder:
        profile, other = Path(folder, "profile.json"), Path(folder, "other.json")
        python(RECORD, models / "ppocr_cls.onnx", profile)
        size = profile.stat().st_size
        os.sync()
        trials = [(*show(profile), float(python(QUERY, profile))) for _ in range(TRIALS)]
        write_kineto(other, size)
        kineto_rate = 1 / beside(profile, other, repeats=2)[0]
        write_ten_times(profile, other)
        growth = beside(profile, other, repeats=10)
    ours, memory, theirs = (statistics.median(column) for column in zip(*trials, strict=True))
    ratios = [peer / seconds for seconds, _, peer in trials]
    ratio = statistics.median(ratios)
    print(f"A million events, {size / 1e6:.0f} MB: median of {TRIALS}; {describe_machine()}")
    print(f"  opmeter show {ours:.2f} s in {memory / 1e6:.0f} MB; DuckDB's query {theirs:.2f} s")
    print(f"  {ratio:.1f} times as fast ({min(ratios):.1f} to {max(ratios):.1f})")
    print(f"  ten times the events: {growth[0]:.1f} times the time, {growth[1]:.1f} the memory")
    print(f"  a PyTorch trace: {kineto_rate:.2f} times the byte rate")
    met = ratio >= LEAST_RATIO and memory < MOST_MEMORY and max(growth) <= 10 and kineto_rate >= 0.5
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
