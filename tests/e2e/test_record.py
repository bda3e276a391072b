"""What `opmeter record` leaves as it is, and its folder."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
from command import BUILD, ROOT, call, command_line, error, execute, report, text
from models import node, save

SOME_RUNS = """
import os, sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
def work():
    for _ in range(5):
        session.run(None, {"x": numpy.ones((1, 64), "f")})
"""


def python(folder, model, rest, *flags, **options):
    return call(
        "record",
        "-o",
        folder,
        *flags,
        "--",
        sys.executable,
        "-c",
        SOME_RUNS + rest,
        model,
        **options,
    )


def test_streams_arguments_and_the_exit_code_pass_through(tmp_path):
    script = 'cat; echo "$@"; echo complaint >&2; exit 7'
    done = call(
        "record",
        "-o",
        tmp_path,
        "--",
        "sh",
        "-c",
        script,
        "sh",
        "--help",
        "--",
        "-o",
        "",
        "a b",
        input="in\n",
    )
    assert (done.returncode, done.stdout) == (7, "in\n--help -- -o  a b\n")
    assert done.stderr.startswith("complaint\nopmeter: no model was recorded")


def test_the_program_has_the_signal_state_and_descriptors_that_it_would(tmp_path):
    program = "sh", "-c", "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"
    assert text("record", "-o", tmp_path, "--", *program) == execute(*program).stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_reaches_the_program(number, tmp_path):
    program = f"""
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [{number}])
print(flush=True)
exit(signal.sigwait([{number}]))
"""
    words = command_line("record", "-o", tmp_path, "--", sys.executable, "-c", program)
    with subprocess.Popen(words, stdout=subprocess.PIPE) as record:
        record.stdout.readline()
        record.send_signal(number)
    assert record.returncode == number


def test_a_signal_to_the_whole_group_arrives_once(tmp_path):
    """These signals queue, and the lower number is taken first."""
    program = """
from signal import *
pthread_sigmask(SIG_BLOCK, both := [SIGRTMIN, SIGRTMIN + 1])
print(flush=True)
sigwait(both[1:])
print(flush=True)
sigwait(both[1:])
exit(len(list(iter(lambda: sigtimedwait(both, 0), None))))
"""
    words = command_line("record", "-o", tmp_path, "--", sys.executable, "-c", program)
    with subprocess.Popen(words, stdout=subprocess.PIPE, start_new_session=True) as record:
        record.stdout.readline()
        record.send_signal(signal.SIGRTMIN + 1)
        record.stdout.readline()
        os.killpg(record.pid, signal.SIGRTMIN)
        record.send_signal(signal.SIGRTMIN + 1)
    assert record.returncode == 1


def test_programs_that_mind_a_preload_still_run(tmp_path):
    (tmp_path / "a.c").write_text("""#include <dlfcn.h>
        int main() {
          void* (**(*base)())(int) = dlsym(0, "OrtGetApiBase");
          return base && base()[0](16);
        }""")
    execute("cc", "-fsanitize=address", tmp_path / "a.c", "-o", tmp_path / "app")
    assert call("record", "-o", tmp_path / "r", "--", tmp_path / "app").returncode == 0


def test_the_plugin_is_not_among_the_programs_devices_and_bears_a_reload(model, tmp_path):
    rest = """
import importlib
importlib.reload(onnxruntime)
options = onnxruntime.SessionOptions()
devices = [one for one in onnxruntime.get_ep_devices() if one.device.type.name == "CPU"]
options.add_provider_for_devices(devices, {})
for one in (options, None):
    session = onnxruntime.InferenceSession(sys.argv[1], one)
    work()
