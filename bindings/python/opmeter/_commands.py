"""The commands, as functions. A keyword is the command's flag, with underscores for its dashes."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from . import _native
from ._results import Comparison, Optimisation, Profile, Tuning

COMMAND = str(Path(__file__).with_name("bin") / "opmeter")
AnyPath = str | os.PathLike[str]


def _word(flag: str, value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple | list):
        return ("x" if flag == "--shape" else ",").join(map(str, value)) or "scalar"
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _flags(given: Mapping[str, Any], scratch: Path) -> Iterator[str]:
    for name, value in given.items():
        flag = "--" + name.replace("_", "-")
        if name == "input" and isinstance(value, Mapping):
            import numpy as np  # Whoever has arrays has it.

            for number, (tensor, values) in enumerate(value.items()):
                if not isinstance(values, str | os.PathLike):
                    np.save(scratch / f"{number}.npy", values)
                    values = scratch / f"{number}.npy"
                yield f"{flag}={tensor}={os.fspath(values)}"
        elif isinstance(value, Mapping):
            yield from (f"{flag}={key}={_word(flag, one)}" for key, one in value.items())
        elif isinstance(value, list | tuple):
            yield from (f"{flag}={_word(flag, one)}" for one in value)
        elif value is not None:
            yield f"{flag}={_word(flag, value)}"


def _execute(command: str, paths: list[AnyPath], flags: Mapping[str, Any]) -> Any:
    with tempfile.TemporaryDirectory() as scratch:
        words = [
            COMMAND,
            command,
            "--json",
            *_flags(flags, Path(scratch)),
            "--",
            *paths,
        ]
        # optimize's tools are in this interpreter's environment, wherever the package is.
        own = {"OPMETER_PYTHON": sys.executable} if command == "optimize" else {}
        with subprocess.Popen(
            words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=own | os.environ
        ) as process:
            try:
                output, errors = process.communicate()
            except BaseException:
                # A notebook interrupts this process alone. The command removes its files first.
                process.send_signal(signal.SIGTERM)
                process.communicate()
                raise
    # A gate that fails, or is unsure, still gives its result.
    if process.returncode not in (0, 1, 3):
        lines = errors.decode(errors="replace").splitlines() or [
            f"the opmeter command ended with exit status {process.returncode}"
        ]
        raise _native.Error(lines[-1].removeprefix("opmeter: "))
    return json.loads(output)


def run(model: AnyPath, **flags: Any) -> Profile:
    """Measures a model, as in `run("m.onnx", threads=2, shape={"x": (1, 3, 48, 192)})`."""
    return Profile(_execute("run", [model], flags))


def compare(a: AnyPath, b: AnyPath | None = None, **flags: Any) -> Comparison:
    """Compares two models, profiles or folders of recordings, or one model under two set-ups."""
    return Comparison(_execute("compare", [a] if b is None else [a, b], flags))


def tune(model: AnyPath, **flags: Any) -> Tuning:
    """Finds the fastest settings. `--for` is `aim`."""
    flags["for"] = flags.pop("aim", None)
    return Tuning(_execute("tune", [model], flags))


def optimize(model: AnyPath, output: AnyPath, **flags: Any) -> Optimisation:
    """Writes a faster model, as in `optimize("m.onnx", "out.onnx", min_agreement="99%", ...)`."""
    return Optimisation(_execute("optimize", [model], {"output": output, **flags}))


def load(path: AnyPath, *more: AnyPath, warmup: int | None = None) -> Profile:
    """Reads what `opmeter show` does, in this process."""
    if warmup is not None and warmup < 0:
        raise ValueError("warmup must be a number of runs, 0 or more")
    result: Future[bytes] = Future()

    def read() -> None:
        try:
            result.set_result(
                _native.show(
                    list(map(os.fsencode, (path, *more))), -1 if warmup is None else warmup
                )
            )
        except BaseException as error:
            result.set_exception(error)

    # So that Ctrl-C ends the wait. The reading then finishes unseen.
    threading.Thread(target=read, daemon=True).start()
    return Profile(json.loads(result.result()))
