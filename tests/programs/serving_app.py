"""Runs a model as it is told. A line is a number of runs, their batch, and their width."""

import sys

import numpy as np
import onnxruntime as ort

options = ort.SessionOptions()
options.intra_op_num_threads = 1
session = ort.InferenceSession(sys.argv[1], options)
for line in sys.stdin:
    runs, *shape = map(int, line.split())
    inputs = {"x": np.ones(shape, "f")}
    for _ in range(runs):
        try:
            session.run(None, inputs)
        except ort.capi.onnxruntime_pybind11_state.InvalidArgument:
            continue
    print(flush=True)
del session
