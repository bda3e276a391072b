"""The in-app library for Windows, under Wine. The Linux command reads what it records."""

import json
import random
import re
import shutil
import stat
import struct
import time
from contextlib import contextmanager

import pytest
from command import ROOT, codes, execute, onnxruntime_headers, report
from models import real, small
from test_recordings import committed, numbers_by_thread
from wine import WINDOWS_BUILD, WINDOWS_RUNTIME, windows_path

pytest_plugins = ["wine"]

# No code page has all of these, and the last is two units of UTF-16.
FOREIGN = "é Ж 模型 🙂"
KILLED = 9


@pytest.fixture(scope="module")
def apps(wine, tmp_path_factory):
    """The folder of the installed DLLs, to which the test programs are added."""
    prefix, build = tmp_path_factory.mktemp("prefix"), tmp_path_factory.mktemp("build")
    execute("cmake", "--install", WINDOWS_BUILD / "src" / "app", "--prefix", prefix)
    settings = {
        "CMAKE_TOOLCHAIN_FILE": ROOT / "cmake" / "Zig.cmake",
        "OPMETER_FOR": "windows-x86_64",
        # With the preset's flags, Zig has built its own libraries already.
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_FLAGS_RELEASE": "-O2 -DNDEBUG",
        "CMAKE_PREFIX_PATH": prefix,
        "CMAKE_RUNTIME_OUTPUT_DIRECTORY": prefix / "bin",
        "ONNXRUNTIME_LIBRARY": WINDOWS_RUNTIME,
        "ONNXRUNTIME_INCLUDE": onnxruntime_headers(),
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    execute("cmake", "-GNinja", "-S", ROOT / "tests" / "app" / "windows", "-B", build, *flags)
    execute("cmake", "--build", build)
    shutil.copy(WINDOWS_RUNTIME, prefix / "bin")
    return (prefix / "bin").rename(prefix / FOREIGN)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / FOREIGN).mkdir()
    return tmp_path / FOREIGN


def process_of(file):
    return report("show", file)["recording"]["process"]


def stages(process):
    return {stage["name"]: stage["calls"] for stage in process["stages"]}


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@contextmanager
def killed_after(wine, apps, file, *command):
    """Starts a program that records to the file, and ends it with TerminateProcess."""
    with wine.start(*command) as program:
        try:
            while not file.exists():
                assert program.poll() is None, program.stderr.read()
            yield program
            wine.run(apps / "driver.exe", "kill", process_of(file)["pid"])
            program.wait(60)
        finally:
            program.kill()


def test_a_killed_app_leaves_exact_counts_and_operators_that_link(wine, apps, folder):
    model, file = folder / f"{FOREIGN}.onnx", folder / "app.opr"
    shutil.copy(real("resnet18"), model)
    with killed_after(wine, apps, file, apps / "onnxruntime_app.exe", model, file, "wait") as app:
        assert app.stdout.readline() == "waiting\n"
    result = report("show", file)
    own = result["recording"]
    assert (result["runs"]["total"], stages(own["process"])["preprocess"]) == (100, 100)
    assert (own["process"]["state"], own["process"]["program"]) == (
        "unclosed",
        "onnxruntime_app.exe",
    )
    assert own["sampled_runs"] > 0
    assert own["model"]["limitation"] == ""
    assert sum(op["calls"] for op in result["operators"] if op["type"] == "Conv") == 20
    assert result["source"]["model"] == f"Z:{model}"
    assert report("show", file, "--model", model)["linked_share"] == 1
    assert names_in(folder) == sorted([file.name, model.name])


def test_without_the_plugin_the_first_runs_are_profiled_through_temp(wine, apps, folder, tmp_path):
    bare = shutil.copytree(apps, tmp_path / "bare", ignore=shutil.ignore_patterns("*plugin*"))
    model, file = small(tmp_path / "m.onnx"), tmp_path / "app.opr"
    # Wine sets TMP from its registry, whatever the environment that it is started in.
    script = f"set TMP={windows_path(folder)}&& {windows_path(bare)}\\onnxruntime_app.exe"
    untouched = folder.stat().st_mtime_ns
    wine.run("cmd", "/c", *script.split(" "), model, file)
    result = report("show", file)
    assert (result["runs"]["total"], result["recording"]["process"]["state"]) == (100, "closed")
    assert sorted(op["type"] for op in result["operators"]) == ["MatMul", "Sin"]
    assert "sampling_limited" in codes(result)
    assert folder.stat().st_mtime_ns != untouched
    assert names_in(folder) == []


