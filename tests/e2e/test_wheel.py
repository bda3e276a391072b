"""The wheel and the jar from `./dev package`, used outside the checkout."""

import csv
import json
import os
import re
import sys
from base64 import urlsafe_b64encode
from hashlib import sha256
from zipfile import ZipFile

import notices
import pytest
from command import ROOT, execute
from models import real

PACKAGES = ROOT / "build" / "packages"
TESTS = ROOT / "tests" / "python"


def install(folder, extras, *more):
    (wheel,) = PACKAGES.glob("*.whl")
    versions = [
        f"--constraint={ROOT}/requirements/{name}.txt"
        for name in ("run", "test", "tables", "fleet")
    ]
    execute(sys.executable, "-m", "venv", folder)
    execute(
        folder / "bin" / "pip",
        "install",
        "--quiet",
        f"{wheel}[{extras}]",
        "pytest",
        *more,
        *versions,
    )
    return folder


def run_tests(environment, folder, *words, **settings):
    pytest = environment / "bin" / "pytest", "-q", "-c", os.devnull, "--rootdir", folder
    execute(*pytest, *words, cwd=folder, **settings)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    return install(folder, "fleet,onnx,tables", "opentelemetry-sdk", "prometheus-client")


def test_its_command_runs_and_records(environment, model, tmp_path):
    def opmeter(*words):
        return execute(
            environment / "bin" / "opmeter", *words, cwd=tmp_path, PATH="/nowhere", VIRTUAL_ENV=""
        )

    assert (
        json.loads(opmeter("run", real("magika"), "--runs", 3, "--json").stdout)["linked_share"]
        == 1
    )
    assert str(environment) in opmeter("doctor", "--json").stdout
    program = environment / "bin" / "python", ROOT / "tests" / "programs" / "onnx_app.py", model
    assert "PRODUCT" in opmeter("record", "-o", "r", "--", *program).stderr
    twice = "import opmeter, runpy, sys; opmeter.instrument(); runpy.run_path(sys.argv.pop(1))"
    assert (
        "of 15 used"
        in opmeter("record", "-o", "r", "--", program[0], "-c", twice, *program[1:]).stderr
    )


def test_it_needs_only_what_every_linux_has(environment):
    (site,) = environment.glob("lib/*/site-packages")
    files = [
        file
        for file in site.glob("opmeter*/**/*")
        if file.is_file() and file.read_bytes().startswith(b"\x7fELF")
    ]
    # ldd cannot load an agent that is built for another machine.
    (agents,) = site.glob("opmeter/libexec/opmeter/agents")
    outside = {
        name
        for file in files
        if agents not in file.parents
        for name, path in re.findall(r"(\S+)\.so\S* => (.*)", execute("ldd", file).stdout)
        if not path.startswith(str(site))
    }
    for file in files:
        if agents in file.parents:
            needed = re.findall(r"NEEDED.*\[(\S+?)\.so", execute("readelf", "-d", file).stdout)
            parts_of_old_glibc = "ld-linux", "libdl", "libpthread"
            outside |= {name for name in needed if not name.startswith(parts_of_old_glibc)}
    assert {"libc"} <= outside <= {"libc", "libm", "libgcc_s", "libstdc++", "libz"}
    assert (
        sum(
            file.name.startswith("libopmeter.") or file.name.startswith("libopmeter-")
            for file in files
        )
        == 1
    )


def test_its_python_api(environment, model, tmp_path):
    run_tests(environment, tmp_path, TESTS, "--ignore", TESTS / "test_spark.py", MODEL=str(model))


@pytest.mark.skipif("OPMETER_SPARK" not in os.environ, reason="`./dev test --full` runs it")
def test_a_fleet_on_spark(tmp_path):
    run_tests(install(tmp_path / "environment", "fleet,spark"), tmp_path, TESTS / "test_spark.py")


