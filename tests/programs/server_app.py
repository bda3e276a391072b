"""A WSGI app that runs the model in MODEL once for each request."""

import os

import numpy as np
import onnxruntime as ort

options = ort.SessionOptions()
options.intra_op_num_threads = 1
session = ort.InferenceSession(os.environ["MODEL"], options)


def app(_request, start_response):
    body = session.run(None, {"x": np.ones((1, 64), "f")})[0].tobytes()
    start_response("200 OK", [("Content-Length", str(len(body)))])
    return [body]
