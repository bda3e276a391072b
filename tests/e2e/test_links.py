"""Links on models built so that the right answer is known."""

import numpy as np
import onnx
import pytest
from command import FIXTURES, codes, links, report, run
from models import BOOL, graph, node, profile_of, real, real_inputs, save, weights
from onnx import helper
from onnxruntime import quantization


def parallel_convolutions(path, name=None):
    """Two branches of one type and shape, whose tensors lose their names in a blocked layout."""
    nodes = [
        node("Conv", "x w0", "stem", name),
        node("Conv", "stem w1", "left", name),
        node("Relu", "left", "left_relu", name),
        node("Conv", "stem w2", "right", name),
        node("Tanh", "right", "right_tanh", name),
        node("Concat", "left_relu right_tanh", "both", name, axis=1),
        node("Conv", "both w3", "y", name),
    ]
    constants = {f"w{i}": weights(32, 32, 1, 1) + i for i in range(3)} | {
        "w3": weights(32, 64, 1, 1)
    }
    return save(path, nodes, {"x": [1, 32, 8, 8]}, "y", constants)


@pytest.mark.parametrize(("name", "case"), [(None, str.upper), ("", str.lower)])
def test_parallel_branches_keep_their_own_nodes(tmp_path, name, case):
    model = parallel_convolutions(tmp_path / "m.onnx", name)
    regions = [["both"], ["left", "left_relu"], ["right", "right_tanh"], ["stem"], ["y"]]
    expected = [[case(name) for name in region] for region in regions]
    assert links(run(model)) == expected
    profile = profile_of(model, {"x": weights(1, 32, 8, 8)}, tmp_path)
    assert [r for r in links(report("show", profile, "--model", model)) if r not in expected] == []


def test_a_gemm_between_inserted_reshapes(tmp_path):
    nodes = [
        node("MatMul", "x w", "product"),
        node("Add", "product b", "sum"),
        node("Sin", "sum", "y"),
    ]
    constants = {"w": weights(16, 32), "b": weights(32)}
    result = run(save(tmp_path / "m.onnx", nodes, {"x": [2, 4, 16]}, "y", constants))
    assert sorted(
        (op["type"], op["inserted"], op["source_nodes"]) for op in result["operators"]
    ) == [
        ("Gemm", False, ["PRODUCT", "SUM"]),
        ("Reshape", True, []),
        ("Reshape", True, []),
        ("Sin", False, ["Y"]),
    ]


def test_a_shared_result_is_not_counted_in_its_twins_user(tmp_path):
    nodes = [
        node("MatMul", "x w", "first"),
        node("MatMul", "x w", "twin"),
        node("Sin", "first", "y"),
        node("Cos", "twin", "z"),
    ]
    found = links(run(save(tmp_path / "m.onnx", nodes, {"x": [4, 4]}, "y z", {"w": weights(4, 4)})))
    assert found in ([["FIRST"], ["Y"], ["Z"]], [["TWIN"], ["Y"], ["Z"]])


def test_a_function_owns_the_operators_that_it_expands_to(tmp_path):
    body = [node("Sin", "a", "s"), node("Cos", "s", "c"), node("Erf", "c", "b")]
    function = helper.make_function(
        "test", "Wave", ["a"], ["b"], body, [helper.make_opsetid("", 17)]
    )
    nodes = [node("Wave", "x", "call", domain="test"), node("Sin", "call", "y")]
    model = save(tmp_path / "m.onnx", nodes, {"x": [4]}, "y", functions=[function])
    assert links(run(model)) == [["CALL"], ["CALL"], ["CALL"], ["Y"]]


@pytest.mark.parametrize(("condition", "taken"), [(True, "then"), (False, "else")])
def test_only_the_taken_branch_is_linked(tmp_path, condition, taken):
    # Both start with an unnamed Sin, which the profile calls Sin_0.
    branches = {
        "then_branch": graph(
            [node("Sin", "x", "then_a", ""), node("Cos", "then_a", "then_b", "")], {}, "then_b"
        ),
        "else_branch": graph(
            [node("Sin", "x", "else_a", ""), node("Erf", "else_a", "else_b", "")], {}, "else_b"
        ),
    }
    model = save(
        tmp_path / "m.onnx", [node("If", "c", "y", **branches)], {"x": [4], "c": (BOOL, [])}, "y"
    )
    np.save(tmp_path / "c.npy", condition)
    assert links(run(model, "--input", f"c={tmp_path}/c.npy")) == [
        ["Y"],
        [f"{taken}_a"],
        [f"{taken}_b"],
    ]


def test_branches_that_look_alike_are_called_ambiguous():
    folder = FIXTURES / "onnxruntime"
    profile = folder / "controlflow_loop_if_unnamed_1.26.json.gz"
    for result in (
        run(folder / "loop.onnx"),
        report("show", profile, "--model", folder / "loop.onnx"),
    ):
        products = [op for op in result["operators"] if op["type"] == "MatMul"]
        assert sorted((op["link"], sorted(op["source_nodes"])) for op in products) == [
            ("ambiguous", ["e", "t"]),
            ("linked", ["a"]),
        ]
        assert "ambiguous_links" in codes(result)
        assert result["linked_share"] < 1


