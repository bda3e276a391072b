"""Runs a model with an input x of Nx64 in every way that Python can, and prints the results."""

import sys
import threading

import numpy as np
import onnxruntime as ort

options = ort.SessionOptions()
options.intra_op_num_threads = 2
session = ort.InferenceSession(sys.argv[1], options, ort.get_available_providers()[-1:])
session = ort.InferenceSession(sys.argv[1], session.get_session_options())
print(session.get_providers(), ort.get_available_providers(), options.enable_profiling)
results = [session.run(None, {"x": np.ones((1, 64), "f")})[0] for _ in range(10)]
results += session.run(None, {"x": [[1.0] * 64] * 2}, ort.RunOptions())

binding = session.io_binding()
binding.bind_cpu_input("x", np.ones((3, 64), "f"))
binding.bind_output("y")
session.run_with_iobinding(binding)
results += binding.copy_outputs_to_cpu()

value = ort.OrtValue.ortvalue_from_numpy(np.ones((4, 64), "f"))
results += [one.numpy() for one in session.run_with_ort_values(None, {"x": value})]

done, inputs = threading.Event(), {"x": np.ones((5, 64), "f")}
session.run_async(None, inputs, lambda outputs, *_: (results.extend(outputs), done.set()), None)
done.wait()
try:
    session.run(None, {"x": np.ones((1, 3), "f")})
except Exception as error:
    print(type(error).__name__)
print([(one.shape, one.tobytes().hex()[:64]) for one in results])