open(os.environ["OPMETER_RECORD"] + "/1-a-1.opr", "w")
"""
    done = python(tmp_path / "r", model, rest)
    assert (done.returncode, "of 10 used" in done.stderr, "skipped" in done.stderr) == (
        0,
        True,
        True,
    )


def test_a_killed_program_still_gives_a_report(model, tmp_path):
    done = python(tmp_path / "r", model, "work(); os.kill(os.getpid(), 9)")
    assert done.returncode == -signal.SIGKILL
    assert all(part in done.stderr for part in ("died", "of 5 used", "PRODUCT"))


def test_what_cannot_start_says_why(tmp_path):
    assert "cannot start absent" in error("record", "-o", tmp_path, "--", "absent")
    assert "COMMAND" in error("record", "-o", tmp_path)


def test_a_broken_installation_is_not_blamed_on_the_program(model, tmp_path, monkeypatch):
    for folder in "bin", "lib":
        shutil.copytree(BUILD / folder, tmp_path / folder)
    monkeypatch.setattr("command.OPMETER", tmp_path / "bin/opmeter")
    done = python(tmp_path / "r", model, "work(); print('ran')")
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert f"missing from {tmp_path}/share/opmeter/python" in done.stderr
    assert "install opmeter again" in done.stderr
    assert "statically" not in done.stderr


def test_the_program_runs_whatever_cannot_be_written(model, tmp_path):
    (tmp_path / "file").touch()
    done = call("record", "-o", tmp_path / "file", "--", "sh", "-c", "echo ran; exit 7")
    assert (done.returncode, done.stdout, "runs unrecorded: -o" in done.stderr) == (
        7,
        "ran\n",
        True,
    )
    for folder in (tmp_path / "absent", tmp_path / "file", "/proc"):
        done = python(tmp_path / "r", model, "work()", env=os.environ | {"TMPDIR": str(folder)})
        assert (done.returncode, "of 5 used" in done.stderr) == (0, True)
    assert [*(tmp_path / "r").glob(".*")] == []


def test_a_folder_that_is_removed_meanwhile_is_still_reported_on(model, tmp_path):
    rest = """
import glob, shutil, time
work()
folder = os.environ["OPMETER_RECORD"]
def is_held():
    return any(map(os.path.isfile, glob.glob(f"/proc/{os.getppid()}/fd/[3-9]")))
while not is_held():
    time.sleep(0.01)
shutil.rmtree(folder)
work()
"""
    said = python(tmp_path / "r", model, rest).stderr
    assert ("of 10 used" in said, "were removed" in said, "no model" in said) == (True, True, False)


@pytest.mark.parametrize("wrapper", [(), ("sh", "-c", 'trap : TERM; "$@"; exit 143', "sh")])
def test_an_ordinary_stop_is_no_death(wrapper, model, tmp_path):
    program = *wrapper, sys.executable, "-c", SOME_RUNS + "work(); os.killpg(0, 15)", model
    said = call("record", "-o", tmp_path / "r", "--", *program, start_new_session=True).stderr
    assert ("stopped by SIGTERM" in said, "died" in said, "id 1: " in said) == (True, False, True)
    assert report("show", tmp_path / "r")["recording"]["process"]["signal"] == "SIGTERM"


def test_a_storm_of_forks_stays_near_the_cap(model, tmp_path):
    rest = """
from contextlib import suppress
work()
most = 0
for child in range(1500):
    os.wait() if os.fork() else (work(), os._exit(0))
    size = 0
    for entry in os.scandir(os.environ["OPMETER_RECORD"]) if child % 10 == 0 else ():
        with suppress(FileNotFoundError):
            size += entry.stat().st_size
    most = max(most, size)
print(most)
"""
    done = python(tmp_path / "r", model, rest, "--max-size", 40)
    assert 40e6 * 0.9 < int(done.stdout) <= 40e6 * 1.25
    assert report("show", tmp_path / "r")["runs"]["total"] == 5 * 1501


def test_the_programs_own_python_start_up_and_profiling_are_kept(model, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('own')")
    rest = """
