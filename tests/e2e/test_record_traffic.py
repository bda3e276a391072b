"""Recordings of real traffic, with many shapes and large models, and the way back to the desk."""

import stat
import subprocess
import sys

import numpy as np
import pytest
from command import (
    OLDEST_RUNTIME,
    ROOT,
    assert_times_add_up,
    call,
    codes,
    command_line,
    error,
    report,
    self_time,
    text,
)
from models import node, save, weights
from serving import fetch

START = """
import sys, numpy as np, onnxruntime as ort
options = ort.SessionOptions()
options.intra_op_num_threads = 1
options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
session = ort.InferenceSession(sys.argv[1], options)
def run(rows, value=1):
    session.run(None, {"x": np.full((rows, 64), value, "f")})
"""


def recorded(folder, model, rest, *flags):
    done = call("record", "-o", folder, *flags, "--", sys.executable, "-c", START + rest, model)
    assert done.returncode == 0, done.stderr
    return report("show", folder)


def with_tiny_operators(path, count):
    """A wide MatMul, whose time goes with the rows, and then operators on one number."""
    nodes = [node("Neg", f"t{i}", f"t{i + 1}") for i in range(count)]
    ends = [node("MatMul", "x w", "wide"), node("ReduceMax", "wide", "t0")]
    return save(path, ends + nodes, {"x": ["batch", 64]}, f"t{count}", {"w": weights(64, 1024)})


def share_of(result, *kinds, key="self_ns"):
    times = [(op["type"], op[key]) for op in result["operators"]]
    return sum(time for kind, time in times if kind in kinds) / sum(time for _, time in times)


def test_operators_are_corrected_linked_and_add_up_to_the_latency(tmp_path):
    model = with_tiny_operators(tmp_path / "m.onnx", 400)
    result = recorded(tmp_path / "r", model, "for _ in range(8000): run(256)", "--budget", "20%")
    assert_times_add_up(result)
    assert share_of(result, "Neg") < share_of(result, "Neg", key="raw_ns") - 0.2
    assert (result["profiler"]["runs"] > 5, "few_samples" in codes(result)) == (True, False)
    assert all(
        (one["at_stake_ns"] or 0) <= result["latency_ns"]["mean"] for one in result["findings"]
    )
    assert (result["linked_share"], result["operators"][0]["source_nodes"]) == (1, ["WIDE"])
    assert "operator times come from" in text("show", tmp_path / "r")
    # Another file at the path is not the recorded model.
    with_tiny_operators(model, 399)
    assert report("show", tmp_path / "r")["linked_share"] is None


def test_the_thread_pools_backlog_is_not_charged_to_the_first_operator(tmp_path):
    nodes = [node("MatMul", f"t{i} w", f"t{i + 1}") for i in range(40)]
    model = save(tmp_path / "m.onnx", nodes, {"t0": [64, 64]}, "t40", {"w": np.eye(64, dtype="f")})
    app = START.replace("num_threads = 1", "num_threads = 2").replace('"x"', '"t0"')
    app += "for _ in range(30000): run(64)"
    done = call("record", "-o", tmp_path / "r", "--", sys.executable, "-c", app, model)
    assert done.returncode == 0, done.stderr
    result = report("show", tmp_path / "r")
    assert_times_add_up(result)
    assert len(result["operators"]) == 40
    assert max(op["self_ns"] for op in result["operators"]) < 0.25 * result["latency_ns"]["mean"]


def test_rare_long_runs_count_by_their_time(tmp_path):
    model = with_tiny_operators(tmp_path / "m.onnx", 100)
    rest = "for i in range(3000): run(16384 if i % 100 == 99 else 1)"
    result = recorded(tmp_path / "r", model, rest, "--budget", "10%")
    short, long = result["recording"]["shapes"]
    assert long["total_ns"] > 3 * short["total_ns"]
    assert result["profiler"]["sampled_time_share"] > 0.99
    # Many of the long runs were sampled, and the mean must not lose them.
    assert result["latency_ns"]["mean"] > 0.9 * long["total_ns"] / 3000
    assert share_of(result, "MatMul", "ReduceMax") > 0.7


