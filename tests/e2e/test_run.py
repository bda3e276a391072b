"""`opmeter run` and its flags, on small models."""

import json
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from command import (
    CUSTOM_OPS,
    OLDEST_RUNTIME,
    QUICK,
    assert_equal_arrays,
    call,
    codes,
    error,
    links,
    report,
    run,
    run_on,
    shapes,
)
from models import INT64, node, real, real_inputs, save, weights


@pytest.mark.sanitized
def test_the_report_has_every_figure(model):
    result = report("run", model, "--runs", 200, "--warmup", 5)
    assert result["schema"] == 1
    assert result["source"]["format"] == "onnxruntime"
    assert result["source"]["guessed"] == ["--dim batch=1"]
    assert result["runs"] == {"total": 205, "used": 200, "failed": 0}
    latency = result["latency_ns"]
    assert 0 < latency["median"] <= latency["p90"] <= latency["p99"] <= latency["max"]
    assert sum(result["histogram"]["counts"]) == 200
    assert result["runs_per_second"] == pytest.approx(1e9 / latency["mean"])
    assert (
        min(latency["first"], result["load_ns"], result["cpu_ns"], result["peak_memory_bytes"]) > 0
    )
    assert links(result) == [["PRODUCT"], ["Y"]]
    assert {(op["backend"], op["calls"], op["device_ns"]) for op in result["operators"]} == {
        ("CPU", 1, None)
    }


def test_it_decides_how_long_to_measure(model):
    result = report("run", model)
    assert result["runs"]["total"] > result["runs"]["used"] >= 5


def test_a_sweep_reports_each_size_and_its_memory(model):
    results = run(model, "--dim", "batch=1,200000")
    assert [shapes(result) for result in results] == [{"x": [1, 64]}, {"x": [200000, 64]}]
    assert results[1]["peak_memory_bytes"] - results[0]["peak_memory_bytes"] > 2 * 200000 * 64 * 4


def test_threads_are_set_and_the_default_is_printed(model):
    assert run(model, "--threads", 3)["source"]["settings"]["threads"] == "3"
    assert int(run(model)["source"]["settings"]["threads"]) >= 1


def test_the_optimisation_level_and_session_config_take_effect(tmp_path):
    nodes = [node("Conv", "x w", "c"), node("Relu", "c", "y")]
    model = save(tmp_path / "m.onnx", nodes, {"x": [1, 2, 9]}, "y", {"w": weights(2, 2, 3)})
    assert links(run(model)) == [["C", "Y"]]
    assert links(run(model, "--opt-level", "disable")) == [["C"], ["Y"]]
    entry = "optimization.disable_specified_optimizers=ConvActivationFusion"
    assert links(run(model, "--opt-level", "extended", "--session-config", entry)) == [["C"], ["Y"]]


def custom_model(tmp_path, kind):
    return save(tmp_path / "m.onnx", [node(kind, "x", "y", domain="test")], {"x": [1]}, "y")


@pytest.mark.parametrize("runtime", [[], ["--runtime-lib", OLDEST_RUNTIME]])
def test_a_custom_operator_runs_and_is_timed(tmp_path, runtime):
    model = custom_model(tmp_path, "Nap")
    result = run(model, "--custom-ops", CUSTOM_OPS.name, *runtime, cwd=CUSTOM_OPS.parent)
    (op,) = result["operators"]
    # A sleep of 2 ms can be longer, and never shorter.
    assert min(result["latency_ns"]["median"], op["raw_ns"]) >= 1_999_000
    assert "Nap" in error("run", model, *runtime, status=4)


