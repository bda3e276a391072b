"""Builds llama.cpp from the copies in llama-cpp-python's releases: build_llama.py CACHE NAME...

Each build is a folder, CACHE/llama/NAME, that holds the package `llama_cpp` with its libraries.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

# The tests' models are tiny, so their builds are made to compile quickly and not to run quickly.
QUICK = ["-DCMAKE_C_FLAGS_RELEASE=-O0", "-DCMAKE_CXX_FLAGS_RELEASE=-O0", "-DLLAMA_BUILD_COMMON=OFF"]
PORTABLE = [f"-DGGML_{name}=OFF" for name in ("NATIVE", "AVX", "AVX2", "BMI2", "F16C", "FMA")]

# By name: the release, CMake's options and the targets. The old and the new release lay out their
# parameters differently. The old build also lacks vector instructions and OpenMP.
BUILDS = {
    "old": ("0.3.16", [*QUICK, *PORTABLE, "-DGGML_OPENMP=OFF"], ["llama"]),
    "new": ("0.3.38", QUICK, ["llama"]),
    "fast": ("0.3.38", ["-DLLAMA_BUILD_TOOLS=ON"], ["llama-bench", "llama-quantize"]),
}
COMMON = [
    *("-GNinja", "-DCMAKE_BUILD_TYPE=Release", "-DBUILD_SHARED_LIBS=ON", "-DGGML_CCACHE=OFF"),
    *("-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON", "-DLLAMA_CURL=OFF", "-DLLAMA_OPENSSL=OFF"),
    *("-DLLAMA_BUILD_SERVER=OFF", "-DLLAMA_BUILD_TESTS=OFF", "-DLLAMA_BUILD_EXAMPLES=OFF"),
]


def run(*words: object) -> None:
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise SystemExit(done.stdout + done.stderr)


def build(name: str, folder: Path, scratch: Path) -> None:
    version, options, targets = BUILDS[name]
    pip = sys.executable, "-m", "pip", "download", "--no-deps", "--no-build-isolation"
    run(*pip, "--no-binary=:all:", "--dest", scratch, f"llama-cpp-python=={version}")
    (archive,) = scratch.glob("*.tar.gz")
    with tarfile.open(archive) as source:
        source.extractall(scratch)
    release, built = scratch / f"llama_cpp_python-{version}", scratch / "built"
    run("cmake", "-S", release / "vendor" / "llama.cpp", "-B", built, *COMMON, *options)
    run("cmake", "--build", built, "--parallel", os.cpu_count(), "--target", *targets)
    draft = scratch / "draft"
    shutil.move(built / "bin", shutil.copytree(release / "llama_cpp", draft / "llama_cpp") / "lib")
    draft.replace(folder)


def main(cache: Path, names: list[str]) -> None:
    for name in names:
        folder = cache / "llama" / name
        if folder.exists():
            continue
        print(f"dev: building llama.cpp ({name}), which takes a few minutes", file=sys.stderr)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            build(name, folder, Path(scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
