"""Runs the opmeter that ./dev built."""

import json
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("OPMETER_BUILD", "build/release")
OPMETER = BUILD / "bin" / "opmeter"
AGENT = shlex.quote(str(BUILD / "libexec" / "opmeter" / "opmeter-agent"))  # For a shell.
FIXTURES = ROOT / "tests" / "fixtures"
CACHE = Path(os.environ.get("OPMETER_CACHE", Path.home() / ".cache" / "opmeter"))
OLDEST_RUNTIME = CACHE / "runtimes" / "libonnxruntime.so.1.16.3"
HEADERS = CACHE / "onnxruntime-headers" / "include" / "onnxruntime" / "core" / "session"
CUSTOM_OPS = BUILD / "tests" / "libcustom_ops.so"
QUICK = ("--runs", 3, "--warmup", 1)


def onnxruntime_headers():
    """They come from conda-forge. Without them the test skips, but never in CI."""
    if not HEADERS.exists() and "OPMETER_REQUIRE_CONDA" not in os.environ:
        pytest.skip("ONNX Runtime's headers are installed with micromamba, which is not here")
    return HEADERS


def command_line(*arguments):
    return [str(word) for word in (OPMETER, *arguments)]


def call(*arguments, **options):
    return subprocess.run(
        command_line(*arguments), capture_output=True, encoding="utf-8", timeout=300, **options
    )


def execute(*words, cwd=None, **settings):
    """Any program, which must succeed."""
    done = subprocess.run(
        list(map(str, words)),
        env=os.environ | settings,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def text(*arguments, **options):
    done = call(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def report(*arguments, **options):
    return json.loads(text(*arguments, "--json", **options))


def run(model, *flags, **options):
    return report("run", model, *QUICK, *flags, **options)


def error(*arguments, status=2, **options):
    """The one line that a failed command prints."""
    done = call(*arguments, **options)
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    (line,) = done.stderr.splitlines()
    assert line.startswith("opmeter: ")
    return line


def codes(result):
    return {warning["code"] for warning in result["warnings"]}


def self_time(result, kind=None):
    return sum(op["self_ns"] for op in result["operators"] if kind in (None, op["type"]))


def links(result):
    """Each linked operator's source nodes, in a form that can be compared."""
    return sorted(sorted(op["source_nodes"]) for op in result["operators"] if op["source_nodes"])


def shapes(result):
    return {tensor["name"]: tensor["shape"] for tensor in result["source"]["inputs"]}


def run_on(model, inputs, folder, *flags):
    """The report, and the outputs that were saved."""
    np.savez(folder / "in.npz", **inputs)
    files = ("--input", folder / "in.npz", "--save-outputs", folder / "out.npz")
    return run(model, *files, *flags), dict(np.load(folder / "out.npz"))


def assert_equal_arrays(ours, theirs):
    assert ours.keys() == theirs.keys()
    for name, array in ours.items():
        np.testing.assert_array_equal(array, theirs[name], name, strict=True)


def assert_times_add_up(result):
    assert self_time(result) + result["unattributed_ns"] == result["latency_ns"]["mean"]
