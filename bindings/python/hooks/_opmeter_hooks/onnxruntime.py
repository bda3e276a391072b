"""ONNX Runtime's wheel links the runtime statically, so its native classes get subclasses."""

from __future__ import annotations

import atexit
import ctypes as c
import threading
import weakref
from contextlib import suppress
from typing import Any, Callable

import _opmeter_hooks as hooks

from .session import (
    ASYNCHRONOUS,
    LIBRARIES,
    PLAIN,
    WITH_OPTIONS,
    Run,
    Session,
    options_for,
    shape_text,
)

PROVIDER = "Opmeter"
PLUGIN = str(LIBRARIES / "libopmeter_ort_plugin.so")


def address_of(run_options: Any) -> int:
    """pybind11 gives it to a caller that names the C++ type, in a std::type_info."""
    kind = b"13OrtRunOptions"
    type_info = (c.c_char_p * 2)(None, kind)
    wrap = c.PYFUNCTYPE(c.py_object, c.c_void_p, c.c_char_p, c.c_void_p)(
        ("PyCapsule_New", c.pythonapi)
    )
    unwrap = c.PYFUNCTYPE(c.c_void_p, c.py_object, c.c_char_p)(
        ("PyCapsule_GetPointer", c.pythonapi)
    )
    abi = b"system_libstdcpp_gxx_abi_1xxx_use_cxx11_abi_1"
    request = abi, wrap(type_info, b"St9type_info", None), b"raw_pointer_ephemeral"
    return int(unwrap(run_options._pybind11_conduit_v1_(*request), kind))


class Plugin:
    """It is registered for the first session, since that makes the runtime look for devices."""

    def __init__(self, ort: Any) -> None:
        self._ort, self._lock, self._is_tried = ort, threading.Lock(), False
        self._runtime, self._why_not = 0, "ONNX Runtime before 1.25 cannot profile single runs"

    def find(self) -> tuple[int, str]:
        """The address of the runtime's API, or else why runs cannot be sampled."""
        with self._lock:
            if not self._is_tried and int(self._ort.__version__.split(".")[1]) >= 25:
                try:
                    self._runtime, self._why_not = self._register(), ""
                except Exception as error:
                    self._why_not = f"this build of the runtime cannot take the plugin ({error})"
            self._is_tried = True
        return self._runtime, self._why_not

    def _register(self) -> int:
        address_of(self._ort.RunOptions())
        options = self._ort.SessionOptions()
        options.register_custom_ops_library(PLUGIN)
        self._ort.register_execution_provider_library(PROVIDER, PLUGIN)
        return int(options.get_session_config_entry("opmeter.runtime"), 16)


def shape_of(value: Any) -> tuple[int, ...] | None:
    """None for what is no tensor."""
    if isinstance(value, list):
        return (len(value), *(shape_of(value[0]) or ())) if value else (0,)
    shape = getattr(value, "shape", None)
    if shape is None or isinstance(shape, tuple):
        return shape
    with suppress(Exception):
        return tuple(shape())
    return None


def without_ours(providers: Callable[..., Any]) -> Callable[..., list[str]]:
    return lambda *session: [name for name in providers(*session) if name != PROVIDER]


def hook_bindings(native: Any) -> None:
    class SessionIOBinding(native.SessionIOBinding):  # type: ignore[misc]
        def __init__(self, session: Any) -> None:
            super().__init__(session)
            self.opmeter_shapes: dict[str, tuple[int, ...] | None] = {}

        def bind_input(self, name: str, *what: Any) -> None:
            super().bind_input(name, *what)
            self.opmeter_shapes[name] = shape_of(what[0]) if len(what) == 1 else tuple(what[2])

        def bind_ortvalue_input(self, name: str, value: Any) -> None:
            super().bind_ortvalue_input(name, value)
            self.opmeter_shapes[name] = shape_of(value)

        def clear_binding_inputs(self) -> None:
            super().clear_binding_inputs()
            self.opmeter_shapes.clear()

    native.SessionIOBinding = SessionIOBinding


