"""Fails for each C or C++ source file that a build does not compile: unbuilt.py BUILD_FOLDER."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from units import ROOT, units_of

# These need ONNX Runtime's headers, which come from conda-forge.
NEED_CONDA = {"examples/onnxruntime_app.cc", "tests/programs/cpp_app.cc"}


def unbuilt(files: Iterable[Path], build: Path) -> list[Path]:
    """A target that nothing builds has units too, but they have no outputs."""
    compiled = {
        source for unit in units_of(build) if unit.output.exists() for source in unit.sources
    }
    return sorted({file.resolve() for file in files if file.exists()} - compiled)


def main(build: Path) -> str:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    listing += ["*.c", "*.cc", "*.cpp", "*.cxx"]
    listing.append(":!tests/fixtures/tensorflow_models/twice.cc")  # Its test compiles it.
    names = set(subprocess.check_output(listing, cwd=ROOT, text=True).splitlines())
    if not names:
        return "git lists no source file"
    if "OPMETER_REQUIRE_CONDA" not in os.environ:
        names -= NEED_CONDA
    return "\n".join(
        f"{file.relative_to(ROOT)} is never compiled; add it to a CMakeLists.txt, or delete it"
        for file in unbuilt((ROOT / name for name in names), build)
    )


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) or 0)
