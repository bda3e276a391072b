"""ftrace and USDT, against the real kernel and bpftrace."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from in_app import LIBRARIES

TRACEFS = "/sys/kernel/tracing"
RUNS = 3
APP = f"""
import ctypes as c, sys
from in_app import *
session = OrtSession(Path(sys.argv[1]))
for _ in range({RUNS}):
    session.run(x=np.ones((1, 64), "f"))
api("event_close", api("event_open", (c.c_char_p * 2)(b"decode"), 1, 4, 5))
"""


def with_tracefs(script, **settings):
    """In a mount namespace of its own, so that the machine's mounts stay as they are."""
    whole = f"mountpoint -q {TRACEFS} || mount -t tracefs none {TRACEFS} || exit; {script}"
    settings |= {"PYTHONPATH": str(Path(__file__).parent)}
    return subprocess.run(
        ["unshare", "-m", "sh", "-c", whole],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.fixture
def app(model, tmp_path):
    if with_tracefs(f"test -w {TRACEFS}/trace_marker").returncode != 0:
        pytest.skip("tracing needs root, and a kernel with tracefs")
    (tmp_path / "app.py").write_text(APP)
    return shlex.join([sys.executable, str(tmp_path / "app.py"), str(model)])


def markers(app, tracing, **settings):
    """An instance is a buffer of its own, so the machine's own tracing stays as it is."""
    instance = f"{TRACEFS}/instances/opmeter-{os.getpid()}"
    done = with_tracefs(
        f"""mkdir {instance} || exit
        echo {tracing} > {instance}/tracing_on
        unshare -m sh -c {shlex.quote(f"mount --bind {instance} {TRACEFS} && {app}")}
        status=$?; cat {instance}/trace; rmdir {instance}; exit $status""",
        **settings,
    )
    assert done.returncode == 0, done.stderr
    return [
        phase + " " + name
        for phase, name in re.findall(r"tracing_mark_write: (\w)\|\d+\|([^|\n]*)", done.stdout)
    ]


def test_ftrace_gets_every_runs_operators(app):
    lines = markers(app, 1, OPMETER_TRACE="ftrace")
    assert lines[-8:] == [
        f"S run 1x64@1/{RUNS - 1}",
        "B PRODUCT@0/0",
        "E PRODUCT@0/0",
        "B Y@1/0",
        "E Y@1/0",
        f"F run 1x64@1/{RUNS - 1}",
        "S decode@4/5",
        "F decode@4/5",
    ]
    assert lines.count("B Y@1/0") == lines.count("E Y@1/0") == RUNS


def test_ftrace_gets_nothing_unless_it_is_asked_for_and_on(app):
    assert markers(app, 1) == markers(app, 0, OPMETER_TRACE="1") == []


def test_bpftrace_gets_every_runs_operators(app, tmp_path):
    if not shutil.which("bpftrace") or with_tracefs("bpftrace -e 'i:ms:1 { exit() }'").returncode:
        pytest.skip("bpftrace cannot run here")
    library = (LIBRARIES / "libopmeter.so").resolve()
    probes = "".join(
        f'usdt:{library}:opmeter:{probe} {{ printf("{probe} %s, %s\\n", str(arg0), str(arg1)) }} '
        for probe in ("begin", "end", "finished")
    )
    # An interval's first tick comes when every probe is attached.
    probes += 'i:ms:50 { printf("ready\\n") }'
    done = with_tracefs(
        f"""bpftrace -B line -e {shlex.quote(probes)} > {tmp_path}/out &
        until grep -q ready {tmp_path}/out; do kill -0 $! || exit; sleep 0.05; done
        {app}; kill $!; wait; cat {tmp_path}/out""",
        OPMETER_TRACE="usdt",
    )
    lines = done.stdout.splitlines()
    assert lines.count("finished Y@1/0, operator invoke") == 1, done.stderr
    assert (
        lines.count("begin Y@1/0, operator invoke")
        == lines.count("end Y@1/0, operator invoke")
        == RUNS - 1
    )
    assert "end decode@4/5, default" in lines
