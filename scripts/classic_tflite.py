"""Makes classic TFLite's Android build run on glibc, for the tests: classic_tflite.py CACHE

TFLite has no Linux package with its C API. The Android library needs little that glibc lacks, and
tests/runtime/bionic.c supplies that. Both libraries go in CACHE/runtimes/classic-tflite/PROCESSOR.
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from download import ensure

VERSION = "2.16.1"
SHA256 = "34b065817e294e7dd3569504e8b9454938ceae453b6a459da54d5f6e45d3c94e"
ANDROID_ABIS = {"x86_64": "x86_64", "aarch64": "arm64-v8a"}
ANDROID_LIBRARIES = ["libc.so", "libm.so", "libdl.so", "liblog.so"]
LIBRARY, SHIM = "libtensorflowlite_jni.so", "libbionic.so"
ROOT = Path(__file__).resolve().parents[1]
SHIM_SOURCE = ROOT / "tests" / "runtime" / "bionic.c"


def run(*words: object) -> str:
    try:
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise SystemExit(f"dev: classic TFLite needs {words[0]}, which is not installed") from None
    if done.returncode != 0:
        raise SystemExit(f"dev: {words[0]} failed\n{done.stdout}{done.stderr}")
    return done.stdout


def from_maven(scratch: Path) -> bytes:
    # The Java front end's project fixes the version of Maven's dependency plugin.
    project = ROOT / "bindings" / "java" / "pom.xml"
    maven = "mvn", "--batch-mode", "--quiet", "--file", project, "dependency:copy"
    artifact = f"org.tensorflow:tensorflow-lite:{VERSION}:aar"
    run(*maven, f"-Dartifact={artifact}", f"-DoutputDirectory={scratch.resolve()}")
    (archive,) = scratch.glob("*.aar")
    return archive.read_bytes()


def android_symbols(library: Path) -> set[str]:
    """The names that a library imports or exports with the symbol version of Android's libc."""
    words = run("readelf", "--dyn-syms", "--wide", library).split()
    return {word.removesuffix("@LIBC") for word in words if word.endswith("@LIBC")}


def port(archive: Path, abi: str, folder: Path, compiler: str) -> None:
    """Writes the shim and the patched library into an empty folder."""
    library, shim, versions = folder / LIBRARY, folder / SHIM, folder / "versions.map"
    with zipfile.ZipFile(archive) as members:
        library.write_bytes(members.read(f"jni/{abi}/{LIBRARY}"))
    versions.write_text("LIBC {};\n")
    linking = f"-Wl,--version-script={versions},-soname={SHIM},--no-as-needed", "-lm"
    run(compiler, "-O2", "-shared", "-fPIC", SHIM_SOURCE, "-o", shim, *linking)
    versions.unlink()

    # An import that loses its version binds to glibc, and one that keeps it binds to the shim.
    for_glibc = sorted(android_symbols(library) - android_symbols(shim))
    patchelf = Path(sys.executable).with_name("patchelf")
    for edit in (
        [word for name in for_glibc for word in ("--clear-symbol-version", name)],
        [word for name in ANDROID_LIBRARIES for word in ("--replace-needed", name, SHIM)],
        ["--set-rpath", "$ORIGIN"],
    ):
        run(patchelf, *edit, library)


def why_not_here() -> str:
    """The reason for which the tests skip on this machine, or "" if the library runs here."""
    if platform.machine() not in ANDROID_ABIS:
        return f"classic TFLite has no build for {platform.machine()}"
    if os.sysconf("SC_PAGESIZE") != 4096:
        return "classic TFLite's Android build loads only where pages are of 4 KiB"
    return ""


def folder_in(cache: Path) -> Path:
    return cache / "runtimes" / "classic-tflite" / platform.machine()


def main(cache: Path) -> None:
    if why_not_here():
        return
    folder = folder_in(cache)
    recipe = hashlib.sha256(Path(__file__).read_bytes() + SHIM_SOURCE.read_bytes()).hexdigest()
    stamp = folder / f"{recipe}.stamp"
    if all(path.exists() for path in (stamp, folder / LIBRARY, folder / SHIM)):
        return
    archive = folder.parent / f"tensorflow-lite-{VERSION}.aar"
    ensure(archive, from_maven, SHA256)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        port(archive, ANDROID_ABIS[platform.machine()], draft, "cc")
        (draft / stamp.name).touch()
        shutil.rmtree(folder, ignore_errors=True)
        draft.replace(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
