"""`opmeter optimize`. Each gain that a test relies on is several times larger than any noise."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from command import BUILD, CACHE, call, codes, command_line, error, execute, report, run
from decoders import TEXT, as_optimum
from models import node, save, weights
from onnxruntime.quantization import quantize_dynamic
from quantising import BAD, lookup, samples, stack

# With these fixed, there is no setting to race.
BRIEF = "--seconds", 1, "--threads", 1, "--opt-level", "all"


def steps(result):
    return {step["name"]: step for step in result["steps"]}


def outputs(path, inputs):
    return ort.InferenceSession(path).run(None, inputs)[0]


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "fast.onnx"


@pytest.mark.sanitized
def test_it_writes_a_faster_model_with_the_same_interface(tmp_path, out):
    path = lookup(tmp_path / "m.onnx")
    model = onnx.load(path)
    model.doc_string, model.model_version = "about", 7
    onnx.helper.set_model_props(model, {"labels": "a,b"})
    onnx.save(model, path, save_as_external_data=True, location="m.weights")
    before = {file: file.read_bytes() for file in tmp_path.glob("m.*")}

    result = report("optimise", path, "-o", out, *BRIEF)
    assert (result["written"], result["verdict"], result["lossy"]) == (str(out), "faster", False)
    assert result["ratio"]["low"] <= result["ratio"]["estimate"] <= result["ratio"]["high"] < 1
    assert steps(result)["one-hot products"]["kept"]
    assert (result["outputs"]["equal"], codes(result)) == (True, set())
    assert {file: file.read_bytes() for file in tmp_path.glob("m.*")} == before
    assert sorted(file.name for file in out.parent.iterdir()) == ["fast.onnx", "fast.onnx.data"]

    made, model = onnx.load(out), onnx.load(path)
    ids = {"ids": np.array([[0, 1999, -1], [2000, -2001, 5]])}
    np.testing.assert_array_equal(outputs(out, ids), outputs(path, ids))
    for one in made, model:
        for field in "node", "initializer", "value_info":
            one.graph.ClearField(field)
    assert made == model


def test_the_outputs_are_said_to_be_checked_on_the_samples_that_were_given(tmp_path, out):
    (folder := tmp_path / "samples").mkdir()
    for number in range(3):
        np.savez(folder / f"{number}.npz", ids=np.arange(64)[None] + number)
    result = report("optimize", lookup(tmp_path / "m.onnx"), "-o", out, "--inputs", folder, *BRIEF)
    # Other sizes than the samples' are checked too, on generated values.
    assert result["outputs"]["summary"].endswith("on 3 real samples and on generated inputs")


def test_the_finding_s_command_works(tmp_path):
    result = run(lookup(tmp_path / "m.onnx"), "--dim", "length=64", "--threads", 1)
    if "disturbed_profile" in codes(result):
        pytest.skip("no finding is drawn from a disturbed profile")
    (finding,) = (one for one in result["findings"] if one["code"] == "rewritable")
    assert "one-hot products" in finding["message"]
    done = call(*shlex.split(finding["command"])[1:], "--seconds", 1, cwd=tmp_path)
    assert "wrote m_fast.onnx" in done.stdout, done.stderr
    assert "opt-level basic" in done.stdout
    after = run(tmp_path / "m_fast.onnx", "--dim", "length=64")
    assert "rewritable" not in {one["code"] for one in after["findings"]}


def test_float_weights_are_a_finding_and_quantised_ones_are_not(tmp_path):
    path, folder = stack(tmp_path / "m.onnx"), samples(tmp_path / "samples", 1, rows=256)

    def finding(model, *flags):
        result = run(model, "--threads", 1, *flags)
        if "disturbed_profile" in codes(result):
            pytest.skip("no finding is drawn from a disturbed profile")
        return next((one for one in result["findings"] if one["code"] == "float_weights"), None)

    assert "--inputs DIR --max-error" in finding(path, "--dim", "rows=256")["next_step"]
    assert finding(path, "--inputs", folder)["command"].endswith("--max-error 0.01")
    quantize_dynamic(path, tmp_path / "int8.onnx")
    assert finding(tmp_path / "int8.onnx", "--inputs", folder) is None


def test_where_nothing_wins_it_writes_nothing(model, out):
    result = report("optimize", model, "-o", out, *BRIEF)
    assert (result["written"], result["ratio"], result["verdict"]) == (None, None, "same")
    assert list(out.parent.iterdir()) == []


def test_sizes_are_fixed_only_when_asked(tmp_path, out):
    """With a fixed size, the whole product is a constant."""
    nodes = [
        node("Shape", "x", "size"),
        node("ConstantOfShape", "size", "zeros"),
        node("Cos", "zeros", "ones"),
        node("MatMul", "ones w", "product"),
        node("Add", "x product", "y"),
    ]
    path = save(
        tmp_path / "m.onnx", nodes, {"x": ["rows", 1024]}, "y", {"w": weights(1024, 1024) / 32}
    )
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load(path)), path)
    flags = "-o", out, "--dim", "rows=32", *BRIEF
    assert "fixed sizes" not in steps(report("optimize", path, *flags))
    assert steps(report("optimize", path, *flags, "--fix-sizes"))["fixed sizes"]["kept"]
    assert onnx.load(out).graph.input[0].type.tensor_type.shape.dim[0].dim_value == 32


def test_weights_become_constants_and_an_input_with_a_default_stays(tmp_path, out):
    nodes = [
        node("Gemm", "w w", "square"),
        node("MatMul", "x square", "product"),
        node("Mul", "product gain", "scaled"),
        node("Add", "scaled one", "y"),
    ]
    constants = {"w": weights(256, 256) / 16, "gain": np.float32(2), "one": np.float32(1)}
    inputs = {"x": [1, 256], "w": [256, 256], "gain": []}
    path = save(tmp_path / "m.onnx", nodes, inputs, "y", constants)
    onnx.save(onnx.shape_inference.infer_shapes(onnx.load(path)), path)
    result = report("optimize", path, "-o", out, *BRIEF)
    assert (result["removed_inputs"], steps(result)["simplify"]["problem"]) == (["w"], None)
    for feeds in {"x": weights(1, 256)}, {"x": weights(1, 256), "gain": np.array(5, np.float32)}:
        np.testing.assert_allclose(outputs(out, feeds), outputs(path, feeds), atol=1e-4)


def test_a_tool_that_hangs_is_given_up(model, tmp_path, out):
    (tmp_path / "onnxslim.py").write_text("import time\ntime.sleep(1000)\n")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    result = report("optimize", model, "-o", out, *BRIEF, "--timeout", 3, env=environment)
    assert "--timeout" in steps(result)["simplify"]["problem"]


def test_a_tool_that_is_right_at_only_one_size_is_refused(tmp_path, out):
    """This simplifier is a double. It drops a mean, which does nothing to a single row."""
    (tmp_path / "onnxslim.py").write_text(
        "def slim(model):\n"
        "    model.graph.node[0].op_type = 'Identity'\n"
        "    del model.graph.node[0].attribute[:]\n"
        "    return model\n"
    )
    nodes = [node("ReduceMean", "x", "mean", axes=[0]), node("Add", "x mean", "y")]
    path = save(tmp_path / "m.onnx", nodes, {"x": ["batch", 8]}, "y")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    result = report("optimize", path, "-o", out, *BRIEF, env=environment)
    assert "x=2x8" in steps(result)["simplify"]["problem"]
    assert result["written"] is None


def test_without_the_tools_it_says_what_to_install(tmp_path, out):
    environment = os.environ | {"OPMETER_PYTHON": "/bin/false"}
    path = lookup(tmp_path / "m.onnx")
    done = call("optimize", path, "-o", out, *BRIEF, env=environment)
    assert (out.exists(), "pip install 'opmeter[optimize]'" in done.stderr) == (True, True)
    lossy = "optimize", path, "-o", out, "--max-error", 0.1
    assert "opmeter[optimize]" in error(*lossy, env=environment)


def test_ctrl_c_keeps_the_model_that_is_confirmed(tmp_path, out):
    words = command_line(
        "optimize", lookup(tmp_path / "m.onnx"), "-o", out, "--json", "--seconds", 15
    )
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(words, stdout=subprocess.PIPE, preexec_fn=restore) as process:
        while not out.exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    assert (process.returncode, result["written"]) == (-signal.SIGINT, str(out))
    assert "interrupted" in codes(result)
    assert list(out.parent.iterdir()) == [out]
    assert outputs(out, {"ids": np.array([[1]])}).shape == (1, 1, 128)


def test_the_layer_that_quantises_badly_is_left_in_float(tmp_path, out):
    path, folder = stack(tmp_path / "m.onnx"), samples(tmp_path / "samples", 80)
    result = report("optimize", path, "-o", out, "--inputs", folder, "--max-error", 0.02, *BRIEF)
    tried = [step for step in result["steps"] if step["lossy"]]
    assert all(
        step["on_trial_samples"]["error"] > 0.02 for step in tried if not step["left_in_float"]
    )
    assert any(
        step["left_in_float"] == [BAD] and step["on_trial_samples"]["error"] < 0.02
        for step in tried
    )
    # Whether int8 wins depends on the processor.
    if not result["lossy"]:
        pytest.skip("int8 was not shown to be faster here")
    (kept,) = (step for step in tried if step["kept"])
    assert BAD in kept["left_in_float"]
    assert kept["on_trial_samples"]["samples"] + result["outputs"]["samples"] == 80
    types = {one.name: one.data_type for one in onnx.load(out).graph.initializer}
    assert (types["w2"], "w0" in types) == (onnx.TensorProto.FLOAT, False)
    fresh = {"x": np.random.default_rng(1000).standard_normal((1, 7, 512), np.float32)}
    a, b = (outputs(one, fresh).ravel() for one in (path, out))
    assert 1 - a @ b / np.linalg.norm(a) / np.linalg.norm(b) < 0.02


def test_a_step_that_may_fail_the_judging_has_a_more_accurate_fallback(tmp_path, out):
    path, folder = stack(tmp_path / "m.onnx", is_bad=False), samples(tmp_path / "samples", 80)
    command = "optimize", path, "-o", out, "--inputs", folder, *BRIEF, "--max-error"
    refused = " ".join(call(*command, 1e-9).stdout.split())
    assert "no allowed step was shown to be both faster and accurate enough" in refused
    least = float(re.search(r"dynamic int8, per channel \d.*? error (\S+) on", refused)[1])
    tried = report(*command, 2 * least)["steps"]
    fallbacks = [one for one in tried if one["name"].startswith("dynamic") and one["left_in_float"]]
    assert min(one["on_trial_samples"]["error"] for one in fallbacks) < least


def test_it_says_when_the_new_model_is_not_quantised_and_steps_were_left(tmp_path, out):
    path, folder = lookup(tmp_path / "m.onnx"), tmp_path / "samples"
    folder.mkdir()
    np.save(folder / "0.npy", np.ones((1, 128), np.int64))
    done = call("optimize", path, "-o", out, "--inputs", folder, "--max-error", 0.1, *BRIEF)
    assert out.exists()
    assert "the new model is not quantised" in done.stdout

    real = "--inputs", samples(tmp_path / "real", 70, rows=8), "--max-error", 1e-9
    hurried = report("optimize", stack(tmp_path / "stack.onnx"), "-o", out, *real, *BRIEF)
    assert "steps_untried" in codes(hurried)


def test_a_convolution_that_is_left_in_float_runs_in_float(tmp_path):
    nodes = [node("Conv", f"t{number} w", f"t{number + 1}") for number in range(3)]
    path = save(tmp_path / "m.onnx", nodes, {"t0": [1, 8, 4, 4]}, "t3", {"w": weights(8, 8, 1, 1)})
    (tmp_path / "samples").mkdir()
    np.savez(tmp_path / "samples" / "0.npz", t0=weights(1, 8, 4, 4))
    request = {"tool": "static", "calibration": "MinMax", "left_in_float": ["T2"]}
    request |= dict.fromkeys(["per_channel", "reduce_range", "signed", "only_products"], False)
    (tmp_path / "request.json").write_text(json.dumps(request))
    script, made = BUILD / "share" / "opmeter" / "onnx_tools.py", tmp_path / "made.onnx"
    assert execute(sys.executable, script, tmp_path / "request.json", path, made).stdout == "ok"
    kinds = [op["type"] for op in run(made)["operators"]]
    assert (kinds.count("QLinearConv"), kinds.count("Conv")) == (2, 1)


def test_agreement_on_one_class_alone_shows_nothing(tmp_path, out):
    constants = {"w": weights(512, 3), "bias": np.float32([1000, 0, 0])}
    nodes = [node("MatMul", "x w", "product"), node("Add", "product bias", "logits")]
    path = save(tmp_path / "m.onnx", nodes, {"x": [1, 1, 512]}, "logits", constants)
    real = "--inputs", samples(tmp_path / "samples", 30, rows=1), "--min-agreement", "80%"
    assert "one_class" in codes(report("optimize", path, "-o", out, *real, *BRIEF))


def test_a_decoder_is_judged_on_text_and_its_4_bits_need_the_flag(tmp_path, out):
    folder, words = as_optimum(tmp_path / "decoder"), tmp_path / "words.txt"
    words.write_text("".join(np.random.default_rng(0).choice(list(TEXT), 300)), encoding="utf-8")
    command = "optimize", folder, "-o", out, "--min-agreement", "50%", "--context", 8, *BRIEF
    assert "--text FILE" in error(*command)
    result = report(*command, "--text", words)
    (step,) = (one for one in result["steps"] if one["name"].startswith("4-bit"))
    assert (step["needs"], step["kept"], step["problem"]) == ("--allow-runtime-ops", False, None)
    assert [phase["name"] for phase in step["phases"]] == ["prefill", "decode"]
    assert 0.3 < step["on_trial_samples"]["top1_agreement"] < 1
    assert not out.exists() or b"MatMulNBits" not in out.read_bytes()
    words.write_text(TEXT * 50, encoding="utf-8")
    assert "too_few_samples" in codes(report(*command, "--text", words))


def test_too_few_samples_are_counted_and_copies_count_once(tmp_path, out):
    path, folder = stack(tmp_path / "m.onnx"), samples(tmp_path / "samples", 30, rows=1)
    for copy in range(100):
        (folder / f"copy{copy}.npy").write_bytes((folder / "0.npy").read_bytes())
    result = report("optimize", path, "-o", out, "--inputs", folder, "--max-error", 0.1, *BRIEF)
    (warning,) = (one for one in result["warnings"] if one["code"] == "too_few_samples")
    assert "at least 67 different samples, and there are 30" in warning["message"]
    assert not any(step["lossy"] for step in result["steps"])
    done = call("optimize", path, "-o", out, "--inputs", folder, "--max-error", 0.1, *BRIEF)
    assert "skipped " + warning["message"] in " ".join(done.stdout.split())
    assert "no step applies" not in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "only exact steps" not in done.stderr
    for copy in folder.glob("copy*"):
        copy.unlink()
    done = call("optimize", path, "-o", out, "--inputs", folder, "--max-error", 0.1, *BRIEF)
    assert done.stderr.startswith("note: only exact steps will be tried: this accuracy budget")


@pytest.mark.sanitized
def test_what_cannot_be_judged_or_would_be_lost_is_refused(tmp_path, out):
    path = stack(tmp_path / "m.onnx", save_as_external_data=True, location="fast.onnx.data")
    real = "--inputs", samples(tmp_path / "samples", 2)
    (tmp_path / "link.onnx").symlink_to(path)
    for name in "m.onnx", "link.onnx", "fast.onnx":
        assert "would overwrite" in error("optimize", path, "-o", tmp_path / name)
    assert "cannot write there" in error("optimize", path, "-o", tmp_path / "none" / "o.onnx")
    command = "optimize", path, "-o", out
    assert "only on real inputs" in error(*command, "--max-error", 0.1)
    assert "use --max-error" in error(*command, *real, "--min-agreement", "99%")
    assert "under 100%" in error(*command, *real, "--min-agreement", "100%")
    assert "such as 0.01" in error(*command, *real, "--max-error", "nan")
    assert "--dim and --shape" in error(*command, "--fix-sizes")
    other = CACHE / "models" / "hand_landmark_lite.tflite"
    assert "opmeter tune" in error("optimize", other, "-o", out)
    noisy = save(tmp_path / "noisy.onnx", [node("RandomNormalLike", "x", "y")], {"x": [8]}, "y")
    assert "two runs of the model give different outputs" in error("optimize", noisy, "-o", out)
    nodes = [node("IsNaN", "x", "never"), node("Compress", "x never", "y")]
    assert "output y is empty" in error("optimize", save(noisy, nodes, {"x": [8]}, "y"), "-o", out)
    listed = save(noisy, [node("SequenceConstruct", "x", "y")], {"x": [8]}, "y")
    assert "tensors as its outputs" in error("optimize", listed, "-o", out)
    assert list(out.parent.iterdir()) == []
