"""Does `compare --fail-if-slower 3%` on recordings catch a slowdown, and only that?

Each request has a length from 1 to 256. In each round one process of each kind is recorded, so any
two kinds took turns. Sides that were recorded apart are those of different trials.
"""

import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from harness import describe_machine, opmeter, record
from onnx import helper, numpy_helper
from replay import save_cases

TRIALS = 10
PROCESSES = 6
SECONDS = 1
WIDTH = 128
# The layers of its model, and the power that its evenly drawn lengths are raised to.
KINDS = {"base": (20, 1), "10% slower": (22, 1), "changed mix": (20, 0.5), "2.8x slower": (56, 1)}


def save_model(path: Path, layers: int) -> Path:
    """The layers share their weights, so that more of them need no more of the cache."""
    weights = numpy_helper.from_array(np.eye(WIDTH, dtype=np.float32), "w")
    nodes = [helper.make_node("MatMul", [f"t{i}", "w"], [f"t{i + 1}"]) for i in range(layers)]
    first, last = (
        helper.make_tensor_value_info(f"t{i}", onnx.TensorProto.FLOAT, ["length", WIDTH])
        for i in (0, layers)
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], [weights])
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def record_trial(folder: Path, random: np.random.Generator) -> None:
    folder.mkdir()
    cases = [{"t0": np.ones((length, WIDTH), np.float32)} for length in range(1, 257)]
    for _ in range(PROCESSES):
        for kind in random.permutation(list(KINDS)):
            layers, power = KINDS[kind]
            order = (256 * random.random(5000) ** power).astype(int).tolist()
            model = save_model(folder / f"{layers}.onnx", layers)
            record(folder / kind, model, SECONDS, save_cases(folder / "cases.npz", cases, order))


def fails_gate(result: Any) -> bool:
    return bool((result["ratio"]["low"] or 0) > 1.03)


def judge(trials: list[Path]) -> bool:
    met = True
    for how, step in (("in turns", 0), ("apart", 1)):
        for kind in list(KINDS)[1:]:
            results = [
                opmeter("compare", trial / "base", trials[(i + step) % len(trials)] / kind)
                for i, trial in enumerate(trials)
            ]
            failed = sum(map(fails_gate, results))
            slower = sum(one["verdict"] == "slower" for one in results)
            ratios = [one["ratio"]["estimate"] for one in results]
            print(
                f"  {kind}, {how}: called slower in {slower}, and failed the gate in {failed};"
                f" ratio {statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
            )
            wanted = {
                "10% slower": failed >= 9,
                "changed mix": slower <= 1,
                "2.8x slower": failed == 10,
            }
            met &= step > 0 or wanted[kind]
    return met


def main() -> int:
    print(f"{TRIALS} trials of {PROCESSES} recorded processes a side; {describe_machine()}")
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        trials = [Path(folder, str(number)) for number in range(TRIALS)]
        for trial in trials:
            record_trial(trial, random)
        return int(not judge(trials))


if __name__ == "__main__":
    sys.exit(main())
