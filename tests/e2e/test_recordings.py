"""Recordings whose writers are live, killed or crashed, and the files themselves."""

import gzip
import json
import os
import random
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from command import CUSTOM_OPS, FIXTURES, ROOT, error, report, text
from in_app import LIBRARIES
from models import node, save

WRITER = ROOT / "build" / "release" / "tests" / "writer"
KILLS = int(os.environ.get("OPMETER_KILLS", 50))
STORED = FIXTURES / "opr" / "v1.opr.gz"


def python(program, *arguments, under=()):
    settings = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
    return subprocess.run(
        [*under, sys.executable, "-c", program, *arguments], env=settings, timeout=100
    ).returncode


def committed(content):
    """Each record's five words, by docs/internals/opr-format.md alone."""
    extents = np.frombuffer(content, "<u4,<u4,<u8", struct.unpack_from("Q", content, 112)[0], 512)
    heads, chunks, tails = (
        np.concatenate(
            [
                np.frombuffer(content, "<u8", rows * words, offset)
                for number, rows, offset in extents.tolist()
                if number == table
            ]
        ).reshape(-1, words)
        for table, words in ((12, 8), (13, 512), (14, 1))
    )
    parts = [
        chunk[: 5 * (int(head[0]) & 255)]
        for head, chunk, tail in zip(heads, chunks, tails, strict=True)
        if head[0] >> 8 == tail[0]
    ]
    return np.concatenate([np.empty(0, "<u8"), *parts]).reshape(-1, 5)


def numbers_by_thread(records):
    threads = ~records[:, 2] - records[:, 3]
    assert set(threads.tolist()) <= {0, 1, 2}, "a record is torn"
    assert len({(*pair,) for pair in np.stack([threads, records[:, 4]], 1).tolist()}) <= 3
    return [np.sort(records[threads == thread, 2]) for thread in range(3)]


def test_a_writer_killed_at_any_moment_leaves_all_that_it_committed(tmp_path):
    moments, file, progress = random.Random(1), tmp_path / "app.opr", tmp_path / "progress"
    for _ in range(KILLS):
        file.unlink(missing_ok=True)
        progress.write_bytes(bytes(24))
        with subprocess.Popen([WRITER, file, progress]) as writer:
            while not file.exists():
                assert writer.poll() is None
            time.sleep(moments.random() ** 3 * 0.03)
            writer.kill()
        ended = struct.unpack("3Q", progress.read_bytes())
        process = report("show", file)["recording"]["process"]
        records = committed(file.read_bytes())
        assert (process["state"], process["events"]["kept"]) == ("unclosed", len(records))
        missing = 0
        for numbers, count in zip(numbers_by_thread(records), ended, strict=True):
            assert len(np.unique(numbers)) == len(numbers)
            assert len(numbers) == 0 or numbers[-1] <= count
            missing += count - int((numbers < count).sum())
        # Each thread may have been killed between its last event and its own count of that.
        assert 0 <= process["events"]["overwritten"] - missing <= 3
        assert 0 <= sum(stage["calls"] for stage in process["stages"]) - sum(ended) <= 3


def test_a_live_recording_is_read_whole(tmp_path):
    file, progress = tmp_path / "app.opr", tmp_path / "progress"
    progress.write_bytes(bytes(24))
    with subprocess.Popen([WRITER, file, progress]) as writer:
        try:
            while not any(progress.read_bytes()):
                assert writer.poll() is None
            assert "live" in text("show", file)
            copies = 0
            while copies < 100:
                records = committed(file.read_bytes())
                # A copy that is held up finds every chunk overwritten.
                copies += len(records) > 0
                for numbers in numbers_by_thread(records):
                    assert len(np.unique(numbers)) == len(numbers)
        finally:
            writer.kill()


def test_a_crash_names_what_was_running(tmp_path):
    nodes = [node("Neg", "x", "before"), node("Crash", "before", "y", domain="test")]
    model = save(tmp_path / "m.onnx", nodes, {"x": [1]}, "y")
    program = """
import ctypes as c, resource, sys
from in_app import *
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
model, custom_ops = map(Path, sys.argv[1:])
check("recording_start", model.with_suffix(".opr"), 0)
session = OrtSession(model, custom_ops=custom_ops)
api("event_open", (c.c_char_p * 2)(b"request \\x1b[31m"), 1, 0, 0)
session.run(x=np.ones(1, "f"))
"""
    assert python(program, model, CUSTOM_OPS) == -signal.SIGSEGV
    stage, run = report("show", tmp_path / "m.opr")["recording"]["process"]["running"]
    assert (stage["name"], run["model"], run["shape"], run["after"]) == (
        "request \x1b[31m",
        str(model),
        "1",
        "BEFORE",
    )
    shown = text("show", tmp_path / "m.opr")
    assert all(part in shown for part in ("died", "run 1 of m.onnx 1", "operator was BEFORE"))
    assert "\x1b" not in shown


def test_a_run_that_never_ended_is_not_in_the_operators_means(tmp_path):
    program = """
import os, sys
from in_app import *
check("recording_start", Path(sys.argv[1]), 0)
session, memory = result_of(check, "session_open", b"own", None), (c.c_uint64 * 32)()
for run in range(3):
    api("run_begin", session, None, memory)
    outer = api("event_open", (c.c_char_p * 2)(b"WHILE"), 2, 0, 0)
    api("event_close", api("event_open", (c.c_char_p * 2)(b"ADD"), 2, 0, 0))
    api("event_close", outer)
    os._exit(0) if run == 2 else api("run_end", memory, None)
"""
    assert python(program, tmp_path) == 0
    result = report("show", tmp_path)
    operators = {op["name"]: op for op in result["operators"]}
    assert [op["calls"] for op in operators.values()] == [1, 1]
    assert sum(op["self_ns"] for op in operators.values()) == pytest.approx(
        operators["WHILE"]["total_ns"], abs=2
    )
    assert result["recording"]["process"]["front_ends"] == ["C"]