options = onnxruntime.SessionOptions()
options.enable_profiling = True
session = onnxruntime.InferenceSession(sys.argv[1], options)
work()
print(session.end_profiling(), sys.path, sep="\\n")
"""
    done = python("r", model, rest, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    own, profile, path = done.stdout.splitlines()
    assert (own, "share/opmeter" in path, report("show", tmp_path / profile)["runs"]["total"]) == (
        "own",
        False,
        5,
    )
    assert "profiles this session itself" in done.stderr


def test_it_adds_to_the_folder_and_reports_only_its_own_program(model, tmp_path):
    folder = tmp_path / "r"
    for _ in range(2):
        assert "of 5 used" in python(folder, model, "work()").stderr
    shutil.copy(next(folder.iterdir()), folder / "copy.opr")
    merged = report("show", folder, "-o", tmp_path / "all.opm")
    apart = [report("show", file) for file in folder.glob("*-*.opr")]
    assert (merged["runs"]["total"], merged["linked_share"]) == (10, 1)
    assert merged["recording"]["total_ns"] == sum(one["recording"]["total_ns"] for one in apart)
    assert merged["latency_ns"]["max"] == max(one["latency_ns"]["max"] for one in apart)
    for op in merged["operators"]:
        times = [
            other["raw_ns"]
            for one in apart
            for other in one["operators"]
            if other["name"] == op["name"]
        ]
        assert min(times) - 1 <= op["raw_ns"] <= max(times) + 1
    assert report("show", tmp_path / "all.opm")["operators"] == merged["operators"]


def test_past_the_cap_recordings_are_compressed_and_only_then_removed(model, tmp_path):
    folder = tmp_path / "r"
    folder.mkdir()
    (folder / "notes.opr").write_text("not ours")
    workers = "for _ in range(24):\n  os.wait() if os.fork() else (work(), os._exit(0))"
    assert "were removed" not in python(folder, model, workers, "--max-size", 1).stderr
    assert sum(file.stat().st_size for file in folder.iterdir()) < 1e6
    assert report("show", folder)["runs"]["total"] == 120
    oldest = folder / "1-a-1.opr.zst"
    oldest.write_bytes(bytes(6_000_000))
    os.utime(oldest, (0, 0))
    assert (
        "the 1 oldest recordings were removed"
        in python(folder, model, "work()", "--max-size", 1).stderr
    )
    assert (
        oldest.exists(),
        (folder / "notes.opr").exists(),
        report("show", folder)["runs"]["total"],
    ) == (False, True, 125)


def test_it_works_from_a_folder_with_a_space(model, tmp_path):
    prefix = tmp_path / "my tools"
    execute("cmake", "--install", BUILD, "--prefix", prefix)
    program = sys.executable, ROOT / "tests" / "programs" / "onnx_app.py", model
    printed = execute(
        prefix / "bin" / "opmeter", "record", "-o", tmp_path / "r", "--", *program
    ).stderr
    assert ("PRODUCT" in printed, "ld.so" in printed) == (True, False)


def test_folders_are_compared_model_by_model_on_like_shapes(model, tmp_path):
    save(tmp_path / "second.onnx", [node("Cos", "x", "y")], {"x": ["batch", 64]}, "y")
    rest = """
import multiprocessing
def serve():
    for session in map(onnxruntime.InferenceSession, (sys.argv[1], "second.onnx")):
        for rows in ROWS:
            session.run(None, {"x": numpy.ones((rows, 64), "f")})
for _ in range(5):
    (worker := multiprocessing.Process(target=serve)).start()
    worker.join()
"""
    for side, rows in (("old", [1] * 30 + [512] * 10), ("new", [1] * 10 + [512] * 30)):
        assert (
            python(
                side, model, rest.replace("ROWS", str(rows)), "--budget", 0, cwd=tmp_path
            ).returncode
            == 0
        )
    results = report("compare", "old", "new", cwd=tmp_path)
    assert len(results) == 2
    for result in results:
        assert result["a"]["source"]["model"] == result["b"]["source"]["model"]
        assert (result["a"]["processes"], result["ratio"]["low"] is None) == (5, False)
        shares = {row["shape"]: (row["a_share"], row["b_share"]) for row in result["mix"]["shapes"]}
        assert shares == {"1x64": (0.75, 0.25), "512x64": (0.25, 0.75)}
    for flags in ([], ["--markdown"]):
        assert text("compare", "old", "new", *flags, cwd=tmp_path).count("mix of shapes alone") == 2