def hook(ort: Any) -> None:
    native = ort.capi._pybind_state
    plain, plugin = native.InferenceSession, Plugin(ort)
    if hasattr(plain, "collect_profile"):
        return  # The package was reloaded, and took what is below from `native` again.
    prefixes: set[str] = set()
    profiling: weakref.WeakSet[InferenceSession] = weakref.WeakSet()

    class InferenceSession(plain):  # type: ignore[misc,valid-type]
        def __init__(self, options: Any, model: Any, *rest: Any) -> None:
            self._hook, self._sampling, self._prefix = Session(), None, ""
            self._names: list[str] = []
            earlier = options.enable_profiling, options.profile_file_prefix
            try:
                self._prepare(options, model)
            except Exception as error:
                hooks.complain(error)
            try:
                self._hook.loading(lambda: plain.__init__(self, options, model, *rest))
            finally:
                options.enable_profiling, options.profile_file_prefix = earlier

        def _prepare(self, options: Any, model: Any) -> None:
            # Options that come from a session of ours still ask for its profile.
            if options.profile_file_prefix in prefixes:
                options.enable_profiling = False
            budget = 0 if options.enable_profiling else hooks.budget
            if options.enable_profiling:
                runtime, why_not = 0, "the program profiles this session itself"
            elif budget == 0:
                runtime, why_not = 0, "the budget is 0"
            else:
                runtime, why_not = plugin.find()
            # A list of providers would take the place of those that the options have.
            if runtime and options.has_providers():
                runtime, why_not = 0, "its providers are chosen in its options"
            sampling = ort.RunOptions() if runtime else None
            wanted = options_for(model, budget, options.intra_op_num_threads)
            text = self._hook.open_onnxruntime(
                runtime, sampling and address_of(sampling), why_not, wanted
            )
            self._hook.describe("runtime_version", ort.__version__)
            if text and sampling:
                try:
                    options.get_session_config_entry("opmeter.provider")
                except RuntimeError:
                    options.add_session_config_entry("opmeter.provider", text)
                self._sampling = sampling
            elif text:
                options.enable_profiling, options.profile_file_prefix = True, text
                self._prefix = text
                prefixes.add(text)

        def initialize_session(self, providers: Any, settings: Any, *rest: Any) -> None:
            if self._sampling:
                providers, settings = [*providers, PROVIDER], [*settings, {}]
            self._hook.loading(lambda: plain.initialize_session(self, providers, settings, *rest))
            self._names = [one.name for one in self.inputs_meta]
            self._hook.name_inputs(self._names)
            for provider in self.get_providers():
                self._hook.describe("provider", provider)
            self._hook.created()
            if self._prefix:
                profiling.add(self)

        get_providers = without_ours(plain.get_providers)

        def get_provider_options(self) -> dict[str, Any]:
            return {
                name: one
                for name, one in super().get_provider_options().items()
                if name != PROVIDER
            }

        def end_profiling(self) -> Any:
            return "" if self._prefix else super().end_profiling()

        def collect_profile(self) -> None:
            profiling.discard(self)
            plain.end_profiling(self)
            self._hook.collect()

        def _shape(self, inputs: Any, read: Callable[[Any], Any] = shape_of) -> bytes:
            try:
                shapes = [read(inputs[name]) for name in self._names if name in inputs]
                return shape_text(tuple([shape for shape in shapes if shape is not None]))
            except Exception:
                return b""  # The runtime will say what is wrong with them.

        def _timed(
            self, shape: bytes, options: Any, call: Callable[[Any], Any], inputs: Any = ()
        ) -> Any:
            run, failure = Run(), None
            if self._hook.begin(shape, PLAIN if options is None else WITH_OPTIONS, run):
                options = self._sampling
            try:
                return call(options)
            except BaseException as error:
                failure = error
                raise
            finally:
                if self._hook.end(run, failure, lambda: dict(inputs)):
                    self.collect_profile()
                del failure  # It would keep this frame, and so the inputs.

        def run(self, outputs: Any, inputs: Any, options: Any = None) -> Any:
            return self._timed(
                self._shape(inputs),
                options,
                lambda given: plain.run(self, outputs, inputs, given),
                inputs,
            )

        def run_with_ort_values(self, inputs: Any, outputs: Any, options: Any = None) -> Any:
            return self._timed(
                self._shape(inputs),
                options,
                lambda given: plain.run_with_ort_values(self, inputs, outputs, given),
                inputs,
            )

        def run_with_ortvaluevector(self, options: Any, *rest: Any) -> Any:
            return self._timed(
                b"", options, lambda given: plain.run_with_ortvaluevector(self, given, *rest)
            )

        def run_with_iobinding(self, binding: Any, options: Any = None) -> Any:
            shape = self._shape(getattr(binding, "opmeter_shapes", {}), lambda known: known)
            return self._timed(
                shape, options, lambda given: plain.run_with_iobinding(self, binding, given)
            )

        def run_async(
            self, outputs: Any, inputs: Any, callback: Any, data: Any, options: Any = None
        ) -> None:
            # The callback must not hold this session, which cannot be freed on its own threads.
            run, own, session = Run(), self._hook, weakref.ref(self)

            def finish(error: BaseException | None) -> None:
                if own.end(run, error) and (alive := session()) is not None:
                    alive.collect_profile()

            def done(results: Any, given: Any, message: str) -> Any:
                finish(RuntimeError(message) if message else None)
                return callback(results, given, message)

            own.begin(self._shape(inputs), ASYNCHRONOUS, run)
            try:
                super().run_async(outputs, inputs, done, data, options)
            except BaseException as error:
                finish(error)
                raise

        def __del__(self) -> None:
            if self._prefix and self._names:
                with suppress(Exception):  # Python may be shutting down.
                    self.collect_profile()

    @atexit.register
    def collect_the_rest() -> None:
        for session in list(profiling):
            session.collect_profile()

    hook_bindings(native)
    native.InferenceSession = InferenceSession
    ort.get_available_providers = native.get_available_providers = without_ours(
        native.get_available_providers
    )
    if devices := getattr(native, "get_ep_devices", None):
        ort.get_ep_devices = native.get_ep_devices = lambda: [
            one for one in devices() if one.ep_name != PROVIDER
        ]
