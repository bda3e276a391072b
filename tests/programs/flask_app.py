"""A Flask service that scores a batch of rows: flask_app.py MODEL. It prints its port."""

import sys

import flask
import numpy as np
import onnxruntime as ort
from werkzeug.serving import make_server

options = ort.SessionOptions()
options.intra_op_num_threads = 1
session = ort.InferenceSession(sys.argv[1], options)
app = flask.Flask(__name__)


@app.get("/score/<int:rows>")
def score(rows):
    (scores,) = session.run(None, {"x": np.full((rows, 64), rows, "f")})
    return {"score": float(scores.max())}


server = make_server("127.0.0.1", 0, app)
print(server.port, flush=True)
server.serve_forever()
