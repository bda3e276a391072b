"""The example apps, built against the installed package and run on the real runtimes."""

import json
import shlex
import sys

import pytest
from command import FIXTURES, HEADERS, ROOT, codes, execute, onnxruntime_headers, report
from in_app import installed


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    execute("cmake", "--install", ROOT / "build" / "release", "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def apps(prefix):
    # The wheel lacks the name by which its library is loaded.
    runtime = prefix / "libonnxruntime.so.1"
    runtime.symlink_to(installed("onnxruntime"))
    settings = {
        "CMAKE_PREFIX_PATH": prefix,
        "LITERT_LIBRARY": installed("litert"),
        "ONNXRUNTIME_LIBRARY": runtime,
        "ONNXRUNTIME_INCLUDE": HEADERS if HEADERS.exists() else "",
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    execute("cmake", "-GNinja", "-S", ROOT / "examples", "-B", prefix / "apps", *flags)
    execute("cmake", "--build", prefix / "apps")
    return prefix / "apps"


def test_the_installed_command_runs_and_records(prefix, model, tmp_path):
    command = prefix / "bin" / "opmeter"
    done = execute(command, "run", model, "--runs", 3, "--json", VIRTUAL_ENV=sys.prefix)
    assert len(json.loads(done.stdout)["operators"]) == 2
    program = ROOT / "tests" / "programs" / "onnx_app.py"
    assert (
        "PRODUCT"
        in execute(
            command, "record", "-o", tmp_path / "r", "--", sys.executable, program, model
        ).stderr
    )


def test_stages_through_pkg_config(prefix, tmp_path):
    (package,) = prefix.rglob("opmeter.pc")
    flags = execute("pkg-config", "--cflags", "--libs", package).stdout
    execute("cc", ROOT / "examples" / "stages.c", "-o", tmp_path / "app", *shlex.split(flags))
    done = execute(tmp_path / "app", tmp_path / "a.opr", LD_LIBRARY_PATH=str(package.parents[1]))
    assert done.stderr.count("session 1: unlucky") == 1
    result = report("show", tmp_path / "a.opr")
    assert result["runs"] == {"total": 100, "used": 99, "failed": 1}
    assert [(op["name"], op["calls"]) for op in result["operators"]] == [("dense", 1)]
    assert [(one["name"], one["calls"]) for one in result["recording"]["process"]["stages"]] == [
        ("decode", 100)
    ]


def test_litert(apps, tmp_path):
    execute(apps / "litert_app", FIXTURES / "tflite_models" / "conv_f32.tflite", tmp_path / "a.opr")
    result = report("show", tmp_path / "a.opr")
    assert (result["runs"]["total"], {op["backend"] for op in result["operators"]}) == (
        100,
        {"XNNPACK"},
    )


@pytest.mark.parametrize("has_plugin", [True, False])
def test_onnxruntime(has_plugin, apps, prefix, model, tmp_path):
    onnxruntime_headers()
    if not has_plugin:
        next(prefix.rglob("libopmeter_ort_plugin.so")).unlink()
    execute(apps / "onnxruntime_app", model, tmp_path / "a.opr")
    result = report("show", tmp_path / "a.opr")
    assert (result["runs"]["total"], sorted(op["type"] for op in result["operators"])) == (
        100,
        ["MatMul", "Sin"],
    )
    assert ("sampling_limited" not in codes(result)) == has_plugin