def test_processes_that_start_together_keep_a_file_each(tmp_path):
    program = """
import multiprocessing, sys
from in_app import *
def work(together):
    for trial in range(40):
        together.wait()
        check("recording_start", Path(sys.argv[1], f"{trial}.opr"), 1 << 20)
        together.wait()
        api("recording_stop")
together = multiprocessing.Barrier(4)
for _ in range(4):
    multiprocessing.Process(target=work, args=[together]).start()
"""
    assert python(program, tmp_path) == 0
    assert (len([*tmp_path.iterdir()]), [*tmp_path.glob("*previous*")]) == (160, [])


def test_a_full_disk_fails_the_start_and_leaves_nothing(tmp_path):
    small = [
        "unshare",
        "-m",
        "sh",
        "-c",
        'mount -t tmpfs -o size=1m none "$0" && exec "$@"',
        tmp_path,
    ]
    if subprocess.run([*small, "true"]).returncode != 0:
        pytest.skip("a small file system cannot be mounted here")
    program = """
import os, sys
from in_app import *
status = Error.from_address(api("recording_start", Path(sys.argv[1]), 0))
assert b"No space left" in status.message and not os.listdir(sys.argv[1])
"""
    assert python(program, tmp_path, under=small) == 0


@pytest.mark.parametrize(
    "library",
    [LIBRARIES / "libopmeter.so", WRITER.with_name("libholder.so")],
    ids=["shared", "static"],
)
def test_unloading_the_library_harms_no_thread_and_closes_the_file(library, tmp_path):
    program = """
import _ctypes, ctypes as c, os, sys, threading
library, unloaded = c.CDLL(sys.argv[1]), threading.Event()
library.opmeter_recording_start(sys.argv[2].encode(), c.c_size_t(0))
added = threading.Event()
def work():
    library.opmeter_event_add((c.c_char_p * 2)(b"work"), 1, c.c_uint64(5), 0, 0)
    added.set()
    unloaded.wait()
threading.Thread(target=work).start()
added.wait()
_ctypes.dlclose(library._handle)
unloaded.set()
assert "libholder" not in open("/proc/self/maps").read()
os.wait() if os.fork() else os._exit(0)
"""
    assert python(program, library, tmp_path) == 0
    process = report("show", tmp_path)["recording"]["process"]
    assert (process["state"], process["stages"][0]["name"]) == ("closed", "work")


@pytest.mark.sanitized
@pytest.mark.parametrize("version", [1, 2])
def test_each_version_opens_whole_and_is_saved_whole(version, tmp_path):
    stored = STORED.with_name(f"v{version}.opr.gz")

    def without_files(results):
        return [one | {"source": one["source"] | {"file": None}} for one in results]

    def assert_holds(new, old):
        if isinstance(old, dict):
            for key in old.keys() - {"findings"}:
                assert_holds(new[key], old[key])
        elif isinstance(old, list):
            for pair in zip(new, old, strict=True):
                assert_holds(*pair)
        else:
            assert new == old

    def stored_figures(result):
        """Without the estimates, which a release may improve. The first gave only raw times."""
        operators = sorted(
            [
                op["name"],
                op["type"],
                op["backend"] or "",
                op["calls"],
                op["raw_ns"] or op["self_ns"],
            ]
            for op in result["operators"]
        )
        estimates = dict.fromkeys(
            ("profiler", "unattributed_ns", "warnings", "partitions", "fallback")
        )
        return result | estimates | {"operators": operators}

    shown = without_files(report("show", stored, "-o", tmp_path / "saved.opm"))
    then = json.loads(gzip.decompress(stored.with_name(f"v{version}.json.gz").read_bytes()))
    assert_holds([*map(stored_figures, shown)], [*map(stored_figures, then)])
    assert without_files(report("show", tmp_path / "saved.opm")) == shown
    assert max(map(len, text("show", stored).splitlines())) <= 80


@pytest.mark.sanitized
def test_a_file_that_cannot_be_read_says_why(tmp_path):
    whole = gzip.decompress(STORED.read_bytes())
    for content, reason in [
        (whole[:100], "cut short"),
        (whole[:-1], "cut short"),
        (whole + b"\r\n", "in binary mode"),
        (whole[:16] + b"\x03" + whole[17:], "upgrade opmeter"),
        (whole[:88] + b"\xff" * 8 + whole[96:], "outside the file"),
    ]:
        (tmp_path / "bad.opr").write_bytes(content)
        assert reason in error("show", tmp_path / "bad.opr")


@pytest.mark.sanitized
def test_what_a_later_release_adds_to_the_version_is_passed_over(tmp_path):
    content = bytearray(gzip.decompress(STORED.read_bytes()))
    content[272:512] = b"\x07" * 240
    offset, count = np.frombuffer(content, "<u8", 2, 88 + 5 * 16).tolist()
    kinds = np.frombuffer(content, "u1", count * 72, offset)[::72]
    kinds[kinds == 1] = 9
    (tmp_path / "later.opr").write_bytes(content)
    for old, new in zip(
        report("show", STORED), report("show", tmp_path / "later.opr"), strict=True
    ):
        assert (new["operators"], new["warnings"]) == (old["operators"], old["warnings"])
        assert old["recording"]["process"]["stages"] != new["recording"]["process"]["stages"] == []
