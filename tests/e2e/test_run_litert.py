import shutil
import struct

import numpy as np
import pytest
from command import (
    CACHE,
    FIXTURES,
    QUICK,
    assert_equal_arrays,
    assert_times_add_up,
    call,
    codes,
    error,
    report,
    run,
    run_on,
    shapes,
    text,
)
from download import TFLITE_MODELS
from tflite_models import Model, filled, inputs_for, outputs_of

SMALL = FIXTURES / "tflite_models"
CONV = SMALL / "conv_f32.tflite"
REAL = [CACHE / "models" / f"{name}.tflite" for name in TFLITE_MODELS] + sorted(
    SMALL.glob("*.tflite")
)
OLDEST, TOO_OLD = (CACHE / "runtimes" / f"litert-{version}" for version in ("2.2.0", "2.1.6"))


def backends(result):
    return {op["backend"] for op in result["operators"]}


@pytest.mark.parametrize("path", REAL, ids=lambda path: path.stem)
def test_a_real_model(path, tmp_path):
    inputs = inputs_for(path)
    result, outputs = run_on(path, inputs, tmp_path)
    assert_equal_arrays(outputs, outputs_of(path, inputs))
    assert_times_add_up(result)
    assert {op["link"] for op in result["operators"]} <= {"linked", "inserted"}
    assert "XNNPACK" in backends(result)


@pytest.mark.sanitized
def test_it_needs_no_flags_and_is_saved_whole(tmp_path):
    measured = report("run", SMALL / "while_f32.tflite", "-o", tmp_path / "saved.opm")
    assert measured["source"]["format"] == "tflite"
    assert measured["source"]["runtime_version"] == "2.4.1"
    calls = {tuple(op["source_nodes"]): op["calls"] for op in measured["operators"]}
    assert (calls["loop",], calls["loop/Less",], calls["loop/MatMul",]) == (1, 5, 4)
    (loop,) = (op for op in measured["operators"] if op["type"] == "WHILE")
    assert loop["total_ns"] == pytest.approx(
        sum(op["self_ns"] for op in measured["operators"]), abs=9
    )
    assert sorted(measured["fallback"]["types"]) == ["ADD", "LESS"]
    shown = report("show", tmp_path / "saved.opm")
    assert all(shown[key] == measured[key] for key in ("operators", "partitions", "fallback"))


@pytest.mark.parametrize("library", [(), ("--runtime-lib", OLDEST)], ids=["newest", "oldest"])
def test_xnnpack_can_be_switched_off(library):
    on, off = (run(CONV, "--xnnpack", state, *library) for state in ("on", "off"))
    assert (backends(on), backends(off)) == ({"XNNPACK"}, {"CPU"})
    assert (on["linked_share"], off["linked_share"]) == (1, 1)
    assert (off["partitions"], off["fallback"]) == ([], None)
    assert ("untested_runtime" in codes(on)) == bool(library)


@pytest.mark.parametrize("library", [(), ("--runtime-lib", OLDEST)], ids=["newest", "oldest"])
def test_threads_are_started(library):
    def started(threads):
        settings = run(CONV, "--threads", threads, *library)["source"]["settings"]
        return int(settings["threads"])

    assert (started(1), started(3)) == (1, 3)


def test_what_fell_back_and_what_that_costs():
    result = run(SMALL / "conv_int8.tflite")
    (softmax,) = (op for op in result["operators"] if op["backend"] == "CPU")
    assert [part["backend"] for part in result["partitions"]] == ["XNNPACK", "CPU"]
    assert result["partitions"][0]["last"] == "fc/MatMul;fc/BiasAdd"
    assert result["fallback"] == {
        "from": "XNNPACK",
        "operators": 1,
        "self_ns": softmax["self_ns"],
        "types": ["SOFTMAX"],
        "copies_ns": 0,
        "dispatch_ns": None,
    }
    assert "1 operator not on XNNPACK · SOFTMAX" in text("run", SMALL / "conv_int8.tflite", *QUICK)


@pytest.fixture
def two_signatures(tmp_path):
    model = Model()
    model.op("TANH", [model.input("x", [1, 4])], "squashed")
    model.outputs("squashed", signature="encode").start_subgraph()
    first, second = model.input("a", [-1, 3]), model.input("b", [1, 3])
    model.op("SUB", [first, second], "difference")
    model.op("LOGISTIC", [second], "gate")
    return model.outputs("difference", "gate", signature="mix").save(tmp_path / "m.tflite")


