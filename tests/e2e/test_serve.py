"""What `opmeter serve` counts, whatever becomes of the apps and their files."""

import gzip
import os
import random
import select
import shutil
import socket
import struct
import urllib.error

import pytest
from command import FIXTURES, error, execute, report
from in_app import api, check, options_for, recorded_in, result_of
from serving import AWKWARD, RUNS, fetch, until, without_otel

STORED = gzip.decompress((FIXTURES / "opr" / "v1.opr.gz").read_bytes())


def counters(server):
    gauges = ("opmeter_recordings", "opmeter_model_info")
    return {
        (one.name, *sorted(one.labels.items())): one.value
        for one in server.samples()
        if one.name not in gauges
    }


def states(server):
    rows = [one for one in server.samples() if one.name == "opmeter_recordings"]
    return {one.labels["state"]: one.value for one in rows if one.value}


def test_its_figures_are_those_of_show(site, model):
    app = site.app(model.rename(model.with_name(AWKWARD)), budget="50%")
    app.run(2000).fail(3).close()
    server, shown = site.serve("--operator-names", 1), report("show", site.folder)
    own = {"model": AWKWARD, "model_hash": shown["recording"]["model"]["hash"]}
    assert server.total(RUNS, error_type=None, **own) == 2000
    for name in (RUNS, "opmeter_errors_total"):
        assert server.total(name, error_type="INVALID_ARGUMENT", **own) == 3
    assert server.total("opmeter_failed_runs_total", **own) == 3
    (session,) = shown["recording"]["sessions"]
    assert server.total("opmeter_inference_duration_seconds_sum") == pytest.approx(
        session["total_ns"] / 1e9, rel=1e-4
    )
    assert server.total("opmeter_model_load_time_seconds_total") == session["load_ns"] / 1e9
    assert server.total("opmeter_model_info", runtime="onnxruntime", threads="1", **own) == 1

    def mean_ns(name, **labels):
        seconds = server.total(f"opmeter_{name}_time_seconds_total", **labels)
        return pytest.approx(1e9 * seconds / server.total("opmeter_sampled_runs_total"), abs=1)

    largest, rest = shown["operators"]
    for op in (largest, rest):
        assert op["self_ns"] == mean_ns("operator", operator_type=op["type"], backend="CPU")
    assert largest["self_ns"] == mean_ns("named_operator", operator_name=largest["name"])
    assert rest["self_ns"] == mean_ns("named_operator", operator_name="(other)")
    assert "operator_name" not in site.serve().text()


def test_no_counter_falls_and_no_run_counts_twice(site, model):
    server, app = site.serve(), site.app(model)
    seen = {}

    def step(runs):
        now = counters(server)
        assert all(now[key] >= value for key, value in seen.items())
        seen.update(now)
        assert server.total(RUNS) == runs

    app.run(10)
    step(10)
    (file,) = site.folder.glob("*.opr")
    shutil.copy(file, site.folder / "early copy")
    app.run(10)
    step(20)
    kept = shutil.copy(file, site.folder.parent / "later copy")
    file.unlink()
    app.run(5)
    step(25)
    assert states(server) == {"live": 1, "unclosed": 1}
    app.run(5).close()
    step(30)
    (site.folder / "early copy").unlink()
    step(30)
    (site.folder / "deeper").mkdir()
    execute("zstd", kept, "-o", site.folder / "deeper" / "back.opr.zst")
    step(30)
    assert server.total("opmeter_unclosed_exits_total") == 0
    site.app(model).run(7).kill()
    step(37)
    assert server.total("opmeter_unclosed_exits_total", state="idle") == 1
    shutil.rmtree(site.folder)
    step(37)
    assert states(server) == {}
    server.stop()


def test_a_copy_that_is_renewed_counts_what_it_gained(site, tmp_path):
    server = site.serve()
    with recorded_in(tmp_path) as recording:
        session, run = result_of(check, "session_open", b"own", options_for(b"m")), bytes(256)
        for runs in (1, 2, 3):
            api("run_begin", session, None, run)
            api("run_end", run, None)
            shutil.copy(recording.file, site.folder / "copy.opr")
            assert server.total(RUNS, model="m") == runs
        api("session_close", session)


