"""The in-app hook on the real ONNX Runtime."""

import ctypes as c
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from command import OLDEST_RUNTIME, ROOT, codes, error, execute, report, run, text
from in_app import LIBRARIES, Ort, OrtSession, check, installed, result_of
from models import node, real, save, weights

X = weights(2, 64)
SILERO = {"input": weights(1, 576), "state": np.zeros((2, 1, 128), "f"), "sr": np.array(16000)}


def names(result):
    return sorted(op["name"] for op in result["operators"])


def test_runs_are_timed_and_some_sampled_with_no_file(recording, model, tmp_path, scratch):
    plain, hooked = OrtSession(model, hooked=False), OrtSession(model, budget=1)
    for i in range(300):
        x = weights(1 + i % 2, 64)
        np.testing.assert_array_equal(hooked.run(x=x), plain.run(x=x))
    result = recording.shown()
    own = result["recording"]
    assert (result["runs"]["total"], own["process"]["state"]) == (300, "live")
    assert 1 < own["sampled_runs"] == 300 - result["runs"]["used"] == len(own["sampled"]) < 300
    assert own["sampled"][0]["number"] == 0
    assert not {one["number"] for one in own["sampled"]} & {one["number"] for one in own["slowest"]}
    assert sorted((shape["shape"], shape["runs"]) for shape in own["shapes"]) == [
        ("1x64", 150),
        ("2x64", 150),
    ]
    assert sorted(
        (op["name"], op["type"], op["backend"], op["calls"]) for op in result["operators"]
    ) == [
        ("PRODUCT", "MatMul", "CPU", 1),
        ("Y", "Sin", "CPU", 1),
    ]
    stops = recording.told("evaluation_stop")
    assert [line["number"] for line in stops if line["sampled"]] == [
        one["number"] for one in own["sampled"]
    ]
    times = [line["duration_ns"] for line in stops if not line["sampled"]]
    assert (result["latency_ns"]["mean"], result["latency_ns"]["max"]) == (
        pytest.approx(np.mean(times), abs=1),
        max(times),
    )
    for key, share in (("median", 0.5), ("p99", 0.99)):
        assert result["latency_ns"][key] == pytest.approx(np.quantile(times, share), 1 / 32)
    assert sorted(path.name for path in (*tmp_path.iterdir(), *scratch.iterdir())) == [
        "app.opr",
        "small.onnx",
        "telemetry.jsonl",
    ]
    assert recording.shown("--model", model)["linked_share"] == 1
    assert "not one of the recorded models" in error(
        "show", recording.file, "--model", real("magika")
    )


@pytest.mark.parametrize("runtime", [None, OLDEST_RUNTIME], ids=["newest", "oldest"])
def test_the_sessions_facts_are_told(runtime, recording, tmp_path):
    nodes = [node("Cast", "w", "wide", to=1), node("Add", "x wide", "y")]
    path = save(tmp_path / 'a "b".onnx', nodes, {"x": [2, 64]}, "y", {"w": X.astype(np.float16)})
    stored = onnx.load(path)
    stored.producer_name, stored.producer_version, stored.domain, stored.graph.name = (
        "maker",
        "1.2",
        "org.é",
        "g",
    )
    onnx.helper.set_model_props(stored, {"note": "two\nlines"})
    onnx.save(stored, path)
    session = OrtSession(path, runtime, threads=3)
    session.run(x=X)
    session.close()
    (created,) = recording.told("session_created")
    expected = {
        "runtime": "onnxruntime",
        "loaded_from": "file",
        "path": str(path),
        "hash": run(path)["source"]["model_hash"],
        "ir_version": 8,
        "producer_name": "maker",
        "producer_version": "1.2",
        "domain": "org.é",
        "graph_name": "g",
        "opsets": {"": 17, "test": 1},
        "metadata": {"note": "two\nlines"},
        "providers": ["CPUExecutionProvider"],
        "uses_fp16": True,
        "settings": {"threads": "3", "threads_started": "2"},
    }
    result = recording.shown()
    for facts in (created, result["recording"]["model"]):
        assert {key: facts[key] for key in expected} == expected
    (device,) = recording.told("device")
    assert (device["provider"], device["type"], device["session"]) == (
        "CPUExecutionProvider",
        "CPU",
        created["session"],
    )
    assert [line["count"] for line in recording.told("runs")] == [1]
    (listed,) = result["recording"]["sessions"]
    assert (listed["load_ns"], listed["runs"], listed["closed"]) == (created["load_ns"], 1, True)
    assert (names(result), "cold_operators" in codes(result)) == (["Y"], True)
    process = result["recording"]["process"]
    assert (process["pid"], process["usable_cores"]) == (os.getpid(), len(os.sched_getaffinity(0)))


