"""`run` keeps to the cores that it is given, and loses no measurement that it has finished."""

import json
import os
import resource
import signal
import subprocess

from command import QUICK, call, command_line, report, run
from models import node, real, save, weights
from test_failures import wait_for, workers_of


def test_the_worker_stays_on_the_cores_that_it_was_given(model):
    one = {max(os.sched_getaffinity(0))}
    result = run(model, preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert result["source"]["settings"]["threads"] == "1"


def test_an_interrupt_in_a_sweep_keeps_the_sizes_that_were_finished(tmp_path):
    nodes = [node("MatMul", "x w", "y")]
    model = save(tmp_path / "m.onnx", nodes, {"x": ["n", 64]}, "y", {"w": weights(64, 64)})
    sizes = "n=" + ",".join(map(str, range(1, 40)))
    process = subprocess.Popen(
        command_line("run", model, "--dim", sizes, "--threads", 1, "--seconds", 0.3, "--json"),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    # A size takes fewer workers than this.
    seen = set()
    wait_for(lambda: seen.update(workers_of(process)) or len(seen) > 6)
    process.send_signal(signal.SIGINT)
    out, said = process.communicate()
    assert process.returncode == -signal.SIGINT
    assert b"stopped; the report covers the runs that finished before that" in said
    results = json.loads(out)
    first = results[0] if isinstance(results, list) else results
    assert first["source"]["inputs"][0]["shape"] == [1, 64]


def no_file_over(size):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return limit


def test_outputs_that_cannot_be_saved_do_not_cost_the_report(model, tmp_path):
    flags = "--dim", "batch=20000", "--save-outputs", tmp_path / "out.npz", "--json"
    done = call("run", model, *QUICK, *flags, preexec_fn=no_file_over(1 << 20))
    assert done.returncode != 0
    assert "out.npz" in done.stderr
    assert json.loads(done.stdout)["operators"]


def test_no_room_for_the_profile_does_not_cost_the_latency(tmp_path):
    saved = tmp_path / "saved.opm"
    done = call("run", real("ppocr_cls"), *QUICK, "-o", saved, preexec_fn=no_file_over(20_000))
    assert done.returncode != 0
    assert "operators could not be timed" in done.stderr
    assert "median" in done.stdout
    assert report("show", saved)["latency_ns"]["median"] > 0
