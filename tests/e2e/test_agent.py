"""The agent at the far end of a pipe, with no folder in common with the desk."""

import os
import shutil
import signal
import subprocess

import pytest
from command import AGENT, FIXTURES, OLDEST_RUNTIME, command_line, error, report, run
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
    return result.keys(), result["source"], result["runs"], operators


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
    assert report("doctor", *apart) == report("doctor")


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
        ("pi", "give exec: and a command"),
        ("exec:true", "it ended before an agent answered"),
        ("exec:echo Welcome", 'it printed "Welcome" in place of'),
        ("exec:echo opmeter-agent 999", "its agent speaks version 999"),
        (f"exec:{AGENT} </dev/null", "agent has gone"),
    ],
    ids=["form", "silent", "banner", "version", "gone"],
)
def test_what_is_no_agent_is_refused(place, words, model):
    assert words in error("run", model, "--on", place)
