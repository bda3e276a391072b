"""What a finding, a warning or an error suggests is followed here, and must work."""

import re
import shlex

import numpy as np
import onnx
import onnxruntime
import pytest
import tflite_models
from command import FIXTURES, QUICK, call, error, report, run, shapes, text
from models import FLOAT, node, profile_of, save, small, weights

BRIEF = ("--seconds", 0.1)


def findings(result):
    return {finding["code"]: finding for finding in result["findings"]}


def convolutions(folder):
    """A Sin between two convolutions runs outside their blocked layout, and off XNNPACK."""
    nodes = [node("Conv", "x w", "a"), node("Sin", "a", "b"), node("Conv", "b w", "y")]
    inputs = {"x": [1, 16, "height", 64]}
    return save(folder / "m.onnx", nodes, inputs, "y", {"w": weights(16, 16, 1, 1)})


def lite(folder):
    model = tflite_models.Model()
    last = model.undelegated(model.conv(model.input("x", [1, -1, 32, 8]), "a", 8), "y")
    return model.outputs(last).save(folder / "m.tflite")


@pytest.mark.parametrize(
    ("make", "flags", "code"),
    [
        (convolutions, ["--dim", "height=64", "--opt-level", "basic"], "optimisation_off"),
        (convolutions, ["--dim", "height=64", "--threads", 64], "too_many_threads"),
        (lite, ["--shape", "x=1x16x32x8", "--xnnpack", "off"], "optimisation_off"),
    ],
)
def test_each_command_of_a_finding_races_the_same_workload(make, flags, code, tmp_path):
    result = run(make(tmp_path), *flags)
    assert findings(result)[code]["command"]
    commands = (finding["command"] or "" for finding in result["findings"])
    for command in (one for one in commands if one.startswith("opmeter compare")):
        race = report(*shlex.split(command)[1:], *BRIEF)
        assert shapes(race["a"]) == shapes(race["b"]) == shapes(result)
        assert race["changes"]


def test_the_profiles_of_a_comparison_are_as_run_gives_them(tmp_path):
    model, flags = lite(tmp_path), ("--shape", "x=1x16x32x8", "--xnnpack", "off")
    text("compare", model, *flags, "--b-threads", 2, *BRIEF, "-o", tmp_path / "both.opm")
    ours, alone = report("show", tmp_path / "both.opm")[0], run(model, *flags)
    for view in (
        lambda result: findings(result)["optimisation_off"]["command"],
        lambda result: {op["name"]: op["flops"] for op in result["operators"]},
    ):
        assert view(ours) == view(alone)


def test_initializers_that_are_inputs_too(tmp_path):
    path = small(tmp_path / "m.onnx")
    model = onnx.load(path)
    model.graph.input.append(onnx.helper.make_tensor_value_info("w", FLOAT, [64, 64]))
    onnx.save(model, path)
    assert "`graph.input`" in findings(run(path))["initializers_as_inputs"]["next_step"]
    del model.graph.input[-1]
    onnx.save(model, path)
    assert "initializers_as_inputs" not in findings(run(path))


def test_optimize_is_not_advised_for_a_model_that_it_refuses(tmp_path):
    nodes = [node("MatMul", "x w", "y"), node("SequenceConstruct", "y", "list")]
    inputs, constants = {"x": [1, 64], "w": [64, 64]}, {"w": weights(64, 64)}
    plain = save(tmp_path / "plain.onnx", nodes[:1], inputs, "y", constants)
    assert "opmeter optimize" in findings(run(plain))["initializers_as_inputs"]["command"]

    listed = save(tmp_path / "listed.onnx", nodes, inputs, "y list", constants)
    assert findings(run(listed))["initializers_as_inputs"]["command"] is None

    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "plain.ort")
    onnxruntime.InferenceSession(plain, options)
    for finding in run(tmp_path / "plain.ort")["findings"]:
        assert "opmeter optimize" not in (finding["command"] or "")


def test_the_sizes_that_an_error_suggests_run(tmp_path):
    nodes = [node("Reshape", "x to", "y")]
    model = save(tmp_path / "m.onnx", nodes, {"x": [1, "length"]}, "y", {"to": np.array([8, 8])})
    (flags,) = re.findall(r"add (--.*), which runs", error("run", model))
    assert shapes(run(model, *shlex.split(flags))) == {"x": [1, 64]}


def test_the_guesses_that_are_printed_give_the_same_inputs(tmp_path):
    model = convolutions(tmp_path)
    guessed = run(model)
    given = run(model, *shlex.split(" ".join(guessed["source"]["guessed"])))
    assert (shapes(given), given["source"]["guessed"]) == (shapes(guessed), [])


def test_a_file_given_to_the_wrong_command_is_sent_to_the_right_one(model, tmp_path):
    profile = profile_of(model, {"x": weights(1, 64)}, tmp_path)
    for wrong, file, flags in (("show", model, QUICK), ("run", profile, ())):
        (right,) = re.findall(r"`opmeter (\w+)`", error(wrong, file))
        assert report(right, file, *flags)["operators"]


def test_the_exports_that_a_refusal_offers_work(tmp_path):
    averages = FIXTURES / "tensorrt" / "new.profile.json"
    refusal = error("export", averages, "--to", "perfetto", "-o", tmp_path / "out")
    offered = re.findall(r"\w+", refusal.partition("use --to ")[2].replace(" or ", " "))
    assert offered
    for form in offered:
        text("export", averages, "--to", form, "-o", tmp_path / form)
        assert (tmp_path / form).stat().st_size > 0


def test_an_edge_tpu_model_is_not_told_to_use_xnnpack(tmp_path):
    for kind, flags, is_offered in (
        ("edgetpu-custom-op", ["--xnnpack", "off"], False),
        ("Mine", [], False),
        ("Mine", ["--xnnpack", "off"], True),
    ):
        model = tflite_models.Model()
        model.outputs(model.op(kind, [model.input("x", [4])], "y")).save(tmp_path / "m.tflite")
        refusal = error("run", tmp_path / "m.tflite", *flags)
        assert ("--xnnpack on" in refusal) == is_offered
        assert ("Edge TPU" in refusal) == (kind != "Mine")


def test_two_inputs_of_one_name_are_refused(tmp_path):
    model = tflite_models.Model()
    model.outputs(model.add(model.input("x", [4]), model.input("other", [4]), "y"))
    model.graph.tensors[1].name = "x"
    assert 'the name "x"' in error("run", model.save(tmp_path / "m.tflite"))


def test_a_comparison_that_will_overrun_says_so_first(model):
    done = call("compare", model, "--b-threads", 1, "--seconds", 0.01)
    assert re.search(r"this will take about \d+ s rather than 0.01", done.stderr)
