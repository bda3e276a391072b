"""--on ssh://, through the real ssh and a real sshd on loopback."""

import getpass
import json
import os
import pty
import re
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from command import CACHE, CUSTOM_OPS, call, codes, command_line, error, report, run, text
from loopback_ssh import board_in
from models import node, real, save, weights
from test_agent import without_times
from test_failures import wait_for

THERE = "--on", "ssh://board"
RUNTIME = "--runtime-lib", sys.prefix
ON = *THERE, *RUNTIME


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with board_in(tmp_path_factory.mktemp("board"), CACHE) as board:
        yield board


def kinds_of_files(board):
    return sorted(path.name.split("-")[0] for path in board.cache.glob("sent/*"))


def assert_nothing_is_left(board):
    wait_for(lambda: not board.processes())
    assert list(board.scratch.iterdir()) == []
    for path in board.cache.glob("sent/*"):
        assert re.fullmatch("(agent|model)-[0-9a-f]{16}", path.name)


@pytest.fixture
def board(server, monkeypatch):
    """With an empty cache. Every test must leave no process and no partial file there."""
    monkeypatch.setenv("PATH", server.path())
    shutil.rmtree(server.cache / "sent", ignore_errors=True)
    server.wire.reset()
    yield server
    assert_nothing_is_left(server)


def wide(path, size=2048):
    return save(
        path, [node("MatMul", "x w", "y")], {"x": ["n", size]}, "y", {"w": weights(size, size)}
    )


def test_a_report_is_the_local_one_and_a_second_run_sends_no_model(board, tmp_path):
    model = wide(tmp_path / "it's $(a) `model`; ü.onnx")
    here = run(model, "--threads", 1)
    there = run(model, "--threads", 1, *ON, "-o", tmp_path / "p.opm")
    assert without_times(there) == without_times(here)
    assert (here["source"]["target"], there["source"]["target"]) == (None, "ssh://board")
    assert f"machine  ssh://board · {there['source']['machine']}" in text(
        "show", tmp_path / "p.opm"
    )
    assert stat.S_IMODE((board.cache / "sent").stat().st_mode) == 0o700
    assert board.wire.sent > model.stat().st_size > 16e6

    board.wire.reset()
    run(shutil.copy(model, tmp_path / "copy.onnx"), "--threads", 1, *ON)
    assert board.wire.sent < 100_000


def test_a_damaged_model_or_agent_is_sent_again(board, model):
    run(model, *ON)
    files = {path: path.read_bytes() for path in board.cache.glob("sent/**/*") if path.is_file()}
    for path, content in files.items():
        path.write_bytes(bytes(len(content)))
    assert run(model, *ON)["linked_share"] == 1
    assert {path: path.read_bytes() for path in files} == files


def test_inputs_are_sent_once_and_never_stored(board, tmp_path):
    model = save(tmp_path / "m.onnx", [node("ReduceSum", "x", "y")], {"x": ["n", 1024]}, "y")
    (tmp_path / "samples").mkdir()
    for rows in 1000, 1001, 1002:
        np.savez(tmp_path / "samples" / f"{rows}.npz", x=weights(rows, 1024))
    report("doctor", *THERE)
    board.wire.reset()
    flags = "--inputs", tmp_path / "samples", "--metric", "p90", "--seconds", 1
    result = report("compare", model, "--b-opt-level", "disable", *flags, *ON)
    assert result["outputs"]["samples"] == 3
    assert 12e6 < board.wire.sent < 14e6
    assert sum(path.stat().st_size for path in board.cache.glob("sent/model-*/*")) < 100_000