def test_any_number_of_shapes_is_counted_and_the_slowest_keep_theirs(model, tmp_path):
    rest = "for rows in (*range(1, 1500), 90_001, *range(1, 1500)): run(rows)"
    recording = recorded(tmp_path / "r", model, rest)["recording"]
    rows = {one["shape"]: one for one in recording["shapes"]}
    assert (sum(one["runs"] for one in rows.values()), "(other shapes)" in rows) == (2999, False)
    assert (rows["(like 90001x64)"]["size_class"], rows["7x64"]["size_class"]) == (True, False)
    assert "90001x64" in [one["shape"] for one in recording["slowest"]]
    assert (recording["by_size"][0]["from"], recording["by_size"][-1]["to"]) == ("1x64", "90001x64")
    assert "by size" in text("show", tmp_path / "r")


def test_a_service_names_its_huge_requests_and_their_memory_and_the_desk_repeats_them(tmp_path):
    model, folder = with_tiny_operators(tmp_path / "m.onnx", 3), tmp_path / "r"
    program = sys.executable, ROOT / "tests" / "programs" / "flask_app.py", model
    words = command_line("record", "-o", folder, "--", *program)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as service:
        try:
            port = int(service.stdout.readline())
            for i in range(300):
                rows = 30_000 + i if i % 40 == 19 else 1 + i % 7
                fetch(f"http://127.0.0.1:{port}/score/{rows}").close()
        finally:
            service.terminate()
    result = report("show", folder)
    recording, wide = result["recording"], 30_000 * 1024 * 4
    assert [one["shape"][:2] for one in recording["slowest"]] == ["30"] * 4
    (tail,) = (one for one in result["findings"] if one["code"] == "tail_large_inputs")
    assert ("30259x64" in tail["message"], "MB more memory" in tail["message"]) == (True, True)
    assert recording["raised_peak"]["shape"][:2] == "30"
    assert wide <= recording["raised_peak"]["memory_bytes"] < result["peak_memory_bytes"]
    assert recording["sessions"][0]["load_memory_bytes"] > 0
    assert max(one["resident_bytes"] for one in recording["process"]["memory"]) > wide

    like = report("run", model, "--like", folder, "--seconds", 0.01, "-o", tmp_path / "like.opm")
    assert_times_add_up(like)
    assert like["source"]["workload"].startswith("like 300 recorded runs")
    assert like["source"]["settings"]["threads"] == "1"
    assert like["latency_ns"]["mean"] > 10 * like["latency_ns"]["median"]
    assert share_of(like, "MatMul", "ReduceMax") > 0.9
    assert report("show", tmp_path / "like.opm")["operators"] == like["operators"]


def test_a_huge_model_has_its_hottest_operator_named_or_a_flag_to_raise(tmp_path):
    count = 100_000
    nodes = [node("Neg", f"t{i}", f"t{i + 1}") for i in range(count)]
    nodes = [node("ReduceMax", "x", "t0"), *nodes, node("Add", f"x t{count}", "last")]
    nodes += [node("MatMul", "last v", "wide"), node("MatMul", "wide w", "hot")]
    # There is one sample, so the hot product takes seconds: longer than any stall of the machine.
    stored = {"v": weights(64, 4096), "w": weights(4096, 4096)}
    model = save(tmp_path / "m.onnx", nodes, {"x": ["batch", 64]}, "hot", stored)
    rest = "for _ in range(2): run(8192)"
    result = recorded(tmp_path / "r", model, rest)
    assert (result["operators"][0]["name"], len(result["operators"])) == ("HOT", count + 4)
    assert "recorder_full" not in codes(result)
    model = with_tiny_operators(model, 20_000)
    cramped = recorded(tmp_path / "small", model, rest.replace("8192", "1"), "--max-file-size", 1)
    assert any("--max-file-size" in one["message"] for one in cramped["warnings"])
    assert cramped["runs"]["total"] == 2


