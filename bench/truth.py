"""How much of a real model's time do `run` and a recording give to the wrong type of operator?

The truth has no profiler in the runs that count. A timer signal samples the instruction pointer:
first in profiled runs, to learn which types each block of code serves, and then in unprofiled ones.
"""

import ctypes
import json
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from attribution import TINY_OPERATORS, TINY_SHAPE, save_model
from harness import BUILD, describe_machine, opmeter, record
from replay import Feed, feeds, run_for, save_cases, session_of

PERIOD_NS = 137_000
BLOCK_BITS = 7
TRIALS = 5
SECONDS = 30
MOST_WORSE = 0.03
Shares = Mapping[str, float]


def sampled(work: Callable[[], None]) -> np.ndarray:
    """Rows of a time and an address."""
    library = ctypes.CDLL(str(BUILD / "bench" / "libaddress_sampler.so"))
    samples = np.zeros((1_000_000, 2), np.int64)
    where = ctypes.c_void_p(samples.ctypes.data)
    if library.StartSampling(where, ctypes.c_size_t(len(samples)), ctypes.c_long(PERIOD_NS)):
        raise SystemExit("the timer cannot be started")
    work()
    return samples[: library.StopSampling()]


def learn_blocks(model: Path, cases: Path, folder: Path) -> dict[int, Counter[str]]:
    """How often each block of code was found in each type of operator."""
    session = session_of(model, folder / "profile")
    samples = sampled(lambda: run_for(session, feeds(cases), 3))
    start = session.get_profiling_start_time_ns()
    profile = Path(session.end_profiling())
    spans = [one for one in json.loads(profile.read_bytes()) if one["cat"] == "Node"]
    profile.unlink()
    starts = np.array([one["ts"] for one in spans])
    blocks: dict[int, Counter[str]] = defaultdict(Counter)
    for unix_ns, address in samples.tolist():
        moment = (unix_ns - start) / 1000
        span = spans[np.searchsorted(starts, moment, side="right") - 1]
        if span["ts"] <= moment <= span["ts"] + span["dur"] + 1:
            blocks[address >> BLOCK_BITS][span["args"]["op_name"]] += 1
    return blocks


def normalised(times: Mapping[str, float]) -> Shares:
    return {kind: time / sum(times.values()) for kind, time in times.items()}


def true_times(model: Path, cases: Path, blocks: Mapping[int, Counter[str]]) -> Counter[str]:
    """The samples of each type. Those in unknown blocks are under the empty name."""
    session = session_of(model)
    run_for(session, feeds(cases), 0.2)
    addresses = sampled(lambda: run_for(session, feeds(cases), 1.5))[:, 1]
    times: Counter[str] = Counter()
    for block, count in Counter((addresses >> BLOCK_BITS).tolist()).items():
        for kind, share in normalised(blocks.get(block) or {"": 1}).items():
            times[kind] += round(1000 * count * share)
    return times


def misplaced(result: Any, samples: Counter[str], key: str = "self_ns") -> float:
    """Half the sum of the differences in share."""
    times: dict[str, float] = defaultdict(float)
    for operator in result["operators"]:
        times[operator["type"]] += operator[key]
    shares, truth = normalised(times), normalised({k: n for k, n in samples.items() if k})
    return sum(abs(shares.get(kind, 0) - truth.get(kind, 0)) for kind in {*shares, *truth}) / 2


def workloads(models: Path, folder: Path) -> Iterator[tuple[str, Path, list[Feed], list[int]]]:
    random = np.random.default_rng(0)
    image = random.random((1, 3, 48, 192), np.float32)
    yield "PP-OCR classifier", models / "ppocr_cls.onnx", [{"x": image}], [0]
    ids = random.integers(0, 30000, (1, 16))
    tokens = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    yield "MiniLM, 16 tokens", models / "minilm.onnx", [tokens], [0]

    def with_rows(rows: int) -> Feed:
        return {"a": random.random((rows, 256), np.float32), "b": np.ones(TINY_SHAPE, np.float32)}

    fixed = save_model(folder / "tiny.onnx", 256, TINY_OPERATORS)
    yield "A MatMul beside 400 tiny operators", fixed, [with_rows(256)], [0]
    free = onnx.load(fixed)
    for tensor in (free.graph.input[0], free.graph.output[0]):
        tensor.type.tensor_type.shape.dim[0].dim_param = "rows"
    onnx.save(free, folder / "mix.onnx")
    cases = [with_rows(1), with_rows(8192)]
    yield "100 short runs of that to each long one", folder / "mix.onnx", cases, [0] * 100 + [1]


def describe(values: list[float]) -> str:
    return f"{statistics.median(values):.1%} ({min(values):.1%} to {max(values):.1%})"


def judge(name: str, model: Path, cases: Path, folder: Path) -> bool:
    """The machine's state moves the shares, so the truth is taken on both sides of a command."""
    blocks = learn_blocks(model, cases, folder)
    truths = [true_times(model, cases, blocks)]
    of_run, of_record, uncorrected, counts, stakes = [], [], [], [], [0.0]
    for _ in range(TRIALS):
        recording = record(Path(tempfile.mkdtemp(dir=folder)), model, SECONDS, cases)
        recorded = opmeter("show", recording)
        truths.append(true_times(model, cases, blocks))
        of_record.append(misplaced(recorded, truths[-2] + truths[-1]))
        uncorrected.append(misplaced(recorded, truths[-2] + truths[-1], "raw_ns"))
        counts.append(recorded["profiler"]["runs"])
        mean = recorded["latency_ns"]["mean"]
        stakes += [(one["at_stake_ns"] or 0) / mean for one in recorded["findings"]]
        measured = opmeter("run", model, "--like", recording, "--seconds", 0.3)
        truths.append(true_times(model, cases, blocks))
        of_run.append(misplaced(measured, truths[-2] + truths[-1]))
    print(
        f"  {name}: run {describe(of_run)}; record {describe(of_record)};"
        f" uncorrected {describe(uncorrected)}; {statistics.median(counts)} samples;"
        f" the truth covers {1 - truths[-1][''] / truths[-1].total():.0%}",
        flush=True,
    )
    is_close = statistics.median(of_record) <= statistics.median(of_run) + MOST_WORSE
    return is_close and max(stakes) <= 1


def main(models: Path) -> int:
    print(f"Time given to the wrong type, over {TRIALS} trials; {describe_machine()}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        met = [
            judge(name, model, save_cases(folder / "cases.npz", cases, order), folder)
            for name, model, cases, order in workloads(models, folder)
        ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
