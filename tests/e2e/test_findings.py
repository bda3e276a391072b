"""Findings on the real runtimes, where no timing decides. unit/findings_test.cc has each rule."""

import os
import shlex
import sys

import pytest
from command import FIXTURES, QUICK, call, report, run, text
from models import node, save, weights

CORES = len(os.sched_getaffinity(0))
WORKERS = """
import os, sys, numpy, onnxruntime
model, threads, when = sys.argv[1:]
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(threads)
session = onnxruntime.InferenceSession(model, options) if when == "before" else None
started, start = os.pipe()
allowed, allow = os.pipe()
for _ in range(2):
    if os.fork() == 0:
        session = session or onnxruntime.InferenceSession(model, options)
        session.run(None, {"x": numpy.ones((1, 64), "f")})
        os.write(start, b".")
        os.read(allowed, 1)
        for batch in (1, 2, 2):
            session.run(None, {"x": numpy.ones((batch, 64), "f")})
        os._exit(0)
os.read(started, 1), os.read(started, 1), os.write(allow, b"..")
os.wait(), os.wait()
"""


def found(result):
    return {finding["code"]: finding for finding in result["findings"]}


def test_the_command_of_a_finding_runs_as_it_is_printed(tmp_path):
    model = save(tmp_path / "it's $(a) b.onnx", [node("Sin", "x", "y")], {"x": ["n", "m"]}, "y")
    flags = "--dim", "n=3", "--shape", "x=3x5", "--threads", CORES + 1
    saved = tmp_path / "saved.opm"
    finding = found(run(model, *flags, "-o", saved))["too_many_threads"]
    assert found(report("show", saved))["too_many_threads"] == finding
    shown = text("show", saved).replace("\\\n", "")
    lines = [shlex.split(line) for line in shown.splitlines() if " opmeter compare " in line]
    assert shlex.split(finding["command"]) in lines

    result = report(*shlex.split(finding["command"])[1:], "--seconds", 0.1)
    assert result["changes"] == [{"name": "threads", "a": str(CORES + 1), "b": str(CORES)}]
    assert result["b"]["source"]["inputs"][0]["shape"] == [3, 5]
    assert "too_many_threads" not in found(run(model, "--threads", CORES))


@pytest.mark.parametrize(
    ("threads", "when", "expected"),
    [
        (CORES + 1, "after", {"too_many_threads"}),
        (2, "before", {"session_before_fork"}),
        (1, "before", set()),
    ],
)
def test_a_servers_workers(threads, when, expected, model, tmp_path):
    folder = tmp_path / "recordings"
    done = call("record", "-o", folder, "--", sys.executable, "-c", WORKERS, model, threads, when)
    assert done.returncode == 0, done.stderr
    result = report("show", folder)
    findings = found(result)
    assert findings.keys() & {"too_many_threads", "session_before_fork"} == expected
    assert all("2 processes" in findings[code]["message"] for code in expected)
    first = {row["shape"]: row["latency_ns"]["first"] for row in result["recording"]["shapes"]}
    assert first["1x64"] is None
    assert first["2x64"] > 0


def test_a_real_profile_with_reorders_is_not_told_to_turn_them_off():
    result = report("show", FIXTURES / "onnxruntime" / "plain_cls_1.30.json.gz")
    finding = found(result)["layout_conversions"]
    operators = [result["operators"][row] for row in finding["operators"]]
    assert {op["type"] for op in operators} == {"ReorderInput", "ReorderOutput"}
    assert finding["at_stake_ns"] == sum(op["self_ns"] for op in operators)
    assert "slower without it" in finding["next_step"]
    assert finding["command"] is None
    stakes = [one["at_stake_ns"] or 0 for one in result["findings"]]
    assert stakes == sorted(stakes, reverse=True)


def test_a_gpus_wait_is_not_blamed_on_the_runtime():
    result = report("show", FIXTURES / "onnxruntime" / "async_webgpu_magika_1.32.json.gz")
    assert all("wait for the device" in one["message"] for one in result["findings"][:1])
    assert result["findings"]
    assert "tiny_operators" not in found(result)


def test_names_in_findings_stay_text(tmp_path):
    evil = "\x1b[2J\u202e"
    model = save(
        tmp_path / f"{evil}.onnx",
        [node("MatMul", "x w", "y")],
        {"x": [1, 8]},
        "y",
        {"w": weights(8, 8)},
    )
    shown = text("run", model, *QUICK, "--threads", CORES + 1)
    assert "opmeter compare" in shown
    assert not set(shown) & set("\x1b\u202e")


def test_the_rescaling_after_a_quantised_convolution_is_a_conversion():
    result = report("show", FIXTURES / "onnxruntime" / "quant_magika_int8_1.26.json.gz")
    finding = found(result)["quantise_conversions"]
    assert result["operators"][finding["operators"][0]]["name"].endswith("output_scale_mul")
