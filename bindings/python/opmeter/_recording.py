"""Recording inside a running program."""

import atexit
import importlib.util
import inspect
import json
import os
import sys
from collections.abc import Callable
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

from . import _native
from ._commands import AnyPath

Function = TypeVar("Function", bound=Callable[..., Any])
_HOOKS = "_opmeter_hooks"


def _hooks() -> Any:
    """Under `opmeter record` they are loaded already."""
    if _HOOKS not in sys.modules:
        file = Path(__file__).parent / "share" / "opmeter" / "python" / _HOOKS / "__init__.py"
        spec: Any = importlib.util.spec_from_file_location(_HOOKS, file)
        sys.modules[_HOOKS] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[_HOOKS])
    return sys.modules[_HOOKS]


def instrument(path: AnyPath | None = None, *, budget: float = 0.01, size: int = 0) -> Path:
    """Records each session that ONNX Runtime or LiteRT makes from now on, and gives the file.

    `path` is a folder, which is made if need be, or a name that ends in .opr. By default it is the
    recording that is under way, or the folder of `opmeter record`, or else `opmeter-recordings`.
    `budget` is the share of time that sampling operators may add, and `size` the file's bytes.
    """
    if not 0 <= budget <= 1:
        raise ValueError("the budget must be a fraction from 0 to 1, such as 0.01")
    if path is not None or _native.path() is None:
        target = Path(path or os.environ.get("OPMETER_RECORD") or "opmeter-recordings")
        (target.parent if target.suffix == ".opr" else target).mkdir(parents=True, exist_ok=True)
        _native.start(os.fsencode(target), size)
    _hooks().install(budget)
    return Path(os.fsdecode(_native.path() or b""))


def stop() -> None:
    """Closes the recording. Exit does so too."""
    _native.stop()


_tag = lru_cache(4096)(_native.Tag)


class span:
    """One of the program's own stages: `with span("decode"):`, or `@span("decode")`.

    Totals go by name, so put numbers in the metadata. Make a new one for each `with`.
    """

    def __init__(self, name: str, metadata1: int = 0, metadata2: int = 0) -> None:
        self._given, self._event = (name, metadata1, metadata2), 0

    def __enter__(self) -> None:
        name, metadata1, metadata2 = self._given
        self._event = _tag(name).begin(metadata1 % 2**64, metadata2 % 2**64)

    def __exit__(self, *_: object) -> None:
        _native.end(self._event)

    def __call__(self, function: Function) -> Function:
        @wraps(function)
        def plain(*arguments: Any, **named: Any) -> Any:
            with span(*self._given):
                return function(*arguments, **named)

        @wraps(function)
        async def awaited(*arguments: Any, **named: Any) -> Any:
            with span(*self._given):
                return await function(*arguments, **named)

        return cast(Function, awaited if inspect.iscoroutinefunction(function) else plain)


class Listener:
    """What `on_telemetry` gives. It listens until it is closed, or the program exits."""

    def __init__(self, lines: _native.Lines) -> None:
        self._lines = lines
        atexit.register(self.close)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._lines.close()

    def __enter__(self) -> "Listener":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def on_telemetry(
    callback: Callable[[dict[str, Any]], object], *, evaluations: bool = False
) -> Listener:
    """Gives the callback each event, on the thread where it happens, and two a run if asked.

    An exception in the callback goes to `sys.unraisablehook`.
    """

    def take(line: bytes) -> None:
        callback(json.loads(line))

    return Listener(_native.Lines(take, evaluations))
