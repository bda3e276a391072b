"""A guess must not choose the work in silence: values that decide shapes, loops and branches."""

import json

import numpy as np
import onnx
import pytest
from command import QUICK, codes, error, run, shapes, text
from models import BOOL, FLOAT, INT64, graph, node, save, weights
from onnx import helper, numpy_helper


def warning(result, code):
    return " ".join(one["message"] for one in result["warnings"] if one["code"] == code)


def calls(result, kind):
    return sum(op["calls"] for op in result["operators"] if op["type"] == kind)


def typed(body):
    for value in body.output:
        value.type.tensor_type.elem_type = BOOL if value.name == "again" else FLOAT
    return body


def test_a_trip_count_is_owned_up_to_and_can_be_set(tmp_path):
    step = [node("Identity", "go", "again"), node("Sin", "state", "next")]
    body = typed(graph(step, {"i": (INT64, []), "go": (BOOL, []), "state": [4]}, "again next"))
    loop = helper.make_node("Loop", ["steps", "", "x"], ["y"], "loop", body=body)
    model = save(tmp_path / "m.onnx", [loop], {"steps": (INT64, []), "x": [4]}, "y")
    guessed = run(model)
    assert guessed["source"]["guessed"] == ["--value steps=1"]
    assert "--value steps=1" in warning(guessed, "guessed_workload")
    assert "--value steps=1" in text("run", model, *QUICK)

    given = run(model, "--value", "steps=20")
    assert (calls(guessed, "Sin"), calls(given, "Sin")) == (1, 20)
    assert "guessed_workload" not in codes(given)
    assert "use --value steps=20" in error("run", model, "--input", "steps=20")
    assert "cannot hold 1.5" in error("run", model, "--value", "steps=1.5")
    assert "not 2" in error("run", model, "--value", "steps=1,2")


def test_a_size_that_is_a_value_follows_the_image(tmp_path):
    nodes = [
        node("Concat", "front size", "sizes", axis=0),
        helper.make_node("Resize", ["image", "", "", "sizes"], ["y"], "resize"),
    ]
    inputs = {"image": [1, 3, 24, 32], "size": (INT64, [2])}
    model = save(tmp_path / "m.onnx", nodes, inputs, "y", {"front": np.array([1, 3])})
    assert run(model)["source"]["guessed"] == ["--value size=24,32"]
    run(model, "--value", "size=5,7", "--save-outputs", tmp_path / "out.npz")
    assert np.load(tmp_path / "out.npz")["y"].shape == (1, 3, 5, 7)


@pytest.mark.parametrize("name", ["cache_position", "past_length", "state"])
def test_no_name_excuses_a_guess(name, tmp_path):
    nodes = [node("Slice", f"x zero {name}", "y")]
    model = save(tmp_path / "m.onnx", nodes, {"x": [64], name: (INT64, [1])}, "y", {"zero": [0]})
    assert run(model)["source"]["guessed"] == [f"--value {name}=0"]


def test_a_factor_inside_a_function_is_found_and_is_no_size(tmp_path):
    steps = [
        node("Constant", "", "front", value_floats=[1.0, 1.0]),
        node("Concat", "front by", "scales", axis=0),
        helper.make_node("Resize", ["picture", "", "scales"], ["out"]),
    ]
    opset = [helper.make_opsetid("", 17)]
    function = helper.make_function("test", "Zoom", ["picture", "by"], ["out"], steps, opset)
    nodes = [node("Zoom", "image zoom", "y", domain="test")]
    inputs = {"image": [1, 3, 24, 32], "zoom": [2]}
    model = save(tmp_path / "m.onnx", nodes, inputs, "y", functions=[function])
    assert run(model)["source"]["guessed"] == ["--value zoom=1,1"]


def test_a_merged_decoder_takes_the_branch_that_its_past_calls_for(tmp_path):
    branches = {
        "then_branch": typed(graph([node("Sin", "past_key_values", "cached")], {}, "cached")),
        "else_branch": typed(graph([node("Cos", "past_key_values", "fresh")], {}, "fresh")),
    }
    inputs = {"past_key_values": [1, 2, "past_sequence_length", 4], "use_cache_branch": (BOOL, [1])}
    model = save(
        tmp_path / "m.onnx", [node("If", "use_cache_branch", "y", **branches)], inputs, "y"
    )
    assert calls(run(model), "Cos") == 1
    result = run(model, "--dim", "past_sequence_length=8")
    assert calls(result, "Sin") == 1
    assert result["source"]["guessed"] == ["--value use_cache_branch=true"]


def test_a_name_that_both_branches_use_carries_no_influence_between_them(tmp_path):
    by_value = [node("Sin", "x", "t"), node("Identity", "t", "first")]
    by_shape = [node("Shape", "x", "t"), node("ConstantOfShape", "t", "second")]
    for one, other in ((by_value, by_shape), (by_shape, by_value)):
        branches = {
            role: typed(graph(nodes, {}, nodes[-1].output[0]))
            for role, nodes in (("then_branch", one), ("else_branch", other))
        }
        nodes = [node("If", "flag", "y", **branches)]
        model = save(tmp_path / "m.onnx", nodes, {"x": [32], "flag": (BOOL, [])}, "y")
        assert "guessed_workload" not in codes(run(model, "--value", "flag=true"))


def test_whispers_encoder_length_comes_from_its_config(tmp_path):
    inputs = {"encoder_hidden_states": [1, "encoder_sequence_length", 4]}
    model = save(tmp_path / "m.onnx", [node("Sin", "encoder_hidden_states", "y")], inputs, "y")
    for kind, length in (("whisper", 1500), ("bart", 128)):
        config = {"model_type": kind, "max_source_positions": 1500}
        (tmp_path / "config.json").write_text(json.dumps(config))
        assert run(model)["source"]["guessed"] == [f"--dim encoder_sequence_length={length}"]