@pytest.mark.sanitized
def test_signatures_and_dynamic_shapes(two_signatures, tmp_path):
    assert run(two_signatures)["source"]["settings"]["signature"] == "encode"
    inputs = {"the_a": np.ones((5, 3), np.float32), "the_b": np.float32([[1, 2, 4]])}
    result, outputs = run_on(two_signatures, inputs, tmp_path, "--signature", "mix")
    assert_equal_arrays(outputs, outputs_of(two_signatures, inputs, "mix"))
    assert sorted(op["source_nodes"] for op in result["operators"]) == [["difference"], ["gate"]]
    _, outputs = run_on(two_signatures, inputs, tmp_path, "--signature=mix", "--output-name=gate")
    assert list(outputs) == ["the_gate"]


def test_an_input_goes_by_either_name(two_signatures):
    assert shapes(run(two_signatures, "--signature=mix", "--shape", "a=7x3"))["the_a"] == [7, 3]
    assert "signatures are encode, mix" in error("run", two_signatures, "--signature", "other")
    assert "declares no signatures" in error(
        "run", CACHE / "models/hand_landmark_lite.tflite", "--signature=a"
    )
    assert "outputs are the_squashed" in error("run", two_signatures, "--output-name", "other")


def test_free_sizes_are_guessed_and_ids_stay_in_their_table(tmp_path):
    model = Model()
    table, ids = model.weights("table", [7, 4]), model.input("ids", [-1, -1], np.int32)
    model.op("GATHER", [table, ids], "rows", [-1, -1, 4], filled("GatherOptions"))
    result = run(model.outputs("rows").save(tmp_path / "m.tflite"))
    assert result["source"]["guessed"] == ["--shape ids=1x128"]
    assert result["source"]["inputs"][0]["values"] == "random integers below 7"


def test_an_output_whose_size_depends_on_values(tmp_path):
    model = Model()
    start, step = model.integers("start", 0), model.integers("step", 1)
    limit = model.input("limit", [], np.int32)
    model.op("RANGE", [start, limit, step], "numbers", [-1], kind=np.int32)
    path = model.outputs("numbers").save(tmp_path / "m.tflite")
    assert "known only at run time" in error("run", path)


def computed_shape(path):
    """Its output's shape follows from that of a tensor which is resized as it runs."""
    model = Model()
    x, sizes = model.input("x", [-1, 4]), model.input("sizes", [2], np.int32)
    model.op("TANH", [model.op("RESHAPE", [x, sizes], "reshaped", [-1, -1])], "y")
    return model.outputs("y").save(path)


def test_an_output_that_grows_in_the_first_run(tmp_path):
    path = computed_shape(tmp_path / "m.tflite")
    inputs = {"x": np.ones((300_000, 4), np.float32), "sizes": np.int32([2, 600_000])}
    result, outputs = run_on(path, inputs, tmp_path)
    assert_equal_arrays(outputs, outputs_of(path, inputs))
    assert result["peak_memory_bytes"] < 200e6


def test_a_tensor_that_is_an_input_and_two_outputs(tmp_path):
    model = Model()
    model.op("TANH", [model.input("x", [1, 4])], "y")
    path = model.outputs("x", "y", "y").save(tmp_path / "m.tflite")
    inputs = inputs_for(path)
    assert_equal_arrays(run_on(path, inputs, tmp_path)[1], outputs_of(path, inputs))


def test_strings(tmp_path):
    model = Model()
    words, picks = model.input("words", [3], np.bytes_), model.integers("picks", [2, 0])
    model.op("GATHER", [words, picks], "picked", [2], filled("GatherOptions"), kind=np.bytes_)
    path = model.outputs("picked").save(tmp_path / "m.tflite")
    _, outputs = run_on(path, {"words": np.array(["één", "", "three"])}, tmp_path)
    assert list(outputs["picked"]) == ["three", "één"]


def test_only_the_runtime_decides_what_is_unresolved(tmp_path):
    model = Model()
    inputs = [
        model.input("x", [1, 4, 4, 2]),
        model.weights("w", [3, 2, 2, 2]),
        model.weights("b", [3]),
    ]
    same_padding_and_strides = list(struct.pack("3i", 1, 2, 2))
    model.op(
        "Convolution2DTransposeBias", inputs, "up", [1, 8, 8, 3], custom=same_padding_and_strides
    )
    path = model.outputs("up").save(tmp_path / "m.tflite")
    assert [op["source_nodes"] for op in run(path)["operators"]] == [["up"]]
    assert "custom operator Convolution2DTransposeBias" in error("run", path, "--xnnpack", "off")


@pytest.mark.parametrize(
    ("kind", "cause"), [("MyOwn", "custom operator MyOwn"), ("FlexErf", "Select TF operators")]
)
def test_an_unresolved_operator_is_named(kind, cause, tmp_path):
    model = Model()
    model.op(kind, [model.input("x", [4])], "y")
    assert cause in error("run", model.outputs("y").save(tmp_path / "m.tflite"))


