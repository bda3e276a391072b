"""By default no input's value and no secret reaches anything that opmeter makes."""

import gzip
import struct
import subprocess
import sys

import onnx
import pytest
from command import FIXTURES, QUICK, ROOT, call, report
from models import FLOAT, INT64, node, save
from serving import until
from test_serve_otlp import QUICK as QUICK_EXPORT
from test_serve_otlp import Collector

MARK = 7_654_321
FORMS = (
    str(MARK).encode(),
    str(MARK).encode("utf-32-le"),
    b"7.654321e+06",
    struct.pack("<2f", MARK, MARK),
)


def leaks(content):
    if content.startswith(b"\x28\xb5\x2f\xfd"):
        content = subprocess.check_output(["zstd", "-d"], input=content)
    if content.startswith(b"\x1f\x8b"):
        content = gzip.decompress(content)
    return any(form in content for form in FORMS)


def said(*arguments):
    done = call(*arguments)
    return (done.stdout + done.stderr).encode()


def leaking_files(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert files
    return [file.name for file in files if leaks(file.read_bytes())]


@pytest.fixture
def failing_program(tmp_path):
    nodes = [node("Gather", "x index", "picked"), node("Cast", "text", "number", to=FLOAT)]
    inputs = {"x": [2, 4], "index": (INT64, [1]), "text": (onnx.TensorProto.STRING, [1])}
    model = onnx.load(save(tmp_path / "m.onnx", nodes, inputs, "picked number"))
    onnx.helper.set_model_props(model, {"license_key": str(MARK)})
    onnx.save(model, tmp_path / "m.onnx")
    lite = FIXTURES / "tflite_models" / "conv_f32.tflite"
    return sys.executable, ROOT / "tests/programs/failing_app.py", tmp_path / "m.onnx", lite, MARK


def test_no_value_of_an_input_is_recorded_shown_or_sent(failing_program, site, tmp_path):
    collector, made = Collector(site), tmp_path / "made"
    made.mkdir()
    server = site.serve(OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, **QUICK_EXPORT)
    outputs = [
        said("record", "-o", site.folder, "--", *failing_program),
        said("show", site.folder, "--json", "-o", made / "a.opm", "--html", made / "a.html"),
        said("export", site.folder, "--format", "parquet", "-o", made / "tables"),
        said("export", site.folder, "--format", "chrome", "-o", made / "trace.json"),
        server.text().encode(),
    ]
    until(lambda: sum(one.event_name == "opmeter.error" for one in collector.records()) >= 14)
    server.stop()
    outputs += [one.message.SerializeToString() for one in collector.requests]
    assert [one for one in outputs if leaks(one)] == []
    assert leaking_files(site.folder) + leaking_files(made) == []

    errors = [
        one
        for one in report("show", site.folder)[0]["recording"]["process"]["log"]
        if one["event"] == "error"
    ]
    assert {"TypeError", "INVALID_ARGUMENT"} <= {one["type"] for one in errors}
    assert any("in Gather node. Name:'PICKED'" in one["message"] for one in errors)


def test_whole_messages_can_be_asked_for(failing_program, tmp_path):
    said("record", "-o", tmp_path / "r", "--error-messages", "--", *failing_program)
    assert leaks(said("show", tmp_path / "r", "--json"))


def test_a_secret_setting_is_masked_in_every_output(model, tmp_path):
    made = tmp_path / "made"
    made.mkdir()
    secret = "--session-config", f"model.auth_key={MARK}"
    race = model, *secret, "--seconds", 0.1
    outputs = [
        said("run", model, *secret, *QUICK, "--opt-level", "disable", "--verbose", "--json"),
        said("run", model, *secret, *QUICK, "-o", made / "a.opm", "--html", made / "a.html"),
        said(
            "compare",
            *race,
            "--b-session-config",
            f"apiToken={MARK}",
            "--markdown",
            "-o",
            made / "b.opm",
            "--html",
            made / "b.html",
        ),
        said("tune", *race, "--threads", 1, "--backend", "cpu", "--json"),
        said("export", made / "a.opm", "--format", "parquet", "-o", made / "tables"),
        said("run", model, *QUICK, "--backend", "xnnpack", "--backend-option", f"password={MARK}"),
    ]
    assert [one for one in outputs if leaks(one)] + leaking_files(made) == []
    assert [b"***" in one or b"\\*\\*" in one for one in (outputs[0], *outputs[2:4])] == [True] * 3
    assert b"--session-config 'model.auth_key=***'" in outputs[0]


def test_a_comparison_says_that_a_secret_differs(model):
    sides = "--a-session-config", "m.auth_key=first", "--b-session-config", "m.auth_key=second"
    (change,) = report("compare", model, *sides, "--seconds", 0.1)["changes"]
    assert (change["a"], change["b"]) == ("***", "*** (another)")
