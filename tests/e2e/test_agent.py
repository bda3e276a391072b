"""The agent at the far end of a pipe, with no folder in common with the desk."""

import os
import random
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from command import AGENT, BUILD, FIXTURES, OLDEST_RUNTIME, call, command_line, error, report, run
from models import node, real, save, weights
from test_failures import children_of, wait_for


def onnx_with_weights_apart(folder):
    nodes = [node("MatMul", "x w", "product"), node("Relu", "product", "y")]
    (folder / "data").mkdir()
    stored = {"save_as_external_data": True, "location": "data/weights"}
    # The weights are sent in more than one piece.
    return save(
        folder / "m.onnx", nodes, {"x": ["n", 2048]}, "y", {"w": weights(2048, 2048)}, **stored
    )


def copy_of(fixture):
    return lambda folder: shutil.copy(FIXTURES / fixture, folder)


def without_times(result):
    fields = "name", "type", "backend", "family", "calls", "link", "source_nodes", "flops"
    operators = sorted(str([op[field] for field in fields]) for op in result["operators"])
    source = result["source"] | {"target": None, "processor": None}
    return result.keys(), source, result["runs"], operators


@pytest.mark.parametrize(
    ("make", "flags"),
    [
        (onnx_with_weights_apart, ()),
        (onnx_with_weights_apart, ("--runtime-lib", OLDEST_RUNTIME)),
        (copy_of("tflite_models/conv_int8.tflite"), ()),
        (copy_of("tensorflow_models/conv.graphdef.pb"), ()),
    ],
    ids=["onnx", "oldest", "tflite", "tensorflow"],
)
def test_a_report_through_a_pipe_is_the_local_one(make, flags, apart, tmp_path):
    model = make(tmp_path)
    here = run(model, "--threads", 1, *flags)
    there = run(model, "--threads", 1, *flags, *apart)
    assert there["operators"]
    assert without_times(there) == without_times(here)
    assert there["peak_memory_bytes"] > 0
    assert (there["roofline"] is None) == (here["roofline"] is None)


def test_compare_and_doctor_go_through_it_too(apart, model):
    result = report("compare", model, "--b-opt-level", "disable", "--seconds", 0.5, *apart)
    assert result["outputs"]["shared"][0]["largest_error"] == 0
    assert report("doctor", *apart)["runtimes"][:3] == report("doctor")["runtimes"][:3]


def test_a_stopped_agent_leaves_nothing(scratch):
    line = command_line("run", real("minilm"), "--runs", 3)
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        wait_for(lambda: list(scratch.glob("opmeter*")))
        (agent,) = children_of(process.pid)
        os.kill(int(agent), signal.SIGTERM)
        assert b"agent" in process.communicate()[1]
    assert (process.returncode, list(scratch.glob("opmeter*"))) == (2, [])


@pytest.mark.parametrize(
    ("place", "words"),
    [
        ("pi", "give ssh://HOST, or exec: and a command"),
        ("exec:true", "the command ended before an agent answered"),
        ("exec:echo Welcome", 'the command printed "Welcome" in place of'),
        ("exec:echo opmeter-agent 2", "its agent speaks version 2 of the protocol"),
        (f"exec:{AGENT} </dev/null", "was lost"),
        ("exec:printf 'opmeter-agent 3\\r\\n'", "leave out its -t"),
        (f"exec:{AGENT} </dev/null; yes 2>&-", "sent an invalid reply"),
    ],
    ids=["form", "silent", "banner", "version", "gone", "terminal", "nonsense"],
)
def test_what_is_no_agent_is_refused(place, words, model):
    assert words in error("run", model, "--on", place)


@pytest.fixture
def shell(tmp_path):
    """The flags for a shell with a cache of its own, and that cache's folder of sent files."""

    def flags(settings=""):
        command = f"OPMETER_CACHE={shlex.quote(str(tmp_path / 'cache'))} {settings} sh"
        return "--on", "exec:" + command, "--runtime-lib", sys.prefix

    return flags, tmp_path / "cache" / "sent"


def square(folder, size):
    nodes, constants = [node("MatMul", "x w", "y")], {"w": weights(size, size)}
    return save(folder / f"{size}.onnx", nodes, {"x": [1, size]}, "y", constants)


def test_the_cache_is_bounded_and_loses_what_was_used_longest_ago(shell, tmp_path):
    flags, sent = shell
    (sent / "part-of-a-killed-agent").mkdir(parents=True)
    old_agent = sent / "agent-0123456789abcdef"
    old_agent.write_bytes(bytes(5_000_000))
    bounded = flags("OPMETER_SENT_BYTES=40000000")

    def models_after(size):
        assert run(square(tmp_path, size), *bounded)["operators"]
        sizes = (path.stat().st_size for path in sent.glob("model-*/*"))
        return {round((size / 4) ** 0.5) for size in sizes if size > 1e6}

    assert [models_after(size) for size in (2000, 2001, 2000, 2002)] == [
        {2000},
        {2000, 2001},
        {2000, 2001},
        {2000, 2002},
    ]
    assert (old_agent.exists(), list(sent.glob("part-*"))) == (False, [])
    # One that is over the bound still runs.
    assert 3300 not in models_after(3300)


