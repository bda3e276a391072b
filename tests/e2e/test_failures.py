"""Bad input, runtimes that misbehave, and interruptions."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from command import BUILD, CUSTOM_OPS, OLDEST_RUNTIME, ROOT, command_line, error, report
from models import node, real, save


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "git lfs pull"),
        (b"<!DOCTYPE html>", "web page"),
        (b'[\n{"cat" : "Session"', "opmeter show"),
        (bytes(range(256)), "damaged"),
    ],
    ids=range(5),
)
def test_what_is_no_model_says_so(content, cause, tmp_path):
    (tmp_path / "m.onnx").write_bytes(content)
    assert cause in error("run", tmp_path / "m.onnx")


@pytest.mark.sanitized
def test_a_model_that_is_missing_cut_or_invalid(tmp_path):
    assert "No such file" in error("run", tmp_path / "absent\x1b.onnx")
    assert "folder" in error("run", tmp_path)
    (tmp_path / "cut.onnx").write_bytes(real("magika").read_bytes()[:100_000])
    assert "cut short" in error("run", tmp_path / "cut.onnx")
    invalid = save(tmp_path / "m.onnx", [node("Nonsense", "x", "y")], {"x": [1]}, "y")
    assert "Nonsense" in error("run", invalid)
    cycle = save(
        tmp_path / "m.onnx", [node("Add", "x b", "a"), node("Sin", "a", "b")], {"x": [1]}, "b"
    )
    assert "cycle" in error("run", cycle)


@pytest.mark.parametrize(
    "flags",
    [
        "--runs 0",
        "--runs -1",
        "--runs 1e3",
        "--seconds nan",
        "--top x",
        "--by colour",
        "--opt-level 9",
        "--shape x",
        "--shape x=1x",
        "--shape x=-1x64",
        "--dim batch=1,,2",
        "--dim batch=1 --dim batch=2",
        "--session-config key",
        "--backend-option a=b",
        "--custom-ops absent.so",
        "--frobnicate",
    ],
)
def test_a_bad_flag_is_named(model, flags):
    assert flags.split()[0] in error("run", model, *flags.split())


def test_a_shape_too_large_for_memory(model, tmp_path):
    assert "too large for memory" in error("run", model, "--dim", "batch=100000000000")
    huge = {"size": np.array([1 << 45])}
    grows = save(tmp_path / "m.onnx", [node("Expand", "x size", "y")], {"x": [1]}, "y", huge)
    assert "needs too much memory" in error("run", grows)


def faulty(tmp_path, kind):
    model = save(tmp_path / "m.onnx", [node(kind, "x", "y", domain="test")], {"x": [1]}, "y")
    return "run", model, "--custom-ops", CUSTOM_OPS


def test_a_runtime_that_crashes_exits_or_hangs(tmp_path):
    crash = error(*faulty(tmp_path, "Crash"), status=4)
    assert crash.endswith("crashed (Segmentation fault), after printing: last \\x1b[31mwords")
    assert "with status 7" in error(*faulty(tmp_path, "Exit"), status=4)
    assert "no answer in 3 s" in error(*faulty(tmp_path, "Hang"), "--timeout", 3, status=4)


def test_the_timeout_is_of_one_run(tmp_path):
    # A round of profiling is one request, of three runs of a second each.
    assert report(*faulty(tmp_path, "Slow"), "--runs", 1, "--warmup", 1, "--timeout", 2.5)[
        "operators"
    ]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def children_of(pid):
    with contextlib.suppress(OSError):  # A process can end at any point.
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return []


def workers_of(process):
    return [worker for agent in children_of(process.pid) for worker in children_of(agent)]


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("stage", ["warming up", "profiling"])
def test_an_interrupt_leaves_only_what_was_measured(number, stage, tmp_path, scratch):
    runs = ["--runs", 3] if stage == "profiling" else ["--warmup", 100_000]
    process = subprocess.Popen(
        command_line("run", real("minilm"), *runs, "-o", tmp_path / "p.opm"),
        stderr=subprocess.PIPE,
        start_new_session=True,
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    if stage == "profiling":
        wait_for(
            lambda: any(name.endswith(".json") for *_, names in os.walk(scratch) for name in names)
        )
    workers = wait_for(lambda: workers_of(process)) + children_of(process.pid)
    os.killpg(process.pid, number)
    said = process.communicate()[1]
    assert process.returncode == -number
    assert all(map(has_ended, workers))
    assert list(scratch.glob("opmeter*")) == []
    if stage == "profiling":
        assert report("show", tmp_path / "p.opm")["runs"]["used"] == 3
        assert said.endswith(
            b"opmeter: stopped; the report covers the runs that finished before that\n"
        )
    else:
        assert (said, list(tmp_path.iterdir())) == (b"", [])


def test_a_worker_does_not_outlive_a_killed_opmeter(tmp_path):
    process = subprocess.Popen(command_line(*faulty(tmp_path, "Hang")))
    (worker,) = wait_for(lambda: workers_of(process))
    wait_for(lambda: "custom_ops" in Path(f"/proc/{worker}/maps").read_text())
    (agent,) = children_of(process.pid)
    process.kill()
    process.wait()
    assert wait_for(lambda: has_ended(worker) and has_ended(agent))


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    """A copy of opmeter that no Python environment serves."""
    for folder in ("bin", "libexec"):
        shutil.copytree(BUILD / folder, tmp_path / "opt" / folder)
    monkeypatch.setattr("command.OPMETER", tmp_path / "opt/bin/opmeter")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)


def test_a_missing_runtime_says_what_to_install(model, elsewhere):
    assert "pip install onnxruntime" in error("run", model)
    assert "pip install onnxruntime" in report("doctor")["runtimes"][0]["problem"]


def test_the_order_in_which_a_runtime_is_looked_for(elsewhere, monkeypatch):
    def found(*flags):
        runtime = report("doctor", *flags)["runtimes"][0]
        assert "cpu" in runtime["backends"]
        return runtime["found_in"]

    monkeypatch.setenv("PATH", str(ROOT / ".venv/bin"))
    assert found() == "python3 on the PATH"
    monkeypatch.setenv("VIRTUAL_ENV", str(ROOT / ".venv"))
    assert found() == "VIRTUAL_ENV"
    assert (
        found("--runtime-lib", OLDEST_RUNTIME.parent)
        == found("--runtime-lib", ROOT / ".venv")
        == "--runtime-lib"
    )


def test_a_runtime_lib_that_is_none(model):
    assert "No such file" in error("run", model, "--runtime-lib", "absent.so")
    assert "cannot load the runtime" in error("run", model, "--runtime-lib", model)
    assert "no OrtGetApiBase" in error("run", model, "--runtime-lib", CUSTOM_OPS)
