"""libopmeter, and the C APIs of the runtimes that it hooks, through ctypes."""

import ctypes as c
import json
import os
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from command import ROOT, report

LIBRARIES = ROOT / "build" / "release" / "lib"
LITERT_FUNCTIONS = """CreateOpaqueOptions AddOpaqueOptions GetOptionsHardwareAccelerators
    RunCompiledModel GetTensorBufferTensorType CompiledModelGetProfiler StartProfiler StopProfiler
    GetNumProfilerEvents GetProfilerEvents""".split()  # noqa: SIM905


class Error(c.Structure):
    _fields_ = (
        ("code", c.c_int),
        ("runtime_code", c.c_int),
        ("type", c.c_char_p),
        ("message", c.c_char_p),
    )


class Options(c.Structure):
    _fields_ = (
        ("size", c.c_size_t),
        ("model_path", c.c_char_p),
        ("model_bytes", c.c_char_p),
        ("model_size", c.c_size_t),
        ("budget", c.c_double),
        ("threads", c.c_int),
        ("exclusive_run_options", c.c_int),
        ("plugin_path", c.c_char_p),
    )


def options_for(model, budget=0.01, **fields):
    return c.byref(Options(c.sizeof(Options), bytes(model), budget=budget, **fields))


def invoke(address, *arguments):
    """Calls a C function all of whose parameters, and whose result, are words."""
    words = [bytes(one) if isinstance(one, Path) else one for one in arguments]
    words = [c.c_size_t(one) if isinstance(one, int) else one for one in words]
    return c.cast(address, c.CFUNCTYPE(c.c_void_p))(*words)


def result_of(call, *arguments):
    """What a function puts in its last parameter."""
    result = c.c_void_p()
    call(*arguments, c.byref(result))
    return result.value


@cache
def library():
    return c.CDLL(str(LIBRARIES / "libopmeter.so"))


def api(name, *arguments):
    return invoke(library()[f"opmeter_{name}"], *arguments)


def check(name, *arguments):
    if status := api(name, *arguments):
        message = Error.from_address(status).message.decode()
        api("status_free", status)
        raise RuntimeError(message)


class Recording:
    def __init__(self, folder):
        self.file, self.lines = folder / "app.opr", folder / "telemetry.jsonl"

    def shown(self, *flags):
        return report("show", self.file, *flags)

    def told(self, event):
        lines = map(json.loads, self.lines.read_text().splitlines())
        return [line for line in lines if line["event"] == event]


@contextmanager
def recorded_in(folder):
    recording = Recording(folder)
    check("recording_start", recording.file, 0)
    provider = result_of(check, "json_lines_open", recording.lines, 1)
    try:
        yield recording
    finally:
        check("json_lines_close", provider)
        api("recording_stop")


@cache
def installed(runtime):
    (found,) = (one for one in report("doctor")["runtimes"] if one["name"] == runtime)
    return Path(found["library"])


@cache
class Ort:
    """Functions go by their slots in the runtime's table."""

    def __init__(self, path):
        self.base = invoke(c.CDLL(str(path)).OrtGetApiBase)
        self.table = c.cast(invoke(c.c_void_p.from_address(self.base), 16), c.POINTER(c.c_void_p))
        self.env = self.make(3, 3, b"test")

    def attempt(self, slot, *arguments):
        return invoke(self.table[slot], *arguments)

    def call(self, slot, *arguments):
        self.raise_on(self.attempt(slot, *arguments))

    def make(self, slot, *arguments):
        return result_of(self.call, slot, *arguments)

    def raise_on(self, status):
        if status:
            raise RuntimeError(c.string_at(self.attempt(2, status)).decode())


