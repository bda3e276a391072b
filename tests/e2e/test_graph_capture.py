"""A replay ignores the tensors that it is given, so opmeter must copy to and from its buffers."""

import numpy as np
import pytest
from command import QUICK, call, codes, error, report, run, run_on, self_time, text
from decoders import as_genai
from models import INT64, node, save, weights

pytestmark = pytest.mark.usefixtures("software_gpu")
WEBGPU = ("--backend", "webgpu")
CAPTURE = "enableGraphCapture=1"
CAPTURED = (*WEBGPU, "--backend-option", CAPTURE)


@pytest.fixture
def net(tmp_path):
    nodes = [node("MatMul", "x w", "product"), node("Tanh", "product", "y")]
    return save(tmp_path / "net.onnx", nodes, {"x": ["batch", 64]}, "y", {"w": weights(64, 64) / 8})


def against_capture(model, samples, folder):
    (folder / "samples").mkdir()
    for number, sample in enumerate(samples):
        np.savez(folder / "samples" / f"{number}.npz", **sample)
    flags = ("--inputs", folder / "samples", "--b-backend-option", CAPTURE, "--seconds", 0.1)
    return report("compare", model, *WEBGPU, *flags)


def test_each_sample_is_replayed_with_its_own_values_and_shape(net, tmp_path):
    random = np.random.default_rng(0)
    samples = [{"x": random.random((batch, 64), np.float32)} for batch in (1, 8, 1)]
    result = against_capture(net, samples, tmp_path)
    (output,) = result["outputs"]["shared"]
    assert (output["name"], output["largest_error"], result["outputs"]["samples"]) == ("y", 0, 3)
    # The replay's time is not shared out among operators that it never calls.
    assert {group["b_ns"] for group in result["groups"]} == {0}
    assert result["unattributed"]["b_ns"] == result["whole"]["b_ns"]


def test_an_input_that_the_host_reads_gets_a_graph_for_each_value(tmp_path):
    nodes = [node("Reshape", "x shape", "rows"), node("Softmax", "rows", "y")]
    model = save(tmp_path / "m.onnx", nodes, {"x": [64], "shape": (INT64, [2])}, "y")
    samples = [{"x": weights(64), "shape": np.array(shape)} for shape in ([2, 32], [16, 4])]
    (output,) = against_capture(model, samples, tmp_path)["outputs"]["shared"]
    assert output["largest_error"] == 0


def test_saved_outputs_are_the_models(net, tmp_path):
    x = weights(3, 64)
    _, outputs = run_on(net, {"x": x}, tmp_path, *CAPTURED)
    np.testing.assert_allclose(outputs["y"], np.tanh(x @ weights(64, 64) / 8), atol=1e-3)


def test_operators_are_of_runs_without_capture(net, tmp_path):
    result = run(net, *CAPTURED, "-o", tmp_path / "saved.opm")
    assert "graph_capture" in codes(result)
    assert "speed_changed" not in codes(result)
    assert self_time(result, "MatMul") > 0
    shown = " ".join(text("show", tmp_path / "saved.opm").split())
    assert ", without graph capture" in shown
    assert "latency includes the copies to and from the host" in shown


def test_what_cannot_be_replayed_rightly_is_refused(net, tmp_path):
    flags = ("--backend", "tensorrt", "--backend-option", "trt_cuda_graph_enable=1")
    assert "not on tensorrt" in error("run", net, *flags)
    (tmp_path / "decoder").mkdir()
    as_genai(tmp_path / "decoder")
    assert "shapes change at each step" in error("run", tmp_path / "decoder", *CAPTURED)
    done = call("compare", net, *WEBGPU, "--b-backend-option", CAPTURE, "--callers", 2)
    assert (done.returncode, "run by concurrent callers" in done.stderr) == (2, True)


def test_a_sweep_gives_each_warning_once(net):
    done = call("run", net, *QUICK, *CAPTURED, "--dim", "batch=1,2")
    assert (done.returncode, done.stderr.count("a captured graph")) == (0, 1)
