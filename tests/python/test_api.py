"""The Python API. tests/e2e/test_wheel.py runs these where the wheel is installed."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import onnxruntime as ort
import opmeter
import pytest

MODEL = Path(os.environ["MODEL"])
X = {"x": np.ones((2, 64), "f")}


@pytest.fixture
def recording(tmp_path):
    yield opmeter.instrument(tmp_path / "new" / "folder")
    opmeter.stop()


def test_run_gives_tables_and_load_gives_the_same(tmp_path):
    result = opmeter.run(MODEL, runs=3, threads=1, input=X, output=tmp_path / "saved.opm")
    assert (result["runs"]["used"], result["source"]["inputs"][0]["shape"]) == (3, [2, 64])
    assert sorted(result.to_pandas()["type"]) == ["MatMul", "Sin"]
    assert result.to_arrow()["self_ns"].to_pylist() == [op["self_ns"] for op in result["operators"]]
    assert opmeter.load(tmp_path / "saved.opm")["operators"] == result["operators"]
    assert "PRODUCT" in repr(result)


def test_a_sweep_has_parts_and_one_report(tmp_path):
    result = opmeter.run(MODEL, runs=3, dim={"batch": [1, 4]}, html=tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count(
        '"name":"PRODUCT","type":"MatMul","family"'
    ) == 2
    assert [part["source"]["inputs"][0]["shape"] for part in result.parts] == [[1, 64], [4, 64]]
    assert list(result.to_pandas()["part"]) == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="parts"):
        result["operators"]


def test_compare_and_tune():
    result = opmeter.compare(MODEL, a_threads=1, b_threads=2, seconds=1, shape={"x": (3, 64)})
    assert result["changes"] == [{"name": "threads", "a": "1", "b": "2"}]
    assert sorted(result.to_pandas()["label"]) == ["PRODUCT", "Y"]
    assert result["verdict"] in result._repr_html_()
    tuning = opmeter.tune(MODEL, seconds=1, aim="throughput")
    assert (tuning["metric"], tuning.to_arrow().num_rows) == ("mean", len(tuning["trials"]))
    assert str(MODEL) in repr(tuning)


def test_optimize(tmp_path):
    """This environment lacks the extra, so only opmeter's own rewrites can run."""
    result = opmeter.optimize(MODEL, tmp_path / "o.onnx", seconds=1, allow_runtime_ops=True)
    assert (result["written"], "nothing was written" in repr(result)) == (None, True)
    assert "opmeter[optimize]" in result["warnings"][0]["message"]
    assert "opt-level" in set(result.to_pandas()["name"])


def test_errors_name_the_cause(tmp_path):
    for call in (opmeter.run, opmeter.load, opmeter.compare, opmeter.tune):
        with pytest.raises(opmeter.Error, match="-absent"):
            call("-absent.onnx")
    with pytest.raises(opmeter.Error, match="--thread"):
        opmeter.run(MODEL, thread=1)
    with pytest.raises(opmeter.Error, match="1 MiB"):
        opmeter.instrument(tmp_path, size=5000)


def test_names_stay_text_in_a_notebook(tmp_path):
    (tmp_path / "t.json").write_text(
        '[{"ph":"X","name":"<img src=x>\\u001b","ts":1,"dur":2,"pid":1,"tid":1}]'
    )
    result, parser, tags = opmeter.load(tmp_path / "t.json"), HTMLParser(), set()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(result._repr_html_())
    assert tags == {"div", "p", "table", "tr", "th", "td"}
    assert "<img src=x>\\x1b" in repr(result)


@pytest.mark.parametrize("call", ["run(sys.argv[1], seconds=1000)", "load(sys.argv[2])"])
def test_a_long_call_lets_threads_run_and_answers_ctrl_c(call, tmp_path):
    os.mkfifo(tmp_path / "endless")
    program = f"""
import opmeter, os, sys, threading
threading.Timer(0.5, os.kill, (os.getpid(), 2)).start()
opmeter.{call}
"""
    done = subprocess.run(
        [sys.executable, "-c", program, MODEL, tmp_path / "endless"],
        capture_output=True,
        timeout=100,
        # A shell starts background jobs with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr.endswith(b"KeyboardInterrupt\n")) == (-signal.SIGINT, True)


def test_instrument_records_sessions_and_spans(recording):
    assert opmeter.instrument() == recording
    session = ort.InferenceSession(MODEL)

    @opmeter.span("request")
    async def request():
        with opmeter.span("décode", -1):
            await asyncio.sleep(0)
        return session.run(None, X)

    async def several():
        await asyncio.gather(*(request() for _ in range(20)))

    asyncio.run(several())
    result = opmeter.load(recording)
    stages = {one["name"]: one["calls"] for one in result["recording"]["process"]["stages"]}
    assert stages == {"request": 20, "décode": 20, "load small.onnx": 1}
    assert (result["runs"]["total"], len(result["operators"])) == (20, 2)


@pytest.mark.usefixtures("recording")
def test_telemetry_reaches_callbacks(monkeypatch):
    events, dropped = [], []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: dropped.append(report.exc_type))
    with (
        opmeter.on_telemetry(events.append, evaluations=True),
        opmeter.on_telemetry(lambda _: 1 / 0),
    ):
        session = ort.InferenceSession(MODEL.read_bytes())
        thread = threading.Thread(target=session.run, args=(None, X))
        thread.start()
        thread.join()
        del session, thread
    ort.InferenceSession(MODEL)
    assert [event["event"] for event in events] == [
        "process",
        "language",
        "session_starting",
        "session_created",
        "evaluation_start",
        "evaluation_stop",
        "runs",
        "session_closed",
    ]
    assert (events[1]["front_end"], events[3]["loaded_from"], len(dropped)) == (
        "Python",
        "memory",
        6,
    )