class OrtSession:
    """With `hooked` false it is the runtime alone. Its one output is of floats."""

    def __init__(
        self,
        model,
        runtime=None,
        hooked=True,
        custom_ops=None,
        created=True,
        parallel=False,
        first_try=None,
        **fields,
    ):
        ort = self.ort = Ort(runtime or installed("onnxruntime"))
        self.options, self.hook, session = ort.make(10), None, c.c_void_p()
        ort.call(24, self.options, fields.setdefault("threads", 1))
        if parallel:
            ort.call(13, self.options, 1)
        if custom_ops:
            ort.call(228, self.options, custom_ops)
        if hooked:
            self.hook = result_of(
                check, "ort_prepare", ort.base, ort.env, self.options, options_for(model, **fields)
            )
        if first_try:
            api(
                "ort_created",
                self.hook,
                None,
                ort.attempt(7, ort.env, first_try, self.options, c.byref(session)),
            )
        status = ort.attempt(7, ort.env, model, self.options, c.byref(session))
        if created:
            api("ort_created", self.hook, session, status)
        ort.raise_on(status)
        self.session = session.value
        self.output = c.string_at(ort.make(37, self.session, 0, ort.make(78)))

    def run(self, run_options=None, **inputs):
        ort, values = self.ort, []
        for array in inputs.values():
            kind = {"float32": 1, "int32": 6, "int64": 7}[array.dtype.name]
            values.append(
                ort.make(48, ort.make(78), (c.c_int64 * array.ndim)(*array.shape), array.ndim, kind)
            )
            c.memmove(ort.make(51, values[-1]), array.tobytes(), array.nbytes)
        names = (c.c_char_p * len(inputs))(*map(str.encode, inputs))
        output = c.c_void_p()
        arguments = (
            self.session,
            run_options,
            names,
            (c.c_void_p * len(values))(*values),
            len(values),
        )
        arguments += ((c.c_char_p * 1)(self.output), 1, c.byref(output))
        ort.raise_on(
            api("ort_run", self.hook, *arguments) if self.hook else ort.attempt(9, *arguments)
        )
        count = ort.make(64, ort.make(65, output))
        result = np.frombuffer(c.string_at(ort.make(51, output), 4 * count), np.float32)
        for value in (*values, output):
            ort.attempt(96, value)
        return result

    def close(self):
        self.ort.attempt(95, self.session)
        api("session_close", self.hook)


class LiteRtModel:
    def __init__(self, model, runtime=None, **fields):
        # Another version may be loaded already.
        self.lite = c.CDLL(str(runtime or installed("litert")), os.RTLD_DEEPBIND)
        env = self.make("CreateEnvironment", 0, None)
        loaded, options = self.make("CreateModelFromFile", env, model), self.make("CreateOptions")
        self.call("SetOptionsHardwareAccelerators", options, 1)
        names = [f"LiteRt{name}".encode() for name in LITERT_FUNCTIONS]
        entries = [
            c.cast(word, c.c_void_p) for name in names for word in (name, self.lite[name.decode()])
        ]
        functions = (c.c_void_p * (len(entries) + 2))(*entries)
        self.hook = result_of(
            check, "litert_prepare", functions, options, options_for(model, **fields)
        )
        self.model = self.make("CreateCompiledModel", env, loaded, options)
        api("litert_created", self.hook, 0)
        signature, self.buffers = self.make("GetModelSignature", loaded, 0), []
        for side in ("Input", "Output"):
            count = self.make(f"GetNumSignature{side}s", signature)
            self.buffers.append((c.c_void_p * count)())
            for i in range(count):
                kind = c.create_string_buffer(72)
                self.call(
                    "GetRankedTensorType",
                    self.make(f"GetSignature{side}TensorByIndex", signature, i),
                    kind,
                )
                needs = self.make(f"GetCompiledModel{side}BufferRequirements", self.model, 0, i)
                self.buffers[-1][i] = self.make(
                    "CreateManagedTensorBufferFromRequirements", env, kind, needs
                )

    def call(self, name, *arguments):
        assert c.c_int(invoke(self.lite[f"LiteRt{name}"], *arguments) or 0).value == 0, name

    def make(self, name, *arguments):
        return result_of(self.call, name, *arguments)

    def run(self, signature=0):
        arrays = (word for buffers in self.buffers for word in (len(buffers), buffers))
        return c.c_int(api("litert_run", self.hook, self.model, signature, *arrays) or 0).value
