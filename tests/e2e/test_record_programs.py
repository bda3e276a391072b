"""`opmeter record` on real programs that know nothing of it."""

import http.client
import os
import signal
import socket
import subprocess
import sys

import pytest
from command import CACHE, FIXTURES, ROOT, codes, command_line, execute, onnxruntime_headers, report
from in_app import installed
from serving import until

PROGRAMS = ROOT / "tests" / "programs"


def recorded(folder, *program, **settings):
    """The JSON and the report, once the program is seen to print what it does alone."""
    done = execute(*command_line("record", "-o", folder / "r", "--", *program), **settings)
    assert done.stdout == execute(*program, **settings).stdout != ""
    return report("show", folder / "r"), done.stderr


def runs_by_shape(result):
    return {one["shape"]: one["runs"] for one in result["recording"]["shapes"]}


def names(result):
    return sorted(op["name"] for op in result["operators"])


@pytest.mark.parametrize("runtime", ["newest", "old"])
def test_python_in_every_way_to_run(runtime, model, tmp_path):
    settings = {"PYTHONPATH": str(CACHE / "old-onnxruntime")} if runtime == "old" else {}
    result, printed = recorded(
        tmp_path, sys.executable, PROGRAMS / "onnx_app.py", model, **settings
    )
    assert runs_by_shape(result) == {
        "1x64": 10,
        "2x64": 1,
        "3x64": 1,
        "4x64": 1,
        "5x64": 1,
        "1x3": 1,
    }
    own = result["recording"]
    assert (names(result), own["errors"]) == (["PRODUCT", "Y"], {"INVALID_ARGUMENT": 1})
    assert (own["process"]["front_ends"], own["model"]["providers"]) == (
        ["Python"],
        ["CPUExecutionProvider"],
    )
    assert ("sampling_limited" in codes(result)) == (runtime == "old")
    for part in (
        "small.onnx",
        "threads 2",
        "of the wall time",
        "10 runs: 1x64",
        "PRODUCT",
        "slowest",
        "INVALID_ARGUMENT ×1",
    ):
        assert part in printed


def test_rapidocr_has_its_three_models_apart(tmp_path):
    results, _ = recorded(tmp_path, sys.executable, PROGRAMS / "ocr_app.py", 2)
    for kind, result in zip(("det", "cls", "rec"), results, strict=True):
        assert (kind in result["source"]["model"], result["runs"]["total"]) == (True, 2)
        assert sum(op["type"].endswith("Conv") for op in result["operators"]) > 10


def test_litert_is_timed_and_points_to_run(tmp_path):
    model = tmp_path / "it's.tflite"
    model.write_bytes((FIXTURES / "tflite_models" / "conv_f32.tflite").read_bytes())
    results, printed = recorded(tmp_path, sys.executable, PROGRAMS / "litert_app.py", model)
    assert [runs_by_shape(one) for one in results] == [{"1x64x64x3": 2}, {"1x64x64x3": 3}]
    (line,) = (line for line in printed.splitlines() if "opmeter run" in line)
    path = f"{ROOT}/build/release/bin:{os.environ['PATH']}"
    assert "threads 2" in execute("sh", "-c", f"{line} --runs 3", PATH=path).stdout


def test_cpp_in_every_way_to_run(model, tmp_path):
    (tmp_path / "libonnxruntime.so.1").symlink_to(installed("onnxruntime"))
    libraries = installed("onnxruntime"), f"-Wl,-rpath,{tmp_path}"
    execute(
        "c++",
        "-std=c++20",
        f"-I{onnxruntime_headers()}",
        PROGRAMS / "cpp_app.cc",
        *libraries,
        "-o",
        tmp_path / "app",
    )
    result, _ = recorded(tmp_path, tmp_path / "app", model, cwd=tmp_path)
    assert runs_by_shape(result) == {"1x64": 10, "3x64": 1, "5x64": 1, "4x64": 800, "1x3": 1}
    assert (names(result), result["source"]["settings"]) == (["PRODUCT", "Y"], {"threads": "2"})
    assert ("sampling_limited" not in codes(result), [*tmp_path.glob("*.json")]) == (True, [])


def test_node(model, tmp_path):
    result, _ = recorded(
        tmp_path,
        "node",
        PROGRAMS / "node_app.js",
        model,
        NODE_PATH=str(CACHE / "node" / "node_modules"),
    )
    assert (runs_by_shape(result), names(result)) == ({"2x64": 10}, ["PRODUCT", "Y"])
    assert "sampling_limited" not in codes(result)


def test_java(model, tmp_path):
    build = ROOT / "build" / "java"
    path = f"{build}/test-classes:{(build / 'classpath.txt').read_text()}"
    result, _ = recorded(tmp_path, "java", "-cp", path, "JavaApp", model)
    assert (runs_by_shape(result), names(result)) == ({"2x64": 10}, ["PRODUCT", "Y"])
    assert result["source"]["runtime_version"] == "1.21.0"


@pytest.mark.parametrize("flags", [[], ["--preload"]], ids=["plain", "preload"])
def test_gunicorns_workers_are_one_row_while_they_live_and_after(flags, model, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = (
            sys.executable,
            "-m",
            "gunicorn",
            f"--bind=fd://{listener.fileno()}",
            "--workers=2",
            "--max-requests=10",
            "--no-control-socket",
        )
        words = command_line(
            "record", "-o", tmp_path / "r", "--", *server, *flags, "server_app:app"
        )
        with subprocess.Popen(
            words,
            cwd=PROGRAMS,
            env=os.environ | {"MODEL": str(model)},
            pass_fds=[listener.fileno()],
            stderr=subprocess.PIPE,
            text=True,
        ) as record:
            try:
                for _ in range(45):
                    connection = http.client.HTTPConnection(*listener.getsockname(), timeout=120)
                    connection.request("GET", "/")
                    assert len(connection.getresponse().read()) == 256
                    connection.close()
                # A new worker is a result of its own until it has loaded the model.
                live = until(
                    lambda: isinstance(now := report("show", tmp_path / "r"), dict) and now
                )
            finally:
                record.send_signal(signal.SIGTERM)
            printed = record.communicate()[1]
    assert (record.returncode, live["runs"]["total"], names(live)) == (0, 45, ["PRODUCT", "Y"])
    states = [process["state"] for process in live["recording"]["processes"]]
    assert len(states) >= 5
    assert "live" in states
    assert printed.count("small.onnx ·") == 1
    assert " of 45 used" in printed