def test_two_machines_are_said_to_take_no_turns(board, model, tmp_path):
    nodes = [node("MatMul", "x w", "product"), node("Sin", "product", "y")]
    constants = {"w": weights(64, 32768)}
    slower = save(tmp_path / "wide.onnx", nodes, {"x": ["batch", 64]}, "y", constants)
    sides = "--b-on", "ssh://board", "--b-runtime-lib", sys.prefix, "--threads", 1
    result = report("compare", model, slower, *sides, "--seconds", 1)
    assert [result[side]["source"]["target"] for side in "ab"] == [None, "ssh://board"]
    assert (result["verdict"], "two_machines" in codes(result)) == ("slower", True)
    same = "--a-on", "ssh://board", "--b-on", "ssh://board", *RUNTIME, "--seconds", 0.5
    assert "two_machines" not in codes(report("compare", model, *same))


def test_tune_optimize_and_doctor(board, model, tmp_path):
    quick = "--threads", 1, "--backend", "cpu", "--seconds", 1
    assert report("tune", model, *quick, *ON)["source"]["target"] == "ssh://board"
    result = report("optimize", model, "-o", tmp_path / "fast.onnx", *quick, *ON)
    assert result["source"]["target"] == "ssh://board"
    found = report("doctor", "--on", f"ssh://{getpass.getuser()}@board:{board.port}", *RUNTIME)
    assert found["runtimes"][0]["version"] == report("doctor")["runtimes"][0]["version"]


def test_advice_is_for_that_machine(board, model):
    findings = run(model, "--opt-level", "disable", *ON)["findings"]
    (command,) = (one["command"] for one in findings if one["code"] == "optimisation_off")
    assert "--on ssh://board" in (command if isinstance(command, str) else " ".join(command))


def test_a_mistake_in_the_flags_is_found_before_the_model_is_sent(board, model):
    assert "no KV cache" in error("run", model, "--context", 16, *ON)
    assert kinds_of_files(board) == ["agent"]
    message = error("run", model, "--custom-ops", "own.so", *ON)
    assert message.endswith("--custom-ops is a path on ssh://board")


def test_a_runtime_is_a_path_there(board, model):
    message = error("run", model, *THERE)
    assert "on ssh://board: ONNX Runtime was not found" in message
    assert "runtime/bin/pip install onnxruntime`, and give --runtime-lib runtime" in message
    hostile = f"{board.scratch}/$(touch {board.scratch}/a)';touch b"
    assert f"{hostile}: No such file" in error("run", model, *THERE, "--runtime-lib", hostile)
    (board.cache.parent / "own runtime").symlink_to(sys.prefix)
    assert run(model, *THERE, "--runtime-lib", "~/own runtime/bin/python")["operators"]


def test_an_unknown_host_is_refused_by_ssh(board, model):
    done = call("run", model, "--on", "ssh://stranger", start_new_session=True)
    assert done.returncode == 2
    assert "ssh: Host key verification failed" in done.stderr
    assert kinds_of_files(board) == []


def test_ssh_can_ask_at_the_terminal(board):
    pid, terminal = pty.fork()
    if pid == 0:
        line = command_line("doctor", "--on", "ssh://new", *RUNTIME)
        os.execv(line[0], line)
    seen = b""
    with open(terminal, "r+b", buffering=0) as stream:
        for wanted, answer in (b"(yes/no", b"yes\n"), (b"agents for", b""):
            while wanted not in seen:
                seen += stream.read(4096)
            stream.write(answer)
        assert os.waitpid(pid, 0)[1] == 0
    assert b"ssh://new" in seen


