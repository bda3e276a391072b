"""What does the always-on mode add to a model's latency, and to its process's memory?

In each of many processes, a session with the hook and one without take turns of three runs, on one
thread. Each process gives one ratio of means and one of p99s, sampled runs included. With 32
callers, each makes three runs in a turn, and the times are those of whole turns.
"""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from harness import BUILD, Inputs, describe_machine, library_of, opmeter
from latency import cases
from onnx import helper, numpy_helper

PROCESSES = 32
RUNS = {"ppocr_cls.onnx": 2400, "magika.onnx": 300}
MOST_ADDED = 0.005
MOST_IN_INTERVAL = 0.01
MOST_GROWTH = 1e6


def loop(
    mode: str, threads: int, runs: int, inputs: Inputs, model: Path, *rest: object
) -> list[int]:
    words = [
        BUILD / "bench" / "hook_loop",
        mode,
        library_of("onnxruntime"),
        threads,
        runs,
        inputs.raw,
        model,
        *rest,
    ]
    return [int(word) for word in subprocess.check_output([str(word) for word in words]).split()]


def overhead(model: Path, callers: int, folder: Path) -> bool:
    inputs, file = Inputs(folder, cases()[model.name]), folder / "app.opr"
    means, tails, shares = [], [], []
    for process in range(PROCESSES):
        mean, tail, hooked_mean, hooked_tail = loop(
            "overhead", 1, RUNS[model.name], inputs, model, file, process % 2, callers
        )
        means.append(hooked_mean / mean - 1)
        tails.append(hooked_tail / tail - 1)
        result = opmeter("show", file)
        shares.append(result["recording"]["sampled_runs"] / result["runs"]["total"])
    added = statistics.mean(means)
    margin = 2.04 * statistics.stdev(means) / PROCESSES**0.5  # Student's, for 32.
    print(
        f"  {model.stem}, {callers} caller(s): mean {added:+.2%} ±{margin:.2%};"
        f" p99 {statistics.median(tails):+.1%}"
        f" ({min(tails):+.1%} to {max(tails):+.1%}); {statistics.mean(shares):.2%} of runs sampled",
        flush=True,
    )
    return callers > 1 or (added <= MOST_ADDED and added + margin < MOST_IN_INTERVAL)


def memory(threads: int, folder: Path) -> bool:
    """The product is large enough for the runtime to share it out among threads."""
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [64, 128]) for name in "xy")
    weights = numpy_helper.from_array(np.ones((128, 128), np.float32), "w")
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"])], "g", [x], [y], [weights]
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8),
        folder / "m.onnx",
    )
    inputs = Inputs(folder, {"x": np.ones((64, 128), np.float32)})
    early, late = loop("memory", threads, 100_000, inputs, folder / "m.onnx", folder / "app.opr")
    print(
        f"  {threads} thread(s): {early / 1e6:.2f} MB after 10,000 runs,"
        f" and {late / 1e6:.2f} MB after 100,000"
    )
    return late - early <= MOST_GROWTH


def main(models: Path) -> int:
    print(f"The always-on mode, over {PROCESSES} processes; {describe_machine()}")
    with tempfile.TemporaryDirectory() as folder:
        met = [memory(threads, Path(folder)) for threads in (1, 2)]
        met += [overhead(models / name, 1, Path(folder)) for name in RUNS]
        met.append(overhead(models / "ppocr_cls.onnx", 32, Path(folder)))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