def test_work_on_empty_tensors_is_warned_of(tmp_path):
    nodes = [
        node("Greater", "scores bar", "keep"),
        node("Compress", "boxes keep", "kept", axis=0),
        node("MatMul", "kept w", "y", "head"),
    ]
    constants = {"bar": np.float32(2), "w": weights(4, 4)}
    model = save(tmp_path / "m.onnx", nodes, {"scores": [30], "boxes": [30, 4]}, "y", constants)
    assert "MatMul head ran on empty tensors" in warning(run(model), "empty_tensors")
    assert "empty_tensors" not in codes(run(model, "--value", "scores=3"))


@pytest.mark.parametrize("step", ["Add", "Mul"])
def test_generated_ids_stay_in_range(step, tmp_path):
    nodes = [node(step, "ids by", "rows"), node("Gather", "table rows", "y")]
    constants = {"by": np.array(40), "table": weights(50, 4)}
    result = run(save(tmp_path / "m.onnx", nodes, {"ids": (INT64, [1, 64])}, "y", constants))
    values = result["source"]["inputs"][0]["values"]
    assert values == {"Add": "random integers below 10", "Mul": "all 0"}[step]
    assert ("guessed_workload" in codes(result)) == (step == "Mul")


def with_input(path, nodes, value):
    model = onnx.load(save(path, nodes, {}, "y"))
    model.graph.input.append(value)
    model.opset_import[0].version, model.ir_version = 21, 10
    onnx.save(model, path)
    return path


def test_an_optional_input_is_left_out_unless_it_is_given(tmp_path):
    optional = helper.make_optional_type_proto(helper.make_tensor_type_proto(FLOAT, [2]))
    nodes = [node("OptionalHasElement", "extra", "y")]
    model = with_input(tmp_path / "m.onnx", nodes, helper.make_value_info("extra", optional))
    out = tmp_path / "out.npz"
    assert "input_left_out" in codes(run(model, "--save-outputs", out))
    assert not np.load(out)["y"]
    np.save(tmp_path / "extra.npy", np.ones(2, np.float32))
    run(model, "--input", f"extra={tmp_path}/extra.npy", "--save-outputs", out)
    assert np.load(out)["y"]


@pytest.mark.parametrize(("kind", "name"), [("FLOAT8E4M3FN", "float8"), ("INT4", "int4")])
def test_a_rare_type_is_refused_by_name(kind, name, tmp_path):
    value = helper.make_tensor_value_info("x", getattr(onnx.TensorProto, kind), [4])
    nodes = [
        node("Constant", "", "scale", value_float=1.0),
        node("DequantizeLinear", "x scale", "y"),
    ]
    assert f"input x is {name}" in error("run", with_input(tmp_path / "m.onnx", nodes, value))


def test_the_test_data_of_onnx_is_input(tmp_path):
    model = save(tmp_path / "m.onnx", [node("Add", "a b", "y")], {"a": ["n"], "b": ["n"]}, "y")
    for number in (0, 1):
        folder = tmp_path / "data" / f"test_data_set_{number}"
        folder.mkdir(parents=True)
        for place, name in enumerate(["input_0", "input_1", "output_0"]):
            values = np.full(3 + number, place + 1, np.float32)
            onnx.save_tensor(numpy_helper.from_array(values), folder / f"{name}.pb")
    run(model, "--input", folder, "--save-outputs", tmp_path / "out.npz")
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [3] * 4
    assert shapes(run(model, "--inputs", folder)) == {"a": [4], "b": [4]}
    assert shapes(run(model, "--input", f"b={folder}/input_0.pb")) == {"a": [4], "b": [4]}
    assert "2 samples" in run(model, "--inputs", tmp_path / "data")["source"]["workload"]


def test_an_error_leads_with_its_cause_and_repeats_no_size_that_failed(tmp_path):
    names = [f"in{number}" for number in range(60)]
    nodes = [node("Sum", " ".join(names), "all"), node("Reshape", "all odd", "y")]
    inputs = {name: [f"size_of_{name}"] for name in names}
    line = error("run", save(tmp_path / "m.onnx", nodes, inputs, "y", {"odd": np.array([7, 11])}))
    assert line.index("Reshape") < line.index("--dim size_of_in0=N")
    assert "=1" not in line.partition("; give")[2]
    assert len(line) < 900


def test_a_numbered_node_shows_its_module(tmp_path):
    product = node("MatMul", "x w", "y", "node_MatMul_253")
    scopes = "['', 'layers', 'layers.0.fc', 'linear_3']"
    product.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
    model = save(tmp_path / "m.onnx", [product], {"x": [1, 8]}, "y", {"w": weights(8, 8)})
    (op,) = run(model)["operators"]
    assert (op["label"], op["source_nodes"]) == ("/layers/0/fc/MatMul_253", ["node_MatMul_253"])
    assert op["label"] in text("run", model, *QUICK)


def test_an_unnamed_node_is_not_taken_for_the_namesake_of_its_made_up_name(tmp_path):
    nodes = [node("MatMul", "x w", "first", "MatMul_1"), node("MatMul", "first big", "y", "")]
    constants = {"w": weights(8, 8), "big": weights(8, 4096)}
    result = run(save(tmp_path / "m.onnx", nodes, {"x": [64, 8]}, "y", constants))
    by_work = sorted(result["operators"], key=lambda op: op["flops"])
    assert [op["source_nodes"] for op in by_work] == [["MatMul_1"], ["y"]]