@pytest.mark.parametrize(
    "place",
    ["ssh://", "ssh://-oProxyCommand=x", "ssh://a;b", "ssh://me:hunter2@pi", "ssh://pi/home"],
)
def test_a_place_that_is_no_host_never_reaches_ssh(place, model, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    message = error("run", model, "--on", place)
    assert "give ssh://[USER@]HOST[:PORT]" in message
    assert "hunter2" not in message


def has_profiled(board):
    return any(name.endswith(".json") for *_, names in os.walk(board.scratch) for name in names)


def is_in_a_run(board):
    def maps(pid):
        try:
            return Path(f"/proc/{pid}/maps").read_text()
        except OSError:
            return ""

    return any("custom_ops" in maps(pid) for pid in board.processes())


@pytest.fixture(scope="module")
def stages(server, tmp_path_factory):
    """For each: the command, a test that it has got that far, and whether it has results."""
    folder = tmp_path_factory.mktemp("stages")
    large = wide(folder / "large.onnx")
    quick = wide(folder / "quick.onnx", 64)
    hangs = save(folder / "hangs.onnx", [node("Hang", "x", "y", domain="test")], {"x": [1]}, "y")
    wire = server.wire
    for_long = "--seconds", 600
    return {
        "login": (("run", quick), lambda: wire.sent > 1000, False),
        "agent": (("run", quick), lambda: wire.sent > 200_000, False),
        "model": (("run", large), lambda: wire.sent > 12e6, False),
        "inputs": (("run", quick, "--dim", "n=65536"), lambda: wire.sent > 8e6, False),
        "first run": (
            ("run", hangs, "--custom-ops", CUSTOM_OPS),
            lambda: is_in_a_run(server),
            False,
        ),
        "timing": (("run", quick, "--warmup", 1, *for_long), lambda: wire.received > 3e6, True),
        "profiling": (("run", real("magika"), "--runs", 3), lambda: has_profiled(server), True),
    }


def stop_at(stage, board, stages, stop, *flags):
    words, has_got_there, keeps = stages[stage]
    reached = []
    board.wire.is_dead = lambda: bool(reached) or (has_got_there() and not reached.append(1))
    with subprocess.Popen(
        command_line(*words, *ON, "--json", *flags),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(board.wire.is_dead)
        stop(process)
        stdout, stderr = process.communicate(timeout=60)
    if keeps:
        result = json.loads(stdout)
        assert (result["latency_ns"]["median"] > 0, result["operators"]) == (True, [])
        assert "interrupted" in codes(result)
    else:
        assert stdout == ""
    return process.returncode, stderr.rstrip().rpartition("\n")[2]


STAGES = ["login", "agent", "model", "inputs", "first run", "timing", "profiling"]


@pytest.mark.parametrize("stage", STAGES)
def test_a_link_that_is_cut(stage, board, stages):
    status, message = stop_at(stage, board, stages, lambda _: board.wire.cut())
    words = "ssh could not connect" if stage == "login" else "was lost"
    assert (status, "ssh://board" in message, words in message) == (2, True, True)
    wait_for(lambda: not board.processes())
    assert ("model" in kinds_of_files(board)) == (STAGES.index(stage) > STAGES.index("model"))


@pytest.mark.parametrize("stage", ["agent", "model", "first run", "timing"])
def test_a_link_that_goes_silent(stage, board, stages):
    status, message = stop_at(stage, board, stages, lambda _: None, "--timeout", 15)
    assert (status, "silent" in message) == (2, True)


@pytest.mark.parametrize("stage", ["agent", "model", "timing"])
def test_ctrl_c(stage, board, stages):
    stop = lambda process: os.killpg(process.pid, signal.SIGINT)  # noqa: E731
    # The wire lets nothing through by then, so the board has to notice the silence.
    assert stop_at(stage, board, stages, stop, "--timeout", 15)[0] == -signal.SIGINT


@pytest.mark.parametrize(
    ("command", "stage"), [("compare", "timing +█"), ("tune", "opt-level basic")]
)
def test_races_that_are_cut_keep_those_that_were_finished(command, stage, board, model):
    """The progress bar tells when a pair of processes, or a setting's race, is finished."""
    terminal, own_end = pty.openpty()
    line = command_line(command, model, *ON, "--threads", 1, "--seconds", 6, "--json")
    settings = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=own_end, env=settings) as process:
        os.close(own_end)
        seen = b""
        while not re.search(stage.encode(), seen):
            seen += os.read(terminal, 4096)
        board.wire.cut()
        result = json.loads(process.communicate(timeout=60)[0])
    os.close(terminal)
    assert (process.returncode, "interrupted" in codes(result)) == (2, True)
    assert result["ratio"]["estimate"] > 0 if command == "compare" else result["trials"]
