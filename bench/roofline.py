"""Does a large float MatMul on ONNX Runtime land near the measured roof?

Each trial measures a roof of its own, in an empty cache. Unless opmeter is sure of most of them,
the figures are printed and there is no verdict.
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


def trial(model: Path, threads: int) -> tuple[float, float, bool]:
    """The FLOPs a second of the MatMul and of the roof, and whether the roof is sure."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["OPMETER_CACHE"] = cache
        report = opmeter("run", model, "--threads", threads)
    is_sure = all(warning["code"] != "unsure_roof" for warning in report["warnings"])
    (product,) = report["operators"]
    if product["flops"] != 2 * SIDE**3:
        raise SystemExit(f"the MatMul was counted as {product['flops']} FLOPs")
    peaks = report["roofline"]["roof"]["flops_per_second"]
    return product["roofline"]["flops_per_second"], peaks["float32"], is_sure


def main() -> int:
    print(f"A MatMul of side {SIDE}: median (range) of {TRIALS} trials; {describe_machine()}")
    missed = False
    with tempfile.TemporaryDirectory() as folder:
        model = save_model(Path(folder, "matmul.onnx"))
        for threads in (1, 2):
            rates, roofs, sure = zip(*(trial(model, threads) for _ in range(TRIALS)), strict=True)
            shares = [rate / roof for rate, roof in zip(rates, roofs, strict=True)]
            rate, roof, share = (statistics.median(column) for column in (rates, roofs, shares))
            is_quiet, is_within = 2 * sum(sure) > TRIALS, LEAST <= share <= MOST
            missed |= not (is_quiet and is_within)
            verdict = "within the target" if is_within else "outside"
            print(
                f"  threads {threads}: {rate / 1e9:.0f} of {roof / 1e9:.0f} GFLOP/s,"
                f" {share:.0%} ({min(shares):.0%} to {max(shares):.0%}), {sum(sure)} roofs sure ",
                verdict if is_quiet else "no verdict, as the machine is busy",
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