def test_a_builtin_that_is_too_new(tmp_path):
    model = Model()
    model.op("TANH", [model.input("x", [4])], "y")
    model.file.operatorCodes[0].version = 99
    assert "newer LiteRT" in error("run", model.outputs("y").save(tmp_path / "m.tflite"))


@pytest.mark.sanitized
def test_a_file_cut_short(tmp_path):
    (tmp_path / "m.tflite").write_bytes(CONV.read_bytes()[:9000])
    assert "damaged or cut short" in error("run", tmp_path / "m.tflite")


def test_what_litert_cannot_do_says_so():
    assert "older than LiteRT 2.2" in error("run", CONV, "--runtime-lib", TOO_OLD)
    other = CACHE / "runtimes/libonnxruntime.so.1.16.3"
    assert "is not LiteRT" in error("run", CONV, "--runtime-lib", other)
    assert "holds no libLiteRt.so" in error("run", CONV, "--runtime-lib", CACHE / "models")
    assert "does not support --opt-level" in error("run", CONV, "--opt-level", "basic")
    assert "has only cpu, xnnpack, webgpu" in error("run", CONV, "--backend", "cuda")
    assert "must be beside" in error("run", CONV, "--backend", "webgpu", "--runtime-lib", OLDEST)
    assert "took no node" in error("run", CONV, *QUICK, "--backend=xnnpack", "--xnnpack=off")


def test_a_newer_version_is_a_warning(tmp_path):
    shutil.copytree(OLDEST, tmp_path / "ai_edge_litert")
    (tmp_path / "ai_edge_litert-2.10.0.dist-info").mkdir()
    result = run(CONV, "--runtime-lib", tmp_path / "ai_edge_litert")
    assert (result["source"]["runtime_version"], "untested_runtime" in codes(result)) == (
        "2.10.0",
        True,
    )


def test_doctor_lists_every_runtime():
    runtimes = report("doctor")["runtimes"]
    assert [one["name"] for one in runtimes] == ["onnxruntime", "litert", "tensorflow", "llamacpp"]
    assert [one["problem"] for one in runtimes[:3]] == [None] * 3
    assert ("webgpu" in runtimes[1]["backends"], "cpu" in runtimes[2]["backends"]) == (True, True)
    (old,) = report("doctor", "--runtime-lib", TOO_OLD / "libLiteRt.so")["runtimes"]
    assert "older than LiteRT 2.2" in old["problem"]


def test_webgpu_gives_the_cpus_outputs(software_gpu, tmp_path):
    inputs = inputs_for(CONV)
    result, outputs = run_on(CONV, inputs, tmp_path, "--backend", "webgpu")
    for name, array in outputs_of(CONV, inputs).items():
        np.testing.assert_allclose(outputs[name], array, atol=1e-3)
    assert_times_add_up(result)
    assert (backends(result), result["linked_share"]) == ({"WebGPU"}, 1)
    assert result["fallback"]["copies_ns"] > 0


def test_webgpu_shows_what_stayed_on_the_cpu(software_gpu, tmp_path):
    model = Model()
    on_gpu = model.conv(model.conv(model.input("x", [1, 8, 8, 4]), "first", 4), "second", 4)
    model.op("TANH", [model.op("LOG_SOFTMAX", [on_gpu], "left")], "y")
    path = model.outputs("y").save(tmp_path / "m.tflite")
    inputs = inputs_for(path)
    flags = ("--backend", "webgpu", "--backend-option", "precision=fp32")
    result, outputs = run_on(path, inputs, tmp_path, *flags)
    np.testing.assert_allclose(outputs["y"], outputs_of(path, inputs)["y"], atol=1e-5)
    assert [(part["backend"], part["first"], part["last"]) for part in result["partitions"]] == [
        ("WebGPU", "first", "second"),
        ("CPU", "left", "left"),
        ("XNNPACK", "y", "y"),
    ]
    assert result["fallback"]["operators"] == 2


def test_webgpu_never_falls_back_in_silence(software_gpu, tmp_path, monkeypatch):
    model = Model()
    model.op("LOG_SOFTMAX", [model.input("x", [1, 4])], "y")
    path = model.outputs("y").save(tmp_path / "m.tflite")
    assert "took no node" in error("run", path, *QUICK, "--backend", "webgpu")
    path = computed_shape(tmp_path / "free.tflite")
    assert "needs fixed shapes" in error("run", path, "--backend", "webgpu", status=4)
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "absent.json"))
    done = call("run", CONV, *QUICK, "--backend", "webgpu")
    assert (done.returncode, "Vulkan driver" in done.stderr) == (4, True)
