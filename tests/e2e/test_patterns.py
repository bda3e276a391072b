"""Each exact rewrite against the original, on the real runtime, over seeded spellings."""

from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from command import BUILD, execute
from models import BOOL, graph, node, save
from spellings import SPELLINGS, Speller

pytestmark = pytest.mark.sanitized
SEEDS = range(40)


def rewritten(pattern, paths):
    """For each model, the path of its rewritten copy, or None."""
    execute(BUILD / "tests" / "rewrite", pattern, *paths)
    copies = (path.with_name(path.name + ".out") for path in paths)
    return [copy if copy.exists() else None for copy in copies]


def outputs(path, inputs, level="DISABLE_ALL", fused=None):
    options = ort.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, f"ORT_{level}")
    options.optimized_model_filepath = str(fused or "")
    return ort.InferenceSession(path, options).run(None, inputs)


def kinds(path):
    return Counter(one.op_type for one in onnx.load(path, format="protobuf").graph.node)


def spelt(folder, pattern, miss=None):
    spellers = [Speller(seed, miss) for seed in SEEDS]
    paths = [folder / f"{seed}.onnx" for seed in SEEDS]
    for speller, path in zip(spellers, paths, strict=True):
        onnx.save(speller.model(SPELLINGS[pattern][0]), path)
    return zip(spellers, paths, rewritten(pattern, paths), strict=True)


@pytest.mark.parametrize("pattern", SPELLINGS)
def test_every_spelling_is_rewritten_and_gives_the_same(pattern, tmp_path):
    for speller, path, copy in spelt(tmp_path, pattern):
        assert copy is not None, path
        inputs, fused = {"x": speller.values}, tmp_path / "fused.onnx"
        (expected,) = outputs(path, inputs)
        for level in "DISABLE_ALL", "ENABLE_EXTENDED":
            (found,) = outputs(copy, inputs, level, fused)
            np.testing.assert_allclose(found, expected, 2e-5, 1e-4, err_msg=str(path), strict=True)
        # An older opset has no operator for these three, and the runtime fuses what it is given.
        is_fused_on_load = pattern in ("GELU", "LayerNorm", "RMSNorm")
        left = kinds(fused if is_fused_on_load else copy)
        assert not left.keys() & set(SPELLINGS[pattern][1].split()), path
        assert left["Transpose"] < 2
        before, after = onnx.load(path), onnx.load(copy, format="protobuf")
        assert (after.opset_import, after.graph.input) == (before.opset_import, before.graph.input)


@pytest.mark.parametrize(
    ("pattern", "miss"),
    [(pattern, miss) for pattern, (_, _, misses) in SPELLINGS.items() for miss in misses.split()],
)
def test_near_misses_are_left_alone(pattern, miss, tmp_path):
    for speller, path, copy in spelt(tmp_path, pattern, miss):
        assert copy is None, path
        outputs(path, {"x": speller.values})  # It is a valid model.


def test_a_branch_is_rewritten_and_what_it_captures_stays(tmp_path):
    def swish(x, ending):
        return [
            node("Add", f"{x} three", "moved" + ending),
            node("Clip", f"moved{ending} zero six", "gate" + ending),
            node("Mul", f"{x} gate{ending}", "product" + ending),
            node("Div", f"product{ending} six", "swish" + ending),
        ]

    branches = {
        "then_branch": graph(swish("swish", "2"), {}, "swish2"),
        "else_branch": graph([node("Neg", "gate", "negative")], {}, "negative"),
    }
    constants = {"zero": np.float32(0), "three": np.float32(3), "six": np.float32(6)}
    nodes = [*swish("x", ""), node("If", "choice", "y", **branches)]
    path = save(tmp_path / "m.onnx", nodes, {"x": [9], "choice": (BOOL, [])}, "y", constants)
    (copy,) = rewritten("hard-swish", [path])
    assert (kinds(copy)["Clip"], kinds(copy)["HardSigmoid"]) == (1, 0)
    assert b"HardSigmoid" in copy.read_bytes()
    for choice in True, False:
        inputs = {"x": np.linspace(-4, 4, 9, dtype=np.float32), "choice": np.array(choice)}
        np.testing.assert_allclose(outputs(copy, inputs), outputs(path, inputs), atol=1e-6)
