"""Runs clang-tidy on every file that a build compiles: tidy.py BUILD_FOLDER CACHE_FOLDER.

A file is skipped if it passed before with the same flags, checks, and text of all that it includes.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# From this version on it leaves system headers alone, which takes a third of the time.
TIDY = "clang-tidy-22"


@cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def fingerprint(entry: dict[str, str]) -> str:
    words = shlex.split(entry["command"])
    output = words.index("-o")
    flags = words[:output] + words[output + 2 :]
    rule = subprocess.check_output([*flags, "-M"], cwd=entry["directory"], text=True)
    inputs = shlex.split(rule.replace("\\\n", " "))[1:]
    settings = [*ROOT.glob(".clang-tidy"), *ROOT.glob("*/.clang-tidy")]
    result = hashlib.sha256(entry["command"].replace(str(ROOT), "").encode())
    result.update(subprocess.check_output([TIDY, "--version"]))
    for path in (*sorted(settings), *map(Path, inputs)):
        result.update(digest(Path(entry["directory"], path)))
    return result.hexdigest()


def passes(build: Path, passed: Path, entry: dict[str, str]) -> bool:
    stamp = passed / fingerprint(entry)
    if not stamp.exists():
        command = [TIDY, "--quiet", "-p", str(build), entry["file"]]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            print(done.stdout or done.stderr, flush=True)
            return False
        stamp.touch()
    return True


def main(build: Path, passed: Path) -> int:
    passed.mkdir(parents=True, exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_bytes())
    others = (build, (ROOT / ".venv").resolve())
    written = [
        entry
        for entry in entries
        if not any(map(Path(entry["file"]).resolve().is_relative_to, others))
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(partial(passes, build, passed), written))
    print(f"clang-tidy: {sum(results)} of {len(results)} files pass")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
