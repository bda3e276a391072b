"""LiteRT's Python classes offer no profiler, so their runs are only timed."""

from __future__ import annotations

import inspect
import sys
from functools import wraps
from typing import Any, Callable

import _opmeter_hooks as hooks

from .session import PLAIN, Run, Session, options_for, shape_text

Method = Callable[..., Any]


def loading(
    load: Method, model_names: tuple[str, ...], holder: Callable[[Any, Any], Any]
) -> Method:
    """`holder` picks what keeps the session, from the first argument and the result."""

    @wraps(load)
    def hooked(*arguments: Any, **named: Any) -> Any:
        session = Session()
        try:
            given = inspect.signature(load).bind_partial(*arguments, **named).arguments
            model = next(filter(None, map(given.get, model_names)), None)
            session.open("tflite", options_for(model, 0, given.get("num_threads")))
            session.describe(
                "runtime_version", getattr(sys.modules["ai_edge_litert"], "__version__", "")
            )
            session.describe(
                "limitation", "LiteRT has no profiler in Python, so runs are only timed"
            )
        except Exception as error:
            hooks.complain(error)
        result = session.loading(lambda: load(*arguments, **named))
        session.created()
        holder(arguments[0], result)._opmeter = session
        return result

    return hooked


def timed(
    call: Method,
    shapes: Method,
    inputs: Method = lambda *_, **__: {},
    holder: Callable[[Any], Any] = lambda own: own,
) -> Method:
    """`shapes` and `inputs` take the call's arguments."""

    @wraps(call)
    def hooked(own: Any, /, *arguments: Any, **named: Any) -> Any:
        session: Session | None = getattr(holder(own), "_opmeter", None)
        if session is None:
            return call(own, *arguments, **named)
        try:
            shape = shape_text(tuple(map(tuple, shapes(own, *arguments, **named))))
        except Exception:
            shape = b""  # The runtime will say what is wrong with them.
        run = Run()
        session.begin(shape, PLAIN, run)
        try:
            result = call(own, *arguments, **named)
        except BaseException as error:
            session.end(run, error)
            raise
        session.end(run, None, lambda: inputs(own, *arguments, **named))
        return result

    return hooked


def hook_interpreter(module: Any) -> None:
    def present(own: Any) -> list[Any]:
        return [own._interpreter.TensorSize(index, 0) for index in own._interpreter.InputIndices()]

    def given(_own: Any, /, **inputs: Any) -> list[Any]:
        return [inputs[name].shape for name in sorted(inputs)]

    def present_values(own: Any) -> dict[str, Any]:
        return {one["name"]: own.get_tensor(one["index"]) for one in own.get_input_details()}

    interpreter, runner = module.Interpreter, module.SignatureRunner
    interpreter.__init__ = loading(
        interpreter.__init__, ("model_path", "model_content"), lambda own, _: own
    )
    interpreter.invoke = timed(interpreter.invoke, present, present_values)
    runner.__call__ = timed(
        runner.__call__, given, lambda _, /, **values: values, lambda own: own._interpreter
    )


def hook_compiled_model(module: Any) -> None:
    def by_index(
        _own: Any, signature_index: int, input_buffers: Any, output_buffers: Any
    ) -> list[Any]:
        return [buffer.get_tensor_details()["shape"] for buffer in input_buffers]

    def by_name(own: Any, signature_key: str, input_map: Any, output_map: Any) -> list[Any]:
        return by_index(own, 0, [input_map[name] for name in sorted(input_map)], None)

    model = module.CompiledModel
    for name in ("from_file", "from_buffer"):
        load = loading(
            getattr(model, name).__func__, ("model_path", "model_data"), lambda _, made: made
        )
        setattr(model, name, classmethod(load))
    model.run_by_index = timed(model.run_by_index, by_index)
    model.run_by_name = timed(model.run_by_name, by_name)
