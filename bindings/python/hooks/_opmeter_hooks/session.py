"""A session of libopmeter's."""

from __future__ import annotations

import ctypes as c
import os
import re
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Callable, TypeVar

LIBRARIES = Path(__file__).resolve().parents[4] / "lib"
PLAIN, WITH_OPTIONS, ASYNCHRONOUS = range(3)
COLLECT, KEEP_INPUTS = 1, 2

Result = TypeVar("Result")
Inputs = Callable[[], Any]  # It gives a dict of values by name.


class Options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("model_path", c.c_char_p),
        ("model_bytes", c.c_char_p),
        ("model_size", c.c_size_t),
        ("budget", c.c_double),
        ("threads", c.c_int),
    )


class Tensor(c.Structure):
    _fields_ = (
        ("name", c.c_char_p),
        ("type", c.c_char_p),
        ("shape", c.POINTER(c.c_int64)),
        ("rank", c.c_size_t),
        ("bytes", c.c_void_p),
        ("size", c.c_size_t),
    )


def _load() -> c.CDLL:
    """A process has one recorder, so a copy that is loaded already serves."""
    try:
        return c.CDLL("libopmeter.so.0", os.RTLD_NOLOAD)
    except OSError:
        return c.CDLL(str(LIBRARIES / "libopmeter.so.0"))


_library = _load()
# A run's calls keep the interpreter's lock, which could take milliseconds to get back.
_locked = c.PyDLL(_library._name, handle=_library._handle)


def _declare(name: str, result: Any, *parameters: Any, library: c.CDLL = _library) -> Any:
    function = library[f"opmeter_{name}"]
    function.restype, function.argtypes = result, parameters
    return function


_ANY, _TEXT = c.c_void_p, c.c_char_p
_open = _declare("session_open", _ANY, _TEXT, _ANY, _ANY)
_open_ort = _declare("front_ort_open", _ANY, _ANY, _ANY, _TEXT, _ANY, _ANY, _ANY)
_open_llama = _declare("front_llama_open", _ANY, _ANY, _ANY, _ANY)
_name_inputs = _declare("front_name_inputs", None, _ANY, _ANY, c.c_size_t)
_describe = _declare("front_describe", None, _ANY, _TEXT, _TEXT)
_created = _declare("session_created", None, _ANY, _ANY)
_close = _declare("session_close", None, _ANY)
_collect = _declare("front_ort_collect", None, _ANY)
_error = _declare("front_error", _ANY, _TEXT, c.c_int, _TEXT, _TEXT)
_free = _declare("status_free", None, _ANY)
_begin = _declare("front_run_begin", c.c_int, _ANY, _TEXT, c.c_int, _ANY, library=_locked)
_end = _declare("front_run_end", c.c_int, _ANY, _ANY, library=_locked)
_keep = _declare("front_keep_inputs", None, _ANY, _ANY, c.c_size_t)
_declare("telemetry_language", None, _TEXT)(b"Python")

Run = c.c_uint64 * 32


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _status_of(error: BaseException | None, function: str) -> Any:
    if error is None:
        return None
    coded = re.match(r"\[ONNXRuntimeError\] : (\d+) : (\w+) : (.*)", str(error), re.DOTALL)
    code, kind, message = coded.groups() if coded else ("0", type(error).__name__, str(error))
    return _error(_encoded(kind), int(code), _encoded(message), function.encode())


def _array_of(value: Any) -> Any:
    """Both runtimes import NumPy."""
    numpy = sys.modules["numpy"]
    array = numpy.asarray(value.numpy() if hasattr(value, "numpy") else value, order="C")
    if array.dtype.kind == "O" and all(isinstance(one, str) for one in array.flat):
        # Every string is padded to the longest, which could take all of the program's memory.
        padded = 4 * array.size * max(map(len, array.flat), default=0)
        if padded > int(os.environ.get("OPMETER_INPUT_BYTES", "2000000000")):
            raise MemoryError("the padded strings are larger than OPMETER_INPUT_BYTES")
        array = array.astype(str)
    if array.dtype.kind not in "biufSU":
        raise TypeError("an .npz file cannot hold this input's element type")
    return array


def _keep_inputs(run: Any, inputs: Inputs) -> None:
    """The program goes on whatever happens here, and `record` says which models have no inputs."""
    with suppress(Exception):
        arrays = {name: _array_of(value) for name, value in inputs().items()}
        tensors = [
            Tensor(
                _encoded(name),
                array.dtype.str.encode(),
                (c.c_int64 * array.ndim)(*array.shape),
                array.ndim,
                array.ctypes.data,
                array.nbytes,
            )
            for name, array in arrays.items()
        ]
        _keep(run, (Tensor * len(tensors))(*tensors), len(tensors))


@lru_cache(1024)
def shape_text(shapes: tuple[tuple[int, ...], ...]) -> bytes:
    return ", ".join("x".join(map(str, shape)) or "scalar" for shape in shapes).encode()


def options_for(model: Any, budget: float, threads: int | None) -> Options:
    """The model is a path or bytes."""
    is_path = isinstance(model, (str, os.PathLike))
    content = model if isinstance(model, bytes) else None
    name = os.fsencode(model) if is_path else None
    return Options(c.sizeof(Options), name, content, len(content or b""), budget, threads or 0)


class Session:
    """With a null handle, as when it could not be opened, it does nothing."""

    def __init__(self) -> None:
        self._handle = c.c_void_p()

    def __del__(self, close: Any = _close) -> None:
        close(self._handle)

    def __reduce__(self) -> tuple[type[Session], tuple[()]]:
        return Session, ()

    def open(self, runtime: str, options: Options) -> None:
        _free(_open(runtime.encode(), c.byref(options), c.byref(self._handle)))

    def open_onnxruntime(
        self, runtime: int | None, sampling: int | None, why_not: str, options: Options
    ) -> str:
        text = c.c_char_p()
        results = c.byref(self._handle), c.byref(text)
        _free(_open_ort(runtime, sampling, _encoded(why_not), c.byref(options), *results))
        return os.fsdecode(text.value or b"")

    def open_llamacpp(self, ggml: Any, options: Options) -> tuple[Any, Any]:
        """The function and the data for the context's callback."""
        _free(_open_llama(ggml, c.byref(options), c.byref(self._handle)))
        return _library.opmeter_front_llama_node, self._handle

    def name_inputs(self, names: list[str]) -> None:
        if self._handle:
            _name_inputs(self._handle, (_TEXT * len(names))(*map(_encoded, names)), len(names))

    def describe(self, key: str, value: str) -> None:
        if self._handle:
            _describe(self._handle, key.encode(), _encoded(value))

    def created(self, error: BaseException | None = None) -> None:
        status = _status_of(error, "load")
        _created(self._handle, status)
        _free(status)

    def loading(self, load: Callable[[], Result]) -> Result:
        try:
            return load()
        except BaseException as error:
            self.created(error)
            raise

    def begin(self, shape: bytes, kind: int, run: Any) -> bool:
        """Whether the run is to be sampled."""
        return bool(_begin(self._handle, shape, kind, run))

    @staticmethod
    def end(run: Any, error: BaseException | None = None, inputs: Inputs = dict) -> bool:
        """Whether the runtime's profiling must now be ended, and collected."""
        wanted = _end(run, _status_of(error, "run"))
        if wanted & KEEP_INPUTS:
            _keep_inputs(run, inputs)
        return bool(wanted & COLLECT)

    def collect(self) -> None:
        _collect(self._handle)
