"""Are corrected operator times right, where the truth can be measured?

The model is one MatMul of about 0.5 ms beside 400 tiny operators. The MatMul's true time is the
latency of a model that has only it, and the tiny ones' is the latency that they add to that. Raw
times, and raw times under one scale factor, are the peers.
"""

import math
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnx
from harness import Inputs, bare_loop, describe_machine, opmeter
from onnx import helper, numpy_helper

TRIALS = 15
TINY_OPERATORS = 400
TINY_SHAPE = (1, 16)
# None of these is in the model that opmeter calibrates with, and the optimiser fuses none.
TINY_TYPES = ("Mul", "Tanh", "Sub", "Abs", "Max", "Sigmoid")
TOLERANCE = {"MatMul": 0.15, "tiny": 0.25}


def save_model(path: Path, side: int, tiny_operators: int) -> Path:
    random = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(random.random((side, side), np.float32), "w"),
        numpy_helper.from_array(random.random(TINY_SHAPE, np.float32), "k"),
    ]
    nodes = [helper.make_node("MatMul", ["a", "w"], ["product"], name="MatMul")]
    tensor = "b"
    for i in range(tiny_operators):
        kind = TINY_TYPES[i % len(TINY_TYPES)]
        operands = [tensor, "k"] if i % 2 == 0 else [tensor]
        tensor = f"t{i}"
        nodes.append(helper.make_node(kind, operands, [tensor], name=f"tiny{i}"))

    def declare(name: str, shape: tuple[int, int]) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    inputs = [declare("a", (side, side)), declare("b", TINY_SHAPE)]
    outputs = [declare("product", (side, side))]
    if tiny_operators:
        outputs.append(declare(tensor, TINY_SHAPE))
    graph = helper.make_graph(nodes, "attribution", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def make_inputs(folder: Path, side: int) -> Inputs:
    random = np.random.default_rng(1)
    shapes = {"a": (side, side), "b": TINY_SHAPE}
    return Inputs(folder, {name: random.random(s, np.float32) for name, s in shapes.items()})


def side_for_half_a_millisecond(folder: Path) -> int:
    first = 256
    model = save_model(folder / "alone.onnx", first, 0)
    (latency,) = bare_loop([model], make_inputs(folder, first), threads=1, runs=1000)
    return round(math.cbrt(500_000 / latency) * first / 16) * 16


def trial(alone: Path, both: Path, inputs: Inputs) -> dict[tuple[str, str], float]:
    """Nanoseconds by method and part. The truth is measured just before opmeter times the model."""
    matmul, whole = bare_loop([alone, both], inputs, threads=1, runs=600)
    times: dict[tuple[str, str], float] = defaultdict(float)
    times["truth", "MatMul"], times["truth", "tiny"] = matmul, whole - matmul
    report = opmeter(
        "run", both, "--input", inputs.npz, "--threads", 1, "--runs", 600, "--warmup", 120
    )
    if len(report["operators"]) != TINY_OPERATORS + 1:
        raise SystemExit("the runtime fused some of the tiny operators")
    scale = report["latency_ns"]["mean"] / sum(op["raw_ns"] for op in report["operators"])
    for op in report["operators"]:
        part = "MatMul" if op["type"] == "MatMul" else "tiny"
        times["raw", part] += op["raw_ns"]
        times["one scale factor", part] += op["raw_ns"] * scale
        times["opmeter", part] += op["self_ns"]
    return times


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        side = side_for_half_a_millisecond(folder)
        alone = save_model(folder / "alone.onnx", side, 0)
        both = save_model(folder / "both.onnx", side, TINY_OPERATORS)
        inputs = make_inputs(folder, side)
        trials = [trial(alone, both, inputs) for _ in range(TRIALS)]

    print(f"Operator times over the truth: median (range) of {TRIALS} trials; {describe_machine()}")
    for part in TOLERANCE:
        truth = statistics.median(times["truth", part] for times in trials)
        print(f"  truth, {part}: {truth / 1000:.0f} us")
    passes = {}
    for method in ("raw", "one scale factor", "opmeter"):
        line, passes[method] = f"  {method:17}", True
        for part, tolerance in TOLERANCE.items():
            ratios = [times[method, part] / times["truth", part] for times in trials]
            ratio = statistics.median(ratios)
            passes[method] &= abs(ratio - 1) <= tolerance
            line += f"  {part} {ratio:5.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
        print(line, " within the target" if passes[method] else " outside")
    return 0 if passes == {"raw": False, "one scale factor": False, "opmeter": True} else 1


if __name__ == "__main__":
    sys.exit(main())
