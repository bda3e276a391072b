"""llama-cpp-python makes each context in one class, which is given opmeter's callback for nodes."""

from __future__ import annotations

import ctypes as c
import sys
from functools import wraps
from typing import Any

import _opmeter_hooks as hooks

from .session import ASYNCHRONOUS, PLAIN, Run, Session, options_for, shape_text

GGML = "tensor_overhead", "op_desc", "backend_buffer_is_host", "backend_buffer_name"


def why_only_timed(native: Any, given: Any) -> str:
    if given.cb_eval:
        return "the program has its own callback for nodes"
    threads = max(given.n_threads, given.n_threads_batch)
    if threads > 1 and b"OPENMP = 1" not in native.llama_print_system_info():
        return "this llama.cpp has no OpenMP, and would start its threads anew for each timed node"
    return "the budget is 0" if hooks.budget == 0 else ""


def open_session(native: Any, model: Any, given: Any, session: Session) -> tuple[Any, int]:
    """The parameters to make the context with, and the kind of its runs."""
    ggml = (c.c_void_p * len(GGML))(
        *(c.cast(native._lib[f"ggml_{one}"], c.c_void_p) for one in GGML)
    )
    options = options_for(model.path_model, hooks.budget, given.n_threads)
    function, data = session.open_llamacpp(ggml, options)
    session.describe(
        "runtime_version", f"in llama-cpp-python {sys.modules['llama_cpp'].__version__}"
    )
    if not given.embeddings:
        session.name_inputs(["input_ids", "past"])
    if why := why_only_timed(native, given):
        session.describe("limitation", f"{why}, so runs are only timed")
        return given, ASYNCHRONOUS
    # The program may make another context from its own parameters.
    parameters = type(given).from_buffer_copy(given)
    if data:
        parameters.cb_eval = c.cast(function, native.ggml_backend_sched_eval_callback)
        parameters.cb_eval_user_data = data
    return parameters, PLAIN


def hook(module: Any) -> None:
    native = sys.modules["llama_cpp.llama_cpp"]
    context = module.LlamaContext
    create, decode = context.__init__, context.decode

    @wraps(create)
    def hooked_create(own: Any, *, model: Any, params: Any, **named: Any) -> None:
        session, parameters, kind = Session(), params, ASYNCHRONOUS
        try:
            parameters, kind = open_session(native, model, params, session)
        except Exception as error:
            hooks.complain(error)
        own._opmeter = session, kind
        session.loading(lambda: create(own, model=model, params=parameters, **named))
        own.params = params
        session.created()

    @wraps(decode)
    def hooked_decode(own: Any, batch: Any) -> Any:
        if not hasattr(own, "_opmeter"):
            return decode(own, batch)
        (session, kind), tokens, run = own._opmeter, batch.batch, Run()
        past = tokens.pos[0] if tokens.n_tokens > 0 and tokens.pos else 0
        session.begin(shape_text(((1, tokens.n_tokens), (past,))), kind, run)
        try:
            result = decode(own, batch)
            native.llama_synchronize(own.ctx)
        except BaseException as error:
            session.end(run, error)
            raise
        session.end(run)
        return result

    context.__init__, context.decode = hooked_create, hooked_decode
