"""Fails for each C or C++ source file that no build compiles: unbuilt.py BUILD_FOLDER..."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from units import ROOT, units_of

# These need ONNX Runtime's headers, which come from conda-forge.
NEED_CONDA = {"examples/onnxruntime_app.cc", "tests/programs/cpp_app.cc"}


def unbuilt(files: Iterable[Path], *builds: Path) -> list[Path]:
    """A target that nothing builds has units too, but they have no outputs."""
    units = [unit for build in builds for unit in units_of(build)]
    compiled = {source for unit in units if unit.output.exists() for source in unit.sources}
    return sorted({file.resolve() for file in files if file.exists()} - compiled)


def main(builds: list[Path]) -> str:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    listing += ["*.c", "*.cc", "*.cpp", "*.cxx"]
    # Their tests compile these two.
    listing += [":!tests/fixtures/tensorflow_models/twice.cc", ":!tests/app/windows/*"]
    listing.append(":!*macos.cc")  # compile_for_macos.sh does.
    names = set(subprocess.check_output(listing, cwd=ROOT, text=True).splitlines())
    if not names:
        return "git lists no source file"
    if "OPMETER_REQUIRE_CONDA" not in os.environ:
        names -= NEED_CONDA
    return "\n".join(
        f"{file.relative_to(ROOT)} is never compiled; add it to a CMakeLists.txt, or delete it"
        for file in unbuilt((ROOT / name for name in names), *builds)
    )


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]) or 0)