def test_the_runtimes_own_profiler_takes_and_gives_utf8(wine, apps, folder):
    small(folder / "m.onnx")
    given = wine.run(apps / "driver.exe", "profile", folder).stdout
    (file,) = folder.glob("profile*.json")
    assert given == windows_path(file) + "\n"
    assert "session_initialization" in {event["name"] for event in json.loads(file.read_bytes())}


def test_kept_inputs_are_private_and_paths_may_pass_max_path(wine, apps, folder, model):
    deep = folder.joinpath(*["d" * 100] * 3)
    deep.mkdir(parents=True)
    wine.run(apps / "onnxruntime_app.exe", model, deep / "app.opr", OPMETER_KEEP_INPUTS=3)
    assert report("show", deep / "app.opr")["runs"]["total"] == 100
    kept = list((deep / "inputs").glob("*/*"))
    assert [path.suffix for path in kept] == [".npz"] * 3
    # Wine turns a file's access list into its mode, and gives the group what it gives the owner.
    is_public = [bool(path.stat().st_mode & stat.S_IROTH) for path in (deep / "inputs", *kept)]
    assert is_public == [False] * 4
    assert (deep / "app.opr").stat().st_mode & stat.S_IROTH


def test_a_live_recording_is_not_replaced_and_a_dead_one_is_kept(wine, apps, folder, model):
    file = folder / "app.opr"
    with killed_after(wine, apps, file, apps / "onnxruntime_app.exe", model, file, "wait") as app:
        assert app.stdout.readline() == "waiting\n"
        wine.run(apps / "stages.exe", file)
    (beside,) = folder.glob("app.*-*.opr")
    wine.run(apps / "stages.exe", file)
    assert {path.name: process_of(path)["program"] for path in folder.iterdir()} == {
        "app.opr": "stages.exe",
        "app.previous.opr": "onnxruntime_app.exe",
        beside.name: "stages.exe",
    }


def test_stages_records_into_a_folder(wine, apps, folder):
    assert wine.run(apps / "stages.exe", folder).stderr.count("session 1: unlucky") == 1
    (file,) = folder.iterdir()
    result = report("show", file)
    assert result["runs"] == {"total": 100, "used": 99, "failed": 1}
    process = result["recording"]["process"]
    assert (process["state"], stages(process)) == ("closed", {"decode": 100})


def test_a_folder_that_is_missing_is_named(wine, apps, folder):
    file = folder / "missing" / "app.opr"
    message = wine.run(apps / "driver.exe", "threads", file, status=1).stderr
    assert message.startswith(f"{windows_path(file)}: cannot create it: ")
    assert message.endswith("(Windows error 3)\n")


def test_a_writer_killed_at_any_moment_leaves_all_that_it_committed(wine, apps, tmp_path):
    moments, file, progress = random.Random(1), tmp_path / "app.opr", tmp_path / "progress"
    for _ in range(10):
        file.unlink(missing_ok=True)
        progress.write_bytes(bytes(24))
        with killed_after(wine, apps, file, apps / "writer.exe", file, progress):
            time.sleep(moments.random() * 0.03)
        ended = struct.unpack("3Q", progress.read_bytes())
        assert sum(ended) > 0
        process, records = process_of(file), committed(file.read_bytes())
        assert (process["state"], process["events"]["kept"]) == ("unclosed", len(records))
        for numbers, count in zip(numbers_by_thread(records), ended, strict=True):
            assert len(set(numbers)) == len(numbers)
            assert max(numbers, default=0) <= count
        # Each thread may have been killed between its last event and its own count of that.
        assert 0 <= stages(process)["event"] - sum(ended) <= 3


def test_the_file_grows_while_it_is_mapped(wine, apps, folder):
    file = folder / "app.opr"
    wine.run(apps / "driver.exe", "grow", file, status=KILLED)
    result = report("show", file)
    assert file.stat().st_size > 3 << 20
    assert (result["runs"]["total"], result["source"]["model"]) == (3, "models/wide")
    assert {op["name"]: op["calls"] for op in result["operators"]} == {
        f"node {number}": 1 for number in range(20_000)
    }