def test_two_hundred_models_are_listed_apart(model, tmp_path):
    rest = """
import onnx
one, sessions = onnx.load(sys.argv[1]), [session]
for number in range(199):
    one.doc_string = str(number)
    onnx.save(one, path := f"{sys.argv[1]}.{number}")
    sessions.append(session := ort.InferenceSession(path, options))
    run(1)
"""
    results = recorded(tmp_path / "r", model, "run(1)" + rest)
    assert len({one["source"]["model"] for one in results}) == 200
    assert {(one["runs"]["total"], len(one["recording"]["sessions"])) for one in results} == {
        (1, 1)
    }


def test_kept_inputs_are_few_private_real_and_used_at_the_desk(model, tmp_path):
    folder = tmp_path / "r"
    rest = """
import os
def work():
    for i in range(50):
        run(3, i)
work()
for rows in (20_000, 100_000):
    os.wait() if os.fork() else (work(), run(rows, 7), os._exit(0))
"""
    assert codes(recorded(folder, model, rest, "--keep-inputs", 4)) & {"file_skipped"} == set()
    files = sorted(folder.rglob("*.npz"), key=lambda file: "slowest" in file.name)
    arrays = [np.load(file)["x"] for file in files]
    assert (len(files), arrays[-1].shape, arrays[-1][-1, -1]) == (4, (100_000, 64), 7)
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (folder / "inputs").rglob("*")}
    assert modes == {0o600, 0o700}
    like = report("run", model, "--like", folder, "--runs", 152)
    # The slowest run may have been drawn too, and is then replayed once.
    is_drawn = any(array.shape == arrays[-1].shape for array in arrays[:-1])
    assert f"{3 if is_drawn else 4} kept inputs" in like["source"]["workload"]
    samples = report("run", model, "--inputs", files[0].parent, "--runs", 8)
    assert samples["source"]["workload"].startswith("the 4 samples")


def test_kept_inputs_stay_within_the_cap(model, tmp_path):
    rest = "for i in range(30): run(900, i)"
    recorded(tmp_path / "r", model, rest, "--keep-inputs", 20, "--max-size", 1)
    assert 0 < sum(file.stat().st_size for file in (tmp_path / "r").rglob("*.npz")) <= 500_000


@pytest.mark.parametrize("runtime", [(), ("--runtime-lib", OLDEST_RUNTIME)], ids=["new", "old"])
def test_a_mix_is_profiled_case_by_case(runtime, tmp_path):
    model = with_tiny_operators(tmp_path / "m.onnx", 20)
    (tmp_path / "samples").mkdir()
    for rows in (1, 2, 4096):
        np.save(tmp_path / "samples" / f"{rows}.npy", np.ones((rows, 64), "f"))
    flags = "--inputs", tmp_path / "samples", "--runs", 30, "--opt-level", "disable", *runtime
    result = report("run", model, *flags)
    assert_times_add_up(result)
    assert {op["calls"] for op in result["operators"]} == {1}
    assert (
        self_time(result, "MatMul") + self_time(result, "ReduceMax")
        > 10 * result["latency_ns"]["median"]
    )


def test_compare_and_tune_measure_the_recorded_mix(model, tmp_path):
    recorded(tmp_path / "r", model, "for i in range(200): run(8192 if i % 20 == 19 else 1)")

    def like(command, *flags):
        return report(command, model, "--like", tmp_path / "r", "--seconds", 1, *flags)

    mean, median, tail = (
        like("compare", *flags) for flags in ((), ("--metric", "median"), ("--metric", "p99"))
    )
    assert (mean["metric"], mean["whole"]["basis"]) == ("mean", "mean")
    assert tail["a"]["judged_ns"] > 3 * mean["a"]["judged_ns"] > 9 * median["a"]["judged_ns"]
    tuned = like("tune", "--backend", "cpu", "--opt-level", "all")
    assert tuned["source"]["workload"].startswith("like 200")
    # It starts from the recorded number of threads, and tries the others.
    threads = mean["a"]["source"]["settings"]["threads"]
    assert tuned["source"]["settings"]["threads"] == threads == "1"
    assert [one["value"] for one in tuned["trials"] if one["name"] == "threads"][:1] == ["2"]


