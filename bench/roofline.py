"""Does a large float MatMul on ONNX Runtime land near the measured roof?

Each trial measures a roof of its own, in an empty cache. A trial whose roof opmeter calls unsure is
left out, so a busy machine gives no verdict.
"""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from harness import describe_machine, opmeter
from onnx import helper, numpy_helper

SIDE = 1024
TRIALS = 5
LEAST, MOST = 0.6, 1.05


def save_model(path: Path) -> Path:
    weights = np.random.default_rng(0).random((SIDE, SIDE), np.float32)
    x, y = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, [SIDE, SIDE]) for n in "xy")
    product = helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = helper.make_graph([product], "graph", [x], [y], [numpy_helper.from_array(weights, "w")])
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def trial(model: Path, threads: int) -> tuple[float, float] | None:
    """The FLOPs a second of the MatMul and of the roof."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["OPMETER_CACHE"] = cache
        report = opmeter("run", model, "--threads", threads)
    if any(warning["code"] == "unsure_roof" for warning in report["warnings"]):
        return None
    (product,) = report["operators"]
    if product["flops"] != 2 * SIDE**3:
        raise SystemExit(f"the MatMul was counted as {product['flops']} FLOPs")
    peaks = report["roofline"]["roof"]["flops_per_second"]
    return product["roofline"]["flops_per_second"], peaks["float32"]


def main() -> int:
    print(f"A MatMul of side {SIDE}: median (range) of {TRIALS} trials; {describe_machine()}")
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        model = save_model(Path(folder, "matmul.onnx"))
        for threads in (1, 2):
            trials = [found for _ in range(TRIALS) if (found := trial(model, threads))]
            if 2 * len(trials) < TRIALS:
                print(f"  threads {threads}: no verdict, as the machine is busy")
                missed = True
                continue
            rate, roof = (statistics.median(column) for column in zip(*trials, strict=True))
            shares = [achieved / peak for achieved, peak in trials]
            share = statistics.median(shares)
            missed |= not LEAST <= share <= MOST
            print(
                f"  threads {threads}: {rate / 1e9:.0f} of {roof / 1e9:.0f} GFLOP/s,"
                f" {share:.0%} ({min(shares):.0%} to {max(shares):.0%}) in {len(trials)} trials",
                " within the target" if LEAST <= share <= MOST else " outside",
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