def test_the_runtime_starts_with_its_telemetry_off(tmp_path, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    assert links(run(custom_model(tmp_path, "NoTelemetry"), "--custom-ops", CUSTOM_OPS)) == [["Y"]]


def test_what_the_runtime_prints_shows_only_when_asked(tmp_path):
    flags = ["run", custom_model(tmp_path, "Print"), "--custom-ops", CUSTOM_OPS, *QUICK]
    quiet, verbose = call(*flags), call(*flags, "--verbose")
    assert "noise" not in quiet.stdout + quiet.stderr + verbose.stdout
    assert "runtime: noise\n" in verbose.stderr


def test_a_plugin_backend_on_a_software_gpu(model, software_gpu):
    result = run(model, "--backend", "webgpu", "--backend-option", "validationMode=basic")
    assert "WebGpu" in {op["backend"] for op in result["operators"]}
    assert "async_backend" in codes(result)
    assert links(result) == [["PRODUCT"], ["Y"]]
    assert result["unattributed_ns"] >= 0
    refused = call("run", model, "--backend", "webgpu", "--backend-option", "validationMode=odd")
    assert refused.returncode != 0
    assert "odd" in refused.stderr


def test_a_backend_that_is_absent_or_idle_is_an_error(model, software_gpu, tmp_path):
    assert "has only azure, cpu" in error("run", model, "--backend", "cuda")
    strings = save(
        tmp_path / "s.onnx",
        [node("StringNormalizer", "x", "y", locale="C")],
        {"x": (onnx.TensorProto.STRING, [2])},
        "y",
    )
    assert links(run(strings)) == [["Y"]]
    assert "took no node" in error("run", strings, *QUICK, "--backend", "webgpu")


def test_external_data_in_a_folder_outside_ascii(tmp_path):
    folder = tmp_path / "模型 é"
    folder.mkdir()
    external = {"save_as_external_data": True, "location": "权重.bin"}
    model = save(
        folder / "模.onnx",
        [node("MatMul", "x w", "y")],
        {"x": [1, 64]},
        "y",
        {"w": weights(64, 64)},
        **external,
    )
    assert links(run(model)) == [["Y"]]
    assert sorted(path.name for path in folder.iterdir()) == ["权重.bin", "模.onnx"]
    (folder / "权重.bin").unlink()
    assert "keeps its weights in" in error("run", model)


@pytest.mark.sanitized
def test_an_ort_model_whatever_its_extension(model, tmp_path):
    convert = [sys.executable, "-m", "onnxruntime.tools.convert_onnx_models_to_ort", model]
    subprocess.run(convert, check=True, capture_output=True)
    for converted in (
        model.with_suffix(".ort"),
        model.with_suffix(".with_runtime_opt.ort").rename(tmp_path / "m.bin"),
    ):
        assert links(run(converted)) == [["PRODUCT"], ["Y"]]
    (tmp_path / "cut.ort").write_bytes(model.with_suffix(".ort").read_bytes()[:200])
    assert "cut short" in error("run", tmp_path / "cut.ort")


@pytest.fixture
def reshaper(tmp_path):
    """It runs only if the values of `to` are a shape for `x`."""
    return save(
        tmp_path / "m.onnx",
        [node("Reshape", "x to", "y")],
        {"x": ["n", 3], "to": (INT64, [2])},
        "y",
    )


@pytest.mark.sanitized
@pytest.mark.parametrize("pack", [np.savez, np.savez_compressed])
def test_real_inputs_reach_the_model(reshaper, pack, tmp_path):
    assert "--input to=FILE.npy" in error("run", reshaper)
    pack(tmp_path / "in.npz", x=weights(4, 3), to=np.array([2, 6]))
    assert shapes(run(reshaper, "--input", tmp_path / "in.npz")) == {"x": [4, 3], "to": [2]}
    pack(tmp_path / "in.npz", x=weights(4, 3), to=np.array([5, 6]))
    assert "cannot be reshaped" in error("run", reshaper, "--input", tmp_path / "in.npz", status=4)


@pytest.mark.sanitized
def test_numbers_of_another_type_are_converted_unless_that_changes_them(reshaper, tmp_path):
    flags = ["--input", f"to={tmp_path}/to.npy"]
    np.save(tmp_path / "to.npy", np.array([3, 1], ">f8"))
    assert "input_converted" in codes(run(reshaper, *flags))
    np.save(tmp_path / "to.npy", np.array([3, 1.5]))
    assert "is int64, and the file holds float64 with the value 1.5" in error(
        "run", reshaper, *flags
    )
    assert "say which input" in error("run", reshaper, "--input", tmp_path / "to.npy")


@pytest.mark.parametrize("runtime", [[], ["--runtime-lib", OLDEST_RUNTIME]])
def test_a_model_that_optimises_to_nothing(tmp_path, runtime):
    result = run(save(tmp_path / "m.onnx", [node("Shape", "x", "y")], {"x": [2, 3]}, "y"), *runtime)
    assert result["operators"] == []
    assert result["unattributed_ns"] == result["latency_ns"]["mean"]
    assert "no_operators" in codes(result)


def test_an_input_of_unknown_rank_is_called_a_guess(tmp_path):
    model = save(tmp_path / "m.onnx", [node("Relu", "x", "y")], {"x": None}, "y")
    result = run(model)
    assert (result["source"]["guessed"], "unknown_rank" in codes(result)) == (
        ["--shape x=scalar"],
        True,
    )
    assert run(model, "--shape", "x=2x3")["source"]["guessed"] == []


def test_a_sweep_keeps_the_sizes_that_ran(tmp_path):
    model = save(
        tmp_path / "m.onnx", [node("Add", "x k", "y")], {"x": ["n"]}, "y", {"k": weights(4)}
    )
    done = call("run", model, *QUICK, "--dim", "n=4,5", "--json", "-o", tmp_path / "p.opm")
    assert done.returncode == 2
    assert "--dim n=5: " in done.stderr
    assert "4 by 5" in done.stderr
    assert [result["source"]["dims"] for result in json.loads(done.stdout)] == [{"n": 4}]
    assert report("show", tmp_path / "p.opm")["source"]["dims"] == {"n": 4}


@pytest.mark.parametrize("name", ["minilm", "magika", "silero", "ppocr_cls"])
def test_saved_outputs_are_those_of_the_python_api(name, tmp_path):
    inputs, session = real_inputs(name), ort.InferenceSession(real(name))
    theirs = zip(
        [out.name for out in session.get_outputs()], session.run(None, inputs), strict=True
    )
    assert_equal_arrays(run_on(real(name), inputs, tmp_path)[1], dict(theirs))


@pytest.mark.sanitized
def test_outputs_of_every_kind(tmp_path):
    nodes = [
        node("Cast", "x", "text", to=onnx.TensorProto.STRING),
        node("Cast", "x", "brain", to=onnx.TensorProto.BFLOAT16),
        node("Greater", "x x", "a/flag"),
        node("SequenceConstruct", "x", "list"),
        node("ReduceSum", "x", "sum", keepdims=0),
    ]
    path = save(tmp_path / "m.onnx", nodes, {"x": [2]}, "text brain a/flag list sum")
    result, outputs = run_on(path, {"x": np.float32([1.5, -20])}, tmp_path)
    expected = {
        "text": np.array(["1.5", "-20"]),
        "brain": np.float32([1.5, -20]),
        "a/flag": np.array([False, False]),
        "sum": np.float32(-18.5),
    }
    assert_equal_arrays(outputs, expected)
    assert "output_skipped" in codes(result)
    assert list(run_on(path, {"x": np.float32([1, 2])}, tmp_path, "--output-name=sum")[1]) == [
        "sum"
    ]


def test_what_cannot_be_saved_is_refused_first(model, tmp_path):
    np.savez(tmp_path / "in.npz", x=np.ones((1, 64), np.float32))
    saving = ("run", model, "--save-outputs")
    assert "must end in .npz" in error(*saving, tmp_path / "out.npy")
    assert "one input size" in error(*saving, tmp_path / "out.npz", "--dim", "batch=1,2")
    assert "overwrite an input" in error(
        *saving, tmp_path / "in.npz", "--input", tmp_path / "in.npz"
    )
    assert "outputs are y" in error("run", model, "--output-name", "z")
    assert "does not support --xnnpack" in error("run", model, "--xnnpack", "on")


def test_webgpu_gives_the_cpus_outputs_and_shows_what_fell_back(software_gpu, tmp_path):
    nodes = [
        node("MatMul", "x w", "product"),
        node("Hardmax", "product", "hot"),
        node("Sin", "hot", "y"),
    ]
    path = save(tmp_path / "m.onnx", nodes, {"x": [4, 64]}, "product y", {"w": weights(64, 64)})
    inputs = {"x": weights(4, 64)}
    result, outputs = run_on(path, inputs, tmp_path, "--backend", "webgpu")
    for name, array in zip(
        ["product", "y"], ort.InferenceSession(path).run(None, inputs), strict=True
    ):
        np.testing.assert_allclose(outputs[name], array, atol=1e-3)
    assert [part["backend"] for part in result["partitions"]] == ["WebGpu", "CPU", "WebGpu"]
    assert (result["fallback"]["types"], result["fallback"]["copies_ns"] > 0) == (["Hardmax"], True)
