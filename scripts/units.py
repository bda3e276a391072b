"""The translation units of a build, and the project's source files in each."""

import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
UNITY_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    directory: Path
    compiler: str
    flags: tuple[str, ...]  # Without the input and the output.
    sources: tuple[Path, ...]  # Several in a unity build.
    output: Path


def units_of(build: Path) -> list[Unit]:
    """Generated files and other projects' files are left out."""
    others = (build.resolve(), (ROOT / ".venv").resolve())
    units = []
    for entry in json.loads((build / "compile_commands.json").read_bytes()):
        file = Path(entry["file"])
        is_unity = file.parent.name == "Unity"
        names = UNITY_INCLUDE.findall(file.read_text(encoding="utf-8")) if is_unity else [file]
        paths = [Path(name).resolve() for name in names]
        sources = tuple(path for path in paths if not any(map(path.is_relative_to, others)))
        words = shlex.split(entry["command"])
        if sources:
            folder, end = Path(entry["directory"]), words.index("-o")
            flags = tuple(words[1:end])
            units.append(Unit(folder, words[0], flags, sources, folder / words[end + 1]))
    return units