@pytest.mark.parametrize(
    ("runtime", "reason"),
    [(None, ""), (OLDEST_RUNTIME, "before 1.25")],
    ids=["plugin", "first_runs"],
)
def test_a_branch_holds_its_operators_time(runtime, reason, recording):
    session = OrtSession(real("silero"), runtime, budget=1)
    for _ in range(100):
        session.run(**SILERO)
    session.close()
    result = recording.shown()
    own = result["recording"]
    assert reason in own["model"]["limitation"]
    assert ("sampling_limited" in codes(result)) == bool(reason)
    assert own["sampled_runs"] == 4 or not reason
    outermost = max(result["operators"], key=lambda op: op["total_ns"])
    assert outermost["type"] == "If"
    assert (
        outermost["total_ns"]
        <= sum(op["self_ns"] + 1 for op in result["operators"])
        <= own["operator_run_ns"] + 500
    )
    assert sum(op["calls"] for op in result["operators"] if "Conv" in op["type"]) == 6


def test_a_budget_of_nothing_only_times(recording, model):
    session = OrtSession(model, budget=0, created=False)
    session.run(x=X)
    result = recording.shown()
    assert (
        result["runs"]["used"],
        result["operators"],
        result["recording"]["sessions"][0]["load_ns"],
    ) == (1, [], None)


@pytest.mark.parametrize("exclusive", [0, 1])
def test_the_apps_run_options_are_changed_only_with_its_leave(exclusive, recording, model):
    session = OrtSession(model, exclusive_run_options=exclusive)
    options = session.ort.make(39)
    session.run(options, x=X)
    result = recording.shown()
    assert (len(result["operators"]), "runs_not_sampled" in codes(result)) == (
        (2, False) if exclusive else (0, True)
    )
    session.ort.call(46, options)
    with pytest.raises(RuntimeError, match="terminate"):
        session.run(options, x=X)


def test_errors_are_counted_by_type_and_listed(recording, model, tmp_path):
    session = OrtSession(model)
    for _ in range(3):
        with pytest.raises(RuntimeError, match="invalid dimensions"):
            session.run(x=weights(2, 3))
    session.run(x=X)
    with pytest.raises(RuntimeError):
        OrtSession(tmp_path / "absent.onnx")
    with pytest.raises(RuntimeError, match="budget must be a fraction"):
        OrtSession(model, budget=5)
    good, absent = recording.shown()
    assert (good["runs"], good["recording"]["errors"]) == (
        {"total": 4, "used": good["runs"]["used"], "failed": 3},
        {"INVALID_ARGUMENT": 3},
    )
    assert (absent["recording"]["errors"], good["recording"]["process"]["errors"]) == (
        {"NO_SUCHFILE": 1},
        {"BAD_INPUT": 1},
    )
    assert [line["error_type"] for line in recording.told("evaluation_stop")] == [
        "INVALID_ARGUMENT"
    ] * 3 + [None]
    told = recording.told("error")
    assert [line["session"] > 0 for line in told] == [True] * 4 + [False]
    assert all(line["file"] and line["function"] and line["line"] for line in told)
    assert "INVALID_ARGUMENT ×3: Got invalid dimensions" in text("show", recording.file)


def test_refused_runs_leave_no_event_open(recording, model):
    session = OrtSession(model)
    for _ in range(3):
        with pytest.raises(RuntimeError, match="invalid dimensions"):
            session.run(x=weights(2, 3))
    content = recording.file.read_bytes()
    offset, count = np.frombuffer(content, "<u8", 2, 88 + 2 * 16).tolist()
    assert not (np.frombuffer(content, "<u8", count * 8, offset)[::8] & 1 << 16).any()


def test_runs_that_fail_midway_are_said_to_lower_the_means(recording, tmp_path):
    nodes = [
        node("Cast", "x", "index", to=7),
        node("Gather", "w index", "row"),
        node("Sin", "row", "y"),
    ]
    session = OrtSession(save(tmp_path / "m.onnx", nodes, {"x": [1]}, "y", {"w": X}), budget=1)
    for _ in range(100):
        session.run(x=np.zeros(1, "f"))
        with pytest.raises(RuntimeError, match="out of"):
            session.run(x=np.full(1, 9, "f"))
    assert "failed_runs" in codes(recording.shown())


@pytest.mark.parametrize("runtime", [None, OLDEST_RUNTIME], ids=["newest", "oldest"])
def test_a_failed_load_may_be_tried_again(runtime, recording, model, tmp_path):
    session = OrtSession(model, runtime, first_try=tmp_path / "absent.onnx")
    for _ in range(6):
        session.run(x=X)
    failed, loaded = recording.shown()
    assert (failed["recording"]["errors"], failed["recording"]["sessions"]) == (
        {"NO_SUCHFILE": 1},
        [],
    )
    assert (names(loaded), loaded["recording"]["sessions"][0]["runs"]) == (["PRODUCT", "Y"], 6)


