"""The Windows agent that the wheel carries, under Wine, on the real onnxruntime.dll."""

import contextlib
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import BUILD, OLDEST_RUNTIME, call, command_line, report, run, run_on
from models import real, real_inputs
from test_agent import onnx_with_weights_apart
from test_failures import wait_for
from wine import WINDOWS_RUNTIME, windows_path

pytest_plugins = ["wine"]

AGENT = BUILD / "libexec" / "opmeter" / "agents" / "windows-x86_64" / "opmeter-agent.exe"


def processes():
    found = []
    for line in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if line.read_bytes().split(b"\0")[0].endswith(b"opmeter-agent.exe"):
                found.append(line)
    return found


@pytest.fixture
def windows(wine, tmp_path):
    """The flags for an agent whose program, runtime and folders all have names outside ASCII."""
    home = tmp_path / "Zoë 模型"
    package = home / "venv" / "Lib" / "site-packages" / "onnxruntime" / "capi"
    package.mkdir(parents=True)
    (home / "scratch").mkdir()
    (package / WINDOWS_RUNTIME.name).symlink_to(WINDOWS_RUNTIME)
    settings = wine.settings | {
        "OPMETER_CACHE": windows_path(home / "cache"),
        "OPMETER_SCRATCH": windows_path(home / "scratch"),
    }
    words = ["env", *(f"{name}={value}" for name, value in settings.items())]
    command = shlex.join([*words, "wine", shutil.copy(AGENT, home)])
    yield "--on", "exec:" + command, "--runtime-lib", windows_path(home / "venv")
    wait_for(lambda: not processes())
    assert list((home / "scratch").iterdir()) == []
    assert {path.name.partition("-")[0] for path in home.glob("cache/sent/*")} <= {"model"}
    assert list(home.glob("cache/sent/*lease*")) == []


def test_minilm_is_profiled_and_gives_the_outputs_of_linux(windows, tmp_path):
    model, inputs = real("minilm"), real_inputs("minilm")
    here = run_on(model, inputs, tmp_path)[1]
    result, there = run_on(model, inputs, tmp_path, *windows)
    np.testing.assert_allclose(there["last_hidden_state"], here["last_hidden_state"], atol=1e-5)
    assert result["linked_share"] >= 0.99
    assert result["source"]["machine"].endswith("x86_64, Windows")
    assert result["peak_memory_bytes"] > model.stat().st_size
    assert result["roofline"]["roof"]


def test_weights_apart_and_a_second_run(windows, tmp_path):
    model = onnx_with_weights_apart(tmp_path)
    stamps = []
    for _ in range(2):
        assert run(model, *windows)["linked_share"] == 1
        (stored,) = tmp_path.glob("*/cache/sent/*/data/weights")
        stamps.append(stored.stat().st_mtime_ns)
    assert stamps[0] == stamps[1]


def test_two_sides_take_turns(windows):
    quick = "--threads", 2, "--seconds", 1
    result = report("compare", real("magika"), "--b-opt-level", "disable", *quick, *windows)
    assert result["ratio"]["low"] > 0
    assert result["outputs"]["shared"][0]["largest_error"] < 1e-4


def test_against_an_old_runtime_on_linux(windows):
    """The Windows side is paused several times in a row, and its runs are shorter than a tick."""
    sides = "--a-runtime-lib", OLDEST_RUNTIME, "--b-on", windows[1], "--b-runtime-lib", windows[3]
    result = report(
        "compare",
        real("silero"),
        "--shape",
        "input=1x512",
        *sides,
        "--threads",
        1,
        "--seconds",
        1,
        "--timeout",
        30,
    )
    assert result["b"]["cpu_ns"] > 0


def test_a_missing_runtime_is_named_as_windows_names_it(windows, model):
    assert "give a onnxruntime.dll with" in call("run", model, *windows[:2]).stderr


def test_a_killed_desk_leaves_nothing(windows, model):
    with subprocess.Popen(command_line("run", model, "--seconds", 600, *windows)) as desk:
        wait_for(lambda: len(processes()) == 2)
        desk.kill()
