"""Runs clang-tidy on every file that a build compiles: tidy.py BUILD_FOLDER CACHE_FOLDER.

The files of a unity build's unit are joined and checked as one, so their headers are parsed once.
They are joined and not included, because the analyser and some checks look only at the main file.
A unit is skipped if it passed before with the same flags, checks, and text of all that it includes.
"""

import hashlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from units import ROOT, Unit, units_of

# From this version on it leaves system headers alone, which takes a third of the time.
TIDY = "clang-tidy-22"
SETTINGS = sorted([*ROOT.glob(".clang-tidy"), *ROOT.glob("*/.clang-tidy")])


@cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@cache
def version() -> bytes:
    return subprocess.check_output([TIDY, "--version"])


def fingerprint(unit: Unit, main_file: Path, flags: list[str]) -> str:
    command = [unit.compiler, *flags, "-M", str(main_file)]
    rule = subprocess.check_output(command, cwd=unit.directory, text=True)
    headers = shlex.split(rule.replace("\\\n", " "))[2:]
    result = hashlib.sha256(version() + " ".join(flags).replace(str(ROOT), "").encode())
    for path in (Path(__file__), *SETTINGS, *unit.sources, *map(Path, headers)):
        result.update(digest(unit.directory / path))
    return result.hexdigest()


def in_own_files(report: str, joined: Path, sources: tuple[Path, ...]) -> str:
    """Turns each line number of the joined file into a source file and its line."""

    def place(match: re.Match[str]) -> str:
        line = int(match[1])
        for source in sources:
            if line <= (length := source.read_bytes().count(b"\n")):
                break
            line -= length
        return f"{source}:{line}"

    return re.sub(re.escape(str(joined)) + r":(\d+)", place, report)


def passes(scratch: Path, passed: Path, unit: Unit) -> bool:
    first, flags, options = unit.sources[0], list(unit.flags), ["--quiet"]
    main_file = first
    if len(unit.sources) > 1:
        main_file = Path(tempfile.mkdtemp(dir=scratch), first.name)
        main_file.write_bytes(b"".join(source.read_bytes() for source in unit.sources))
        flags.append(f"-iquote{first.parent}")
        nearest = max(path.parent for path in SETTINGS if first.is_relative_to(path.parent))
        options += [f"--config-file={nearest / '.clang-tidy'}"] if nearest != ROOT else []
    stamp = passed / fingerprint(unit, main_file, flags)
    if not stamp.exists():
        command = [TIDY, *options, str(main_file), "--", *flags]
        done = subprocess.run(
            command, cwd=unit.directory, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            print(in_own_files(done.stdout or done.stderr, main_file, unit.sources), flush=True)
            return False
        stamp.touch()
    return True


def main(build: Path, passed: Path) -> int:
    if not build.is_relative_to(ROOT):
        sys.exit("the build folder must be in the checkout, or clang-tidy finds no settings")
    passed.mkdir(parents=True, exist_ok=True)
    # The longest go first, so that no core is idle at the end.
    units = sorted(units_of(build), key=lambda unit: -len(unit.sources))
    # Inside the checkout, where clang-tidy finds the project's settings above a joined file.
    with (
        tempfile.TemporaryDirectory(dir=build) as scratch,
        ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool,
    ):
        results = list(pool.map(partial(passes, Path(scratch), passed), units))
    files = sum(len(unit.sources) for unit in units)
    print(f"clang-tidy: {sum(results)} of {len(results)} units pass, of {files} files")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
