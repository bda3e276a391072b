"""CUDA without a GPU: files that were recorded on an H100, and a double of the runtime."""

import gzip
import json

import pytest
from command import BUILD, FIXTURES, QUICK, codes, error, report, text
from models import node, save

H100 = "NVIDIA H100 80GB HBM3"
JAX = FIXTURES / "xspace" / "jax_h100.xplane.pb.gz"
UNBUFFERED = FIXTURES / "xspace" / "jax_h100_unbuffered.xplane.pb.gz"
REPLAY = FIXTURES / "kineto" / "cuda_graph_h100.json.gz"
RECORDING = FIXTURES / "opr" / "cuda_h100.opr.gz"


def findings(result):
    return {finding["code"]: finding for finding in result["findings"]}


@pytest.fixture
def gpu_build(tmp_path, monkeypatch):
    double = BUILD / "tests" / "libcuda_double.so"
    monkeypatch.setenv("REAL_RUNTIME", report("doctor")["runtimes"][0]["library"])
    (tmp_path / "libcuda.so.1").symlink_to(double)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    return "--runtime-lib", double


def test_doctor_tries_each_backend_and_names_its_device(gpu_build):
    (runtime,) = report("doctor", *gpu_build)["runtimes"]
    assert (runtime["backends"], runtime["devices"]) == (["cuda", "cpu"], {"cuda": "Pretend GPU 0"})
    assert list(runtime["unusable"]) == ["tensorrt"]
    shown = text("doctor", *gpu_build)
    assert "device    cuda: Pretend GPU 0" in shown
    assert "unusable  tensorrt: " in shown


def test_an_option_that_the_provider_refuses_is_bad_usage(gpu_build, model):
    flags = ("--backend", "cuda", "--backend-option", "nonsense=1")
    assert "--backend-option: Unknown provider" in error("run", model, *gpu_build, *flags)


def test_a_replay_that_is_not_the_model_is_refused(gpu_build, model, tmp_path):
    flags = (*gpu_build, "--backend", "cuda", "--backend-option", "enable_cuda_graph=1", *QUICK)
    assert "different outputs from an ordinary run" in error("run", model, *flags)
    # Random outputs show nothing, so this one gets as far as the double's next fault.
    noise = save(tmp_path / "noise.onnx", [node("RandomNormalLike", "x", "y")], {"x": [64]}, "y")
    assert "took no node" in error("run", noise, *flags)


def test_the_kernels_of_a_command_buffer_go_by_their_own_names():
    result = report("show", JAX, "--warmup", 0)
    # JAX's own reader gives these times.
    assert [(op["label"][:14], op["calls"], op["device_ns"]) for op in result["operators"]] == [
        ("sm90_xmma_gemm", 6, 278_205),
        ("fusion_73", 4, pytest.approx(53_069.5, abs=1)),
        ("fusion_77", 1, 14_327),
        ("fusion_72", 1, 13_991),
    ]
    (warning,) = result["warnings"]
    assert warning["code"] == "command_buffers"
    assert warning["message"].endswith("XLA_FLAGS=--xla_gpu_enable_command_buffer=")
    assert H100 in text("show", JAX)


def test_an_xla_instruction_goes_by_what_it_was_compiled_from():
    result = report("show", UNBUFFERED)
    products = {op["label"]: op["scope"] for op in result["operators"] if op["family"] == "matmul"}
    layers = [f"jit(model)/layer{number}" for number in range(6)]
    assert products == {f"{layer}/dot_general": layer for layer in layers}
    assert {op["type"] for op in result["operators"]} == {"custom-call", "fusion"}
    assert codes(result) == set()


def test_time_in_which_the_device_works_is_not_called_idle():
    result = report("show", UNBUFFERED)
    busy = sum(op["device_ns"] for op in result["operators"])
    idle = findings(result)["unattributed_time"]
    assert idle["at_stake_ns"] == result["latency_ns"]["mean"] - busy
    assert idle["message"].startswith("53% of a run is outside any operator or kernel")


def test_a_bare_graph_replay_in_pytorch_is_no_fault(tmp_path):
    result = report("show", REPLAY)
    assert (sum(op["device_ns"] for op in result["operators"]), codes(result)) == (5_641_673, set())
    assert H100 in text("show", REPLAY)
    # With two kinds of GPU in the machine, the trace's opening does not say which one ran.
    trace = json.loads(gzip.decompress(REPLAY.read_bytes()))
    trace["deviceProperties"].append({"id": 1, "name": "NVIDIA T4"})
    (tmp_path / "two.json").write_text(json.dumps(trace))
    assert "NVIDIA" not in text("show", tmp_path / "two.json")


def test_cudas_own_threads_are_not_the_pools():
    assert "too_many_threads" not in findings(report("show", RECORDING))


def test_a_recordings_first_run_is_held_against_unsampled_runs():
    assert "took 143 times" in findings(report("show", RECORDING))["slow_first_run"]["message"]


def test_a_recorded_replay_has_no_operators():
    captured, on_cpu = report("show", FIXTURES / "opr" / "cuda_graph_h100.opr.gz")
    assert (captured["operators"], codes(captured)) == ([], {"graph_capture"})
    assert captured["latency_ns"]["median"] == pytest.approx(440_000, abs=1000)
    assert (bool(on_cpu["operators"]), codes(on_cpu)) == (True, {"cold_operators"})
