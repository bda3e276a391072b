"""Gives marked values to ONNX Runtime and LiteRT, in calls that work and calls that fail.

failing_app.py MODEL.onnx MODEL.tflite MARK, where the mark is a number.
"""

import sys
import threading
from contextlib import suppress

import numpy as np
import onnxruntime as ort
from ai_edge_litert.interpreter import Interpreter

model, lite, mark = sys.argv[1], sys.argv[2], int(sys.argv[3])
ort.set_default_logger_severity(4)
options = ort.SessionOptions()
options.add_session_config_entry("model.auth_key", str(mark))
session = ort.InferenceSession(model, options)
good = {"x": np.full((2, 4), mark, "f"), "index": np.array([0]), "text": np.array(["1"])}
out_of_range = good | {"index": np.array([mark])}


def bound():
    binding = session.io_binding()
    binding.bind_cpu_input("index", np.array([mark]))
    binding.bind_cpu_input("x", good["x"])
    binding.bind_output("picked")
    session.run_with_iobinding(binding)


def asynchronous():
    done = threading.Event()
    session.run_async(None, out_of_range, lambda *_: done.set(), None)
    done.wait()


def through_a_signature():
    runner = Interpreter(lite).get_signature_runner()
    runner(**dict.fromkeys(runner.get_input_details(), np.array([str(mark)])))


for call in (
    lambda: session.run(None, good),
    lambda: session.run("picked", good),
    lambda: session.run(None, good, mark),
    lambda: session.run([str(mark)], good),
    lambda: session.run(None, out_of_range),
    lambda: session.run(None, good | {str(mark): good["x"]}),
    lambda: session.run(None, good | {"text": np.array([f"word {mark}"])}),
    lambda: session.run(None, good | {"x": np.full(3, mark, "f")}),
    lambda: session.run(None, good | {"x": np.full((2, 4), mark)}),
    lambda: session.run(None, good | {"x": [[f"word {mark}"]]}),
    lambda: session.run(None, good | {"x": {mark: mark}}),
    lambda: session.run_with_ort_values(None, good),
    bound,
    asynchronous,
    lambda: ort.InferenceSession(str(mark).encode()),
    lambda: ort.InferenceSession(
        model,
        providers=[("CPUExecutionProvider", {"key": mark})],
        enable_fallback=0,
        read_config_from_model=[mark],
    ),
    lambda: Interpreter(model_content=str(mark).encode()),
    through_a_signature,
):
    with suppress(Exception):
        call()
