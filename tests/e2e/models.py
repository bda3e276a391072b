"""The real models, and a short way to make small ones."""

import numpy as np
import onnx
import onnxruntime as ort
from command import CACHE
from onnx import helper, numpy_helper

FLOAT, INT64, BOOL = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL


def real(name):
    return CACHE / "models" / f"{name}.onnx"


def real_inputs(name):
    random = np.random.default_rng(0)
    if name.startswith("minilm"):
        ids = random.integers(0, 30000, (1, 16))
        return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    if name == "magika":
        return {"bytes": random.integers(0, 256, (1, 2048), np.int32)}
    if name == "silero":
        audio, state = random.random((1, 576), np.float32), random.random((2, 1, 128), np.float32)
        return {"input": audio, "state": state, "sr": np.array(16000)}
    sides = {"ppocr_det": (96, 128), "ppocr_rec": (48, 96), "ppocr_cls": (48, 192)}[name]
    return {"x": random.random((1, 3, *sides), np.float32)}


def node(kind, inputs, output, name=None, **attributes):
    """Named after its output in upper case, unless a name is given."""
    name = output.upper() if name is None else name
    return helper.make_node(kind, inputs.split(), output.split(), name=name, **attributes)


def weights(*shape):
    return np.random.default_rng(list(shape)).standard_normal(shape).astype(np.float32)


def graph(nodes, inputs, outputs, constants=None):
    """An input is a shape, or an element type and a shape."""
    declared = [
        helper.make_tensor_value_info(name, *(spec if isinstance(spec, tuple) else (FLOAT, spec)))
        for name, spec in inputs.items()
    ]
    results = [onnx.ValueInfoProto(name=name) for name in outputs.split()]
    tensors = [numpy_helper.from_array(np.asarray(v), k) for k, v in (constants or {}).items()]
    return helper.make_graph(nodes, "graph", declared, results, tensors)


def save(path, nodes, inputs, outputs, constants=None, functions=(), **options):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("test", 1)]
    body = graph(nodes, inputs, outputs, constants)
    model = helper.make_model(body, opset_imports=opsets, ir_version=8, functions=functions)
    onnx.save(model, path, **options)
    return path


def small(path):
    nodes = [node("MatMul", "x w", "product"), node("Sin", "product", "y")]
    return save(path, nodes, {"x": ["batch", 64]}, "y", {"w": weights(64, 64)})


def profile_of(model, inputs, folder):
    """The file that a user's own program would get."""
    options = ort.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(folder / "profile")
    session = ort.InferenceSession(model, options)
    for _ in range(2):
        session.run(None, inputs)
    return session.end_profiling()