class Samples(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.remaining = [inputs]

    def get_next(self):
        return self.remaining.pop() if self.remaining else None


@pytest.mark.parametrize(
    "activations", [quantization.QuantType.QInt8, quantization.QuantType.QUInt8]
)
@pytest.mark.parametrize("name", ["magika", "ppocr_det"])
def test_a_statically_quantised_model(name, activations, tmp_path):
    model, inputs = tmp_path / "qdq.onnx", real_inputs(name)
    quantization.quantize_static(real(name), model, Samples(inputs), activation_type=activations)
    np.savez(tmp_path / "inputs.npz", **inputs)
    result = run(model, "--input", tmp_path / "inputs.npz")
    assert result["linked_share"] == 1
    kinds = {n.name: n.op_type for n in onnx.load(model).graph.node}
    owners = [
        (op["type"], name)
        for op in result["operators"]
        for name in op["source_nodes"]
        if kinds[name] == "Conv"
    ]
    assert sorted(name for _, name in owners) == sorted(n for n in kinds if kinds[n] == "Conv")
    assert all("Conv" in kind for kind, _ in owners)


HALF = onnx.TensorProto.FLOAT16


def test_unnamed_float16_branches_that_the_cpu_runs_in_float32(tmp_path):
    nodes = [
        node("MatMul", "x w1", "a", ""),
        node("MatMul", "x w2", "b", ""),
        node("Sigmoid", "a", "s", ""),
        node("Mul", "a s", "gate", ""),
        node("Mul", "gate b", "m", ""),
        node("MatMul", "m w1", "y", ""),
    ]
    constants = {f"w{i}": (weights(8, 8) + i).astype(np.float16) for i in (1, 2)}
    result = run(save(tmp_path / "m.onnx", nodes, {"x": (HALF, [4, 8])}, "y", constants))
    products = [op["source_nodes"] for op in result["operators"] if op["type"] == "MatMul"]
    assert sorted(products) == [["a"], ["b"], ["y"]]
    assert result["linked_share"] == 1


def test_an_expansion_keeps_its_own_convolutions_and_transposes(tmp_path):
    body = [
        node("Transpose", "a", "t", perm=[0, 1, 3, 2]),
        node("Conv", "t k", "c"),
        node("Relu", "c", "b"),
    ]
    function = helper.make_function(
        "test", "Block", ["a", "k"], ["b"], body, [helper.make_opsetid("", 17)]
    )
    nodes = [
        node("Block", "x w", "first", domain="test"),
        node("Block", "first w", "second", domain="test"),
        node("Conv", "second w", "y"),
    ]
    model = save(
        tmp_path / "m.onnx",
        nodes,
        {"x": [1, 32, 8, 8]},
        "y",
        {"w": weights(32, 32, 1, 1)},
        [function],
    )
    ops = run(model)["operators"]
    assert sorted(op["source_nodes"] for op in ops if "Conv" in op["type"]) == [
        ["FIRST"],
        ["SECOND"],
        ["Y"],
    ]
    assert not any(op["inserted"] for op in ops if op["type"] == "Transpose")


def test_an_activation_between_cancelled_transposes(tmp_path):
    nodes = [
        node("Conv", "x w", "first"),
        node("Transpose", "first", "last", perm=[0, 2, 3, 1]),
        node("Relu", "last", "relu"),
        node("Transpose", "relu", "back", perm=[0, 3, 1, 2]),
        node("Conv", "back w", "y"),
    ]
    found = links(
        run(
            save(
                tmp_path / "m.onnx", nodes, {"x": [1, 32, 8, 8]}, "y", {"w": weights(32, 32, 1, 1)}
            )
        )
    )
    assert {"FIRST", "RELU"} <= set(found[0])


def test_a_gemm_does_not_take_the_residual_after_its_bias(tmp_path):
    nodes = [
        node("MatMul", "x w", "product"),
        node("Add", "product b", "biased"),
        node("Add", "biased x", "residual"),
        node("LayerNormalization", "residual b b", "y"),
    ]
    model = save(
        tmp_path / "m.onnx", nodes, {"x": [1, 4, 16]}, "y", {"w": weights(16, 16), "b": weights(16)}
    )
    profile = profile_of(model, {"x": weights(1, 4, 16)}, tmp_path)
    for result in (run(model), report("show", profile, "--model", model)):
        assert ["BIASED", "PRODUCT"] in links(result)


def test_a_longer_model_with_unnamed_nodes_is_noticed(tmp_path):
    def chain(length):
        nodes = [node("MatMul", f"t{i} t{i}", f"t{i + 1}", "") for i in range(length)]
        return save(tmp_path / f"{length}.onnx", nodes, {"t0": [2, 2]}, f"t{length}")

    profile = profile_of(chain(2), {"t0": weights(2, 2)}, tmp_path)
    assert codes(report("show", profile, "--model", chain(2))) == set()
    assert codes(report("show", profile, "--model", chain(6))) == {"nodes_not_found"}