def test_a_thread_that_ends_gives_its_place_to_the_next(wine, apps, folder):
    wine.run(apps / "driver.exe", "threads", folder / "app.opr")
    process = process_of(folder / "app.opr")
    assert (stages(process), process["state"]) == ({"work": 4000}, "closed")
    assert (process["events"]["kept"], process["events"]["dropped"]) == (4000, 0)


def test_a_process_may_start_save_and_stop_again_and_again(wine, apps, folder):
    wine.run(apps / "driver.exe", "restart", folder / "a.opr")
    assert {path.name: stages(process_of(path))["own"] for path in folder.iterdir()} == {
        "a.opr": 20,
        "a.previous.opr": 19,
        "a.opr.copy.opr": 20,
    }


def test_telemetry_is_appended_and_the_environment_starts_a_recording(wine, apps, folder):
    file, started = folder / f"{FOREIGN}.jsonl", time.time_ns()
    for _ in range(2):
        wine.run(apps / "driver.exe", "telemetry", file, OPMETER_RECORD=folder)
    assert [report("show", path)["runs"]["total"] for path in folder.glob("*.opr")] == [3, 3]
    assert b"\r" not in file.read_bytes()
    lines = [json.loads(line) for line in file.read_bytes().splitlines()]
    opening = ["process", "language", "session_starting", "session_created"]
    runs = ["evaluation_start", "evaluation_stop"] * 3
    assert [line["event"] for line in lines] == (opening + runs) * 2
    assert all(started < line["unix_ns"] < time.time_ns() for line in lines)
    process = lines[0]
    assert re.fullmatch(r"Windows \d+\.\d+\.\d+ \(Wine .+\)", process["system"])
    assert (process["program"], process["architecture"]) == ("driver.exe", "x86_64")
    assert process["usable_cores"] > 0
    assert "" not in (process["host"], process["processor"])


def test_the_dll_stays_loaded(wine, apps):
    assert wine.run(apps / "driver.exe", "unload", apps / "opmeter.dll").stdout == "still loaded\n"


def test_a_broken_invariant_prints_a_stack(wine, apps):
    message = wine.run(apps / "driver.exe", status=3).stderr
    assert re.search(r"broken invariant: argc == 3\n  #0 driver.exe\+0x.*#3 ", message, re.DOTALL)


def tables_of(file):
    """The DLLs that a program or DLL imports, and the names that it exports."""
    listing = execute("objdump", "-p", file).stdout
    imports = {name.lower() for name in re.findall(r"DLL Name: (\S+)", listing)}
    return imports, set(re.findall(r"^\t\[ *\d+\] (\w+)$", listing, re.MULTILINE))


def test_the_dlls_need_only_the_system_and_export_only_the_api(apps):
    for name in ("opmeter_ort_plugin.dll", "opmeter.dll"):
        imports, exports = tables_of(apps / name)
        others = {one for one in imports if not one.startswith("api-ms-win-crt-")}
        assert {"kernel32.dll"} <= others <= {"kernel32.dll", "advapi32.dll"}
    assert {"opmeter_event_open", "opmeter_listening"} < exports
    assert all(name.startswith("opmeter_") for name in exports)
    assert tables_of(apps / "driver.exe")[1] == set()


def test_the_c_headers_have_no_gnu_syntax_where_the_compiler_is_microsofts(wine):
    """MSVC itself cannot run here, so clang stands in with MSVC's macros."""
    headers = sorted((ROOT / "include" / "opmeter").glob("*.h"))
    flags = ["clang-19", "--target=x86_64-pc-windows-msvc", "-ffreestanding", "-nostdlibinc"]
    flags += ["-I", ROOT / "include", "-xc"]
    execute(*flags, "-fsyntax-only", "-Wall", "-Werror", "-Wno-unused-function", *headers)
    expanded = execute(*flags, "-E", "-P", *headers).stdout
    assert "__declspec(dllimport) extern int opmeter_listening" in expanded
    wrapper = (ROOT / "include" / "opmeter" / "opmeter.hpp").read_text()
    assert re.findall(r"__attribute__|__builtin_|__atomic_|gnu::", expanded + wrapper) == []