def test_a_recording_with_more_models_than_labels(site):
    with recorded_in(site.folder):
        for number in range(270):
            name = b"\xff%d" % number
            session, run = result_of(check, "session_open", b"own", options_for(name)), bytes(256)
            api("run_begin", session, None, run)
            api("run_end", run, None)
            api("session_close", session)
    server = site.serve()
    assert server.total(RUNS) == 270 > server.total(RUNS, model="(other)") >= 20


@pytest.mark.sanitized
def test_bad_files_are_reported_once_and_skipped(site):
    newer = STORED[:16] + struct.pack("I", 9) + STORED[20:]
    files = {"good": STORED, "cut": STORED[:5000], "no\x1btes": b"text", "empty": b"", "new": newer}
    for name, content in (files | {".hidden": b""}).items():
        (site.folder / name).write_bytes(content)
    os.mkfifo(site.folder / "pipe")
    (site.folder / "loop").symlink_to(site.folder)
    server = site.serve()
    shown = report("show", site.folder / "good")
    runs = sum(one["runs"]["total"] for one in (shown if isinstance(shown, list) else [shown]))
    assert server.total(RUNS) == runs > 0
    assert states(server)["skipped"] == 4
    (site.folder / "cut").write_bytes(STORED)
    assert (states(server)["skipped"], server.total(RUNS)) == (3, runs)
    said = server.said()
    causes = "cut: this .opr is damaged", "upgrade opmeter", "tes: it is not a recording"
    assert [said.count(cause) for cause in causes] == [1, 1, 1]
    assert "\x1b" not in said
    server.stop()


@pytest.mark.sanitized
def test_damage_anywhere_leaves_it_serving(site):
    server, chance = site.serve("--operator-names", 5), random.Random(1)
    used = [place for place in range(0, len(STORED), 4) if any(STORED[place : place + 4])]
    for number in range(150):
        content = bytearray(STORED)
        content[40:48] = struct.pack("Q", number)
        for place in chance.sample(used[:70], 1) + chance.sample(used, 30):
            content[place + chance.randrange(4)] = chance.choice((0, 1, 127, 255))
        (site.folder / str(number % 10)).write_bytes(content)
        if number % 10 == 9:
            assert 0 <= server.total(RUNS) < 2**63
    assert "damaged" in server.said()
    server.stop()


def test_other_requests_and_bad_starts(site):
    server = site.serve()
    for path, body, status in (("/", None, 404), ("/metrics", b"", 405)):
        with pytest.raises(urllib.error.HTTPError, match=str(status)):
            fetch(f"http://{server.address}{path}", body)
    port = server.address.split(":")[1]
    assert "in use" in error("serve", site.folder, "--port", port, env=without_otel())
    assert "No such file" in error("serve", site.folder / "absent")
    assert "Not a directory" in error("serve", __file__)
    assert "sending" not in server.said()


def test_counts_that_cannot_be_trusted_start_from_nothing(site, model):
    app = site.app(model).run(10)
    site.serve().stop()
    (state,) = site.folder.glob(".*.state")
    state.write_bytes(state.read_bytes()[:-1])
    for flags in ((), ("--state", site.folder / "absent" / "state")):
        server = site.serve(*flags)
        app.run(3)
        assert (server.total(RUNS), "only runs from now on" in server.said()) == (3, True)


def test_a_server_that_is_still_ending_leaves_its_counts_to_the_next(site, model):
    site.app(model).run(30).close()
    first = site.serve()
    assert first.total(RUNS) == 30
    next(site.folder.glob("*.opr")).unlink()
    address = "127.0.0.1", int(first.address.split(":")[1])

    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(address) != 0

    with socket.create_connection(address):
        first.text()
        first.process.terminate()
        until(refuses)
        assert site.serve().total(RUNS) == 30


def test_silent_connections_hold_up_no_scrape(site):
    server = site.serve()
    host, port = server.address.split(":")
    silent = [site.enter_context(socket.create_connection((host, port))) for _ in range(100)]
    assert "opmeter_recordings" in server.text()
    # None had to be given up on first.
    assert select.select(silent, [], [], 0)[0] == []


def test_operator_times_are_those_that_show_gives(site, model):
    site.app(model, budget="20%").run(3000).run(50, batch=2000).close()
    server, shown = site.serve(), report("show", site.folder)
    for op in shown["operators"]:
        seconds = server.total("opmeter_operator_time_seconds_total", operator_type=op["type"])
        each = seconds / server.total("opmeter_sampled_runs_total")
        assert each * 1e9 == pytest.approx(op["self_ns"], abs=2)