def test_operators_on_the_runtimes_own_threads_count(recording, model):
    OrtSession(model, parallel=True).run(x=X)
    assert names(recording.shown()) == ["PRODUCT", "Y"]


def test_the_sample_after_a_slow_run_is_kept(recording, tmp_path):
    nodes = [
        node("Cast", "x", "size", to=7),
        node("Expand", "w size", "wide"),
        node("Sin", "wide", "y"),
    ]
    session = OrtSession(
        save(tmp_path / "m.onnx", nodes, {"x": [1]}, "y", {"w": weights(1)}), budget=1
    )
    for size in [1] * 100 + [4e6] * 10:
        session.run(x=np.full(1, size, "f"))
    sample = recording.shown()["recording"]["after_slow_run"]
    assert sample["number"] > 100
    assert sample["whole"]
    assert [event["name"] for event in sample["events"]] == ["SIZE", "WIDE", "Y"]
    assert "sampled after a slow run" in text("show", recording.file)


def test_many_callers_and_several_models(recording, model):
    small, large = OrtSession(model, budget=1), OrtSession(real("ppocr_cls"), budget=1, threads=2)
    image = weights(1, 3, 48, 192)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: small.run(x=X) if i % 2 else large.run(x=image), range(200)))
    first, second = recording.shown()
    assert [one["runs"]["total"] for one in (first, second)] == [100, 100]
    assert {op["calls"] for op in first["operators"] + second["operators"]} == {1}
    assert names(first) == ["PRODUCT", "Y"]


def test_session_profiling_starts_ends_and_says_what_is_wrong(model, tmp_path):
    ort = Ort(installed("onnxruntime"))
    options = ort.make(10)
    for arguments, reason in [
        ((None, options, tmp_path / "p"), "runtime is null"),
        ((ort.base, None, tmp_path / "p"), "options are null"),
        ((ort.base, options, b""), "prefix is empty"),
        ((ort.base, options, tmp_path / "absent" / "p"), "folder does not exist"),
    ]:
        with pytest.raises(RuntimeError, match=reason):
            check("ort_profiling_start", *arguments)
    plain = OrtSession(model, hooked=False)
    for session, reason in [(None, "session is null"), (plain.session, "not being profiled")]:
        with pytest.raises(RuntimeError, match=reason):
            result_of(check, "ort_profiling_end", ort.base, session)
    check("ort_profiling_start", ort.base, options, tmp_path / "p")
    plain.session = ort.make(7, ort.env, model, options)
    plain.run(x=X)
    path = Path(
        c.string_at(result_of(check, "ort_profiling_end", ort.base, plain.session)).decode()
    )
    assert (path.parent, names(report("show", path))) == (tmp_path, ["PRODUCT", "Y"])


@pytest.mark.parametrize("case", ["beside the library", "by plugin_path", "left out"])
def test_the_plugin_is_found_inside_an_android_package(case, model, tmp_path):
    inside = tmp_path / "base.apk!" / "lib" / "arm64-v8a"
    inside.mkdir(parents=True)
    (tmp_path / "base.apk").touch()
    shutil.copy(LIBRARIES / "libopmeter.so", inside)
    plugin = inside / ("renamed.so" if case == "by plugin_path" else "libopmeter_ort_plugin.so")
    if case != "left out":
        shutil.copy(LIBRARIES / "libopmeter_ort_plugin.so", plugin)
    double = tmp_path / "apk.so"
    execute("cc", "-shared", "-fPIC", ROOT / "tests" / "app" / "doubles" / "apk.c", "-o", double)
    program = """
import sys, in_app
from in_app import *
model, plugin = map(Path, sys.argv[1:])
in_app.LIBRARIES = plugin.parent
assert not os.access(plugin.parent, os.F_OK)
fields = {"plugin_path": bytes(plugin)} if plugin.stem == "renamed" else {}
with recorded_in(model.parent):
    session = OrtSession(model, **fields)
    session.run(x=np.ones((1, 64), "f"))
    session.close()
"""
    settings = {"LD_PRELOAD": str(double), "PYTHONPATH": str(Path(__file__).parent)}
    execute(sys.executable, "-c", program, model, plugin, **settings)
    result = report("show", tmp_path / "app.opr")
    limitation = result["recording"]["model"]["limitation"]
    assert names(result) == ["PRODUCT", "Y"]
    assert plugin.name in limitation if case == "left out" else limitation == ""