def test_a_full_disk_is_named(tmp_path):
    if subprocess.run(["unshare", "-Urm", "true"]).returncode != 0:
        pytest.skip("this machine allows no mount namespace")
    (tmp_path / "disk").mkdir()
    model = square(tmp_path, 2000)

    def fails_with(room, program):
        script = f"""cd {tmp_path}; mount -t tmpfs -o size={room} none disk
            OPMETER_CACHE={tmp_path}/disk {program}; ls disk/sent >left"""
        place = "exec:unshare -Urm sh -c " + shlex.quote(script)
        done = call("run", model, "--on", place, "--runtime-lib", sys.prefix)
        assert (done.returncode, (tmp_path / "left").read_text()) == (2, "")
        return done.stderr

    assert "the disk is full: the model needs 16.0 MB" in fails_with("8m", AGENT)
    assert "No space left on device" in fails_with("64k", "sh")


def test_a_shell_is_sent_the_agent_for_its_machine(shell, tmp_path):
    flags, sent = shell

    def as_machine(name):
        (tmp_path / "uname").write_text(f'#!/bin/sh\n[ "$1" = -s ] && echo Linux || echo {name}')
        (tmp_path / "uname").chmod(0o700)
        return call("doctor", *flags(f"PATH={tmp_path}:$PATH"))

    assert "it is a linux-armv7l machine" in as_machine("armv7l").stderr
    other = {"x86_64": "aarch64", "aarch64": "x86_64"}[os.uname().machine]
    as_machine(other)
    (agent,) = sent.iterdir()
    carried = BUILD / "libexec" / "opmeter" / "agents" / f"linux-{other}" / "opmeter-agent"
    assert agent.read_bytes() == carried.read_bytes()


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        ("-e API_TOKEN='hunter2 too' box", "-e *** box"),
        ("--password hunter2 pi", "--password *** pi"),
        ("sshpass -p hunter2 ssh -p 22 pi", "sshpass -p *** ssh -p 22 pi"),
        ("sshpass -phunter2 ssh", "sshpass *** ssh"),
        ("sh -c 'login --token hunter2'", "sh -c ***"),
        ("-o StrictHostKeyChecking=yes -i ~/key pi", "-o StrictHostKeyChecking=yes -i ~/key pi"),
    ],
)
def test_only_a_secret_in_the_command_is_masked(words, shown):
    found = report("doctor", "--runtime-lib", "/none", "--on", f"exec:: {words} ; {AGENT}")
    assert found["target"] == f"exec:: {shown} ; {AGENT}"
    assert "hunter2" not in str(found)


# Passes bytes on late, and counts the blocks.
DELAY = """
import os, sys, time
with open(sys.argv[1], "wb", buffering=0) as count:
    while block := os.read(0, 1 << 20):
        time.sleep(0.1)
        count.write(b".")
        os.write(1, block)
"""


def test_more_runs_or_turns_take_no_more_exchanges(model, tmp_path):
    """Each exchange waits for the link, so none may come between two runs that are timed."""

    def exchanges(*words):
        delay = shlex.join([sys.executable, "-c", DELAY, str(tmp_path / "count")])
        report(*words, "--threads", 1, "--on", f"exec:{delay} | {AGENT}")
        return (tmp_path / "count").stat().st_size

    # The slack is for a roof that is measured, or a profile that is taken again on a busy machine.
    few = exchanges("run", model, "--runs", 3, "--warmup", 1)
    assert exchanges("run", model, "--seconds", 4) < few + 12
    # Twenty processes each take at least four turns, and a turn is a run and a pause.
    assert exchanges("compare", model, "--seconds", 0.1) < 20 * 10


def test_what_the_command_prints_cannot_drive_the_terminal():
    done = call("doctor", "--on", f"exec:printf '\\033[2J' >&2; exec {AGENT}")
    assert (done.returncode, done.stderr) == (0, "agent: \\x1b[2J\n")


# Changes one byte of what passes through it.
SPOIL = """
import os, sys
place, byte = map(int, sys.argv[1:])
while block := bytearray(os.read(0, 65536)):
    if 0 <= place < len(block):
        block[place] = byte
    place -= len(block)
    sys.stdout.buffer.write(block)
    sys.stdout.flush()
"""


@pytest.mark.sanitized
@pytest.mark.parametrize("seed", range(int(os.environ.get("OPMETER_SPOILS", 6))))
def test_a_spoilt_reply_is_an_error_or_a_report(seed, tmp_path):
    choice = random.Random(seed)
    spoil = [sys.executable, "-c", SPOIL, choice.randrange(16, 4000), choice.choice([0, 127, 255])]
    place = f"exec:OPMETER_CACHE={tmp_path} {AGENT} | {shlex.join(map(str, spoil))}"
    model = FIXTURES / "tflite_models" / "conv_int8.tflite"
    done = call("run", model, "--runs", 3, "--warmup", 1, "--timeout", 10, "--on", place)
    assert done.returncode in (0, 2, 4), done.stderr
    assert "latency" in done.stdout or done.stderr.splitlines()[-1].startswith("opmeter: ")