@pytest.mark.parametrize("runtime", [(), ("--runtime-lib", OLDEST_RUNTIME)], ids=["new", "old"])
def test_a_comparison_of_a_mix_blames_the_operator_that_only_large_inputs_reach(runtime, tmp_path):
    shared, constants = node("MatMul", "x w", "y"), {"w": weights(64, 64)}
    a = save(tmp_path / "a.onnx", [shared], {"x": ["batch", 64]}, "y", constants)
    constants |= {"from": np.array([512]), "to": np.array([1 << 30]), "wide": weights(64, 8192)}
    more = [node("Slice", "x from to", "rest"), node("MatMul", "rest wide", "extra")]
    b = save(tmp_path / "b.onnx", [shared, *more], {"x": ["batch", 64]}, "y extra", constants)
    recorded(tmp_path / "r", a, "for i in range(200): run(1024 if i % 20 == 19 else 256)")
    result = report("compare", a, b, "--like", tmp_path / "r", "--seconds", 1, *runtime)
    assert result["groups"][0]["label"] == "EXTRA"


def test_a_part_of_a_mix_is_warned_of(model, tmp_path):
    recorded(tmp_path / "r", model, "for i in range(40): run(1 + i % 4)")
    assert "rough_mix" in codes(report("run", model, "--like", tmp_path / "r", "--runs", 7))


def test_a_recording_that_is_renamed_or_whose_descriptor_is_closed_still_grows(tmp_path):
    model = with_tiny_operators(tmp_path / "m.onnx", 3000)
    for name, harm in [
        ("closed", "os.closerange(3, 1000)"),
        ("renamed", "(file := next(folder.glob('*.opr'))).rename(folder / 'other.opr')"),
    ]:
        rest = f"import os, pathlib\nfolder = pathlib.Path(os.environ['OPMETER_RECORD'])\n{harm}"
        assert len(recorded(tmp_path / name, model, rest + "\nrun(1)")["operators"]) == 3002


def test_recordings_that_do_not_fit_the_model_say_why(model, tmp_path):
    recorded(tmp_path / "r", model, "run(2)")
    other = save(tmp_path / "other.onnx", [node("Neg", "x", "y")], {"x": [5]}, "y")
    assert "fits the recorded shape 2x64" in error("run", other, "--like", tmp_path / "r")
    assert "--dim" in error("run", model, "--like", tmp_path / "r", "--dim", "batch=1")
    assert "--like" in error("run", model, "--like", tmp_path / "absent")


def test_a_p99_is_planned_by_the_mean_of_the_mix_and_not_its_slowest_shape(tmp_path):
    model = with_tiny_operators(tmp_path / "m.onnx", 1)
    recorded(tmp_path / "r", model, "for i in range(400): run(8192 if i % 100 == 99 else 1)")
    result = report("compare", model, "--like", tmp_path / "r", "--metric", "p99", "--seconds", 8)
    assert "too_few_runs" not in codes(result)
    assert result["ratio"]["low"] is not None


def test_too_short_a_budget_for_a_p99_is_kept_and_the_warning_names_a_longer_one(tmp_path):
    model = with_tiny_operators(tmp_path / "m.onnx", 1)
    flags = "--dim", "batch=4096", "--threads", 1, "--metric", "p99", "--seconds", 0.1
    assert "raise --seconds to about " in call("compare", model, *flags).stderr


def test_a_long_description_of_the_traffic_is_wrapped_and_not_cut(model, tmp_path):
    recorded(tmp_path / "r", model, "for i in range(200): run(1 + i % 4)", "--keep-inputs", 8)
    command = "run", model, "--like", tmp_path / "r", "--seconds", 0.1
    described = report(*command)["source"]["workload"]
    assert len("inputs   " + described) > 80
    traffic, mean = described.split("; ")
    assert f"inputs   {traffic}\n         {mean}\n" in text(*command)