def test_the_jar_carries_its_libraries_and_has_the_commands_version(tmp_path):
    (jar,) = PACKAGES.glob("*.jar")
    (wheel,) = PACKAGES.glob("*.whl")
    version = execute(ROOT / "build" / "release" / "bin" / "opmeter", "--version").stdout.split()[1]
    assert (jar.stem, wheel.name.split("-")[1]) == (f"opmeter-{version}", version)
    (
        tmp_path / "App.java"
    ).write_text("""class App { public static void main(String[] words) throws Exception {
        org.opmeter.Recorder.span("first").close();
        if (words.length > 0) System.out.println(new org.opmeter.RunStats().summary());
        System.out.println(java.nio.file.Files.readString(java.nio.file.Path.of("/proc/self/maps")));
    } }""")
    java = (
        "java",
        "-Xcheck:jni",
        f"-Djava.io.tmpdir={os.environ['TMPDIR']}",
        "-cp",
        jar,
        tmp_path / "App.java",
    )
    small, whole = execute(*java).stdout, execute(*java, "all").stdout
    assert ("libopmeter.so" in small, "libprotobuf" in small, "0 nodes observed" in whole) == (
        True,
        False,
        True,
    )
    assert {
        line.split()[5].startswith(os.environ["TMPDIR"])
        for line in whole.splitlines()
        if re.search("protobuf|simdjson|libopmeter", line)
    } == {True}


def notices_in(pattern):
    (package,) = PACKAGES.glob(pattern)
    with ZipFile(package) as archive:
        return {
            name.split("/licenses/")[1].removesuffix(".txt"): archive.read(name).decode()
            for name in archive.namelist()
            if "/licenses/" in name
        }


@pytest.mark.parametrize("pattern", ["*.whl", "*.jar"])
def test_a_package_has_the_notices_of_shared_and_header_only_libraries(pattern):
    found = notices_in(pattern)
    for library, words in {
        r"libprotobuf\d+": "Google",
        r"libsimdjson\d+": "/usr/share/common-licenses/Apache-2.0",
        r"libbz2-[\d.]+": "Seward",  # Only libzip needs it.
        r"libboost[\d.]+-dev": "Boost Software License",
        "libcereal-dev": "Voorhies",
        "nlohmann-json3-dev": "Lohmann",
        "common-licenses/Apache-2.0": "TERMS AND CONDITIONS",
    }.items():
        (name,) = (name for name in found if re.fullmatch(library, name))
        assert words in found[name], name


def test_the_wheel_has_the_notices_of_its_page_its_module_and_its_agents():
    found = notices_in("*.whl")
    assert {"preact", "@observablehq/plot"} <= set(re.findall(r"[@\w/]+", found["html-report"]))
    assert ("Jakob" in found["nanobind"], "MIT License" in found["robin-map"]) == (True, True)
    assert ("LLVM" in found["libc++"], "mingw-w64 project" in found["mingw-w64"]) == (True, True)


def test_the_wheels_record_lists_every_file_with_its_hash():
    (wheel,) = PACKAGES.glob("*.whl")
    with ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if name[-1] != "/"}
    (record,) = (name for name in files if name.endswith(".dist-info/RECORD"))
    rows = {name: digest for name, digest, _ in csv.reader(files.pop(record).decode().splitlines())}
    assert rows == {record: ""} | {
        name: "sha256=" + urlsafe_b64encode(sha256(content).digest()).decode().rstrip("=")
        for name, content in files.items()
    }


@pytest.mark.parametrize(
    ("member", "content", "complaint"),
    [
        ("native/libstray-0123abcd.so.1", "", "libstray.so.1"),
        ("libexec/agents/plan9-x86_64/opmeter-agent", "", "the agent for plan9"),
        ("bin/opmeter", "<title>opmeter</title>", "the HTML report in bin/opmeter"),
    ],
)
def test_packaging_stops_at_a_library_with_no_notice(member, content, complaint, tmp_path):
    with ZipFile(tmp_path / "a.jar", "w") as archive:
        archive.writestr(member, content)
    with pytest.raises(SystemExit, match=f"no licence notice for .*{complaint}"):
        notices.add_notices(tmp_path / "a.jar", {})


def test_packaging_stops_where_debians_notices_were_removed(tmp_path, monkeypatch):
    monkeypatch.setattr(notices, "DEBIAN_DOCS", tmp_path)
    with pytest.raises(SystemExit, match=r"libzstd1: .* is missing"):
        notices.shared_library_notices(["libzstd.so.1"])
