"""A short way to construct .tflite files, with their operators in exactly the order given."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

TYPES = {
    np.float32: schema.TensorType.FLOAT32,
    np.int32: schema.TensorType.INT32,
    np.int8: schema.TensorType.INT8,
    np.bytes_: schema.TensorType.STRING,
}
SCALE = 1 / 16


def filled(kind, **fields):
    table = getattr(schema, kind + "T")()
    for name, value in fields.items():
        setattr(table, name, value)
    return table


class Model:
    """Tensors go by their names. With `int8`, all but indices are quantised."""

    def __init__(self, int8=False):
        self.kind = np.int8 if int8 else np.float32
        self.file = filled("Model", version=3, operatorCodes=[], subgraphs=[], signatureDefs=[])
        self.file.buffers = [filled("Buffer")]
        self.start_subgraph()

    def start_subgraph(self):
        self.graph = filled("SubGraph", tensors=[], inputs=[], outputs=[], operators=[])
        self.file.subgraphs.append(self.graph)
        self.numbers, self.shapes = {}, {}

    def tensor(self, name, shape, kind=None, values=None, scale=SCALE):
        kind = kind or self.kind
        row = filled("Tensor", name=name, type=TYPES[kind], shape=[abs(size) for size in shape])
        if -1 in shape:
            row.shapeSignature = shape
        if kind is np.int8 or scale != SCALE:
            row.quantization = filled("QuantizationParameters", scale=[scale], zeroPoint=[0])
        if values is not None:
            row.buffer = len(self.file.buffers)
            data = np.frombuffer(np.asarray(values, kind).tobytes(), np.uint8)
            self.file.buffers.append(filled("Buffer", data=data))
        self.numbers[name], self.shapes[name] = len(self.graph.tensors), list(shape)
        self.graph.tensors.append(row)
        return name

    def input(self, name, shape, kind=None):
        self.graph.inputs.append(self.numbers[self.tensor(name, shape, kind)])
        return name

    def weights(self, name, shape):
        values = np.random.default_rng(shape).standard_normal(shape)
        return self.tensor(name, shape, values=values * (20 if self.kind is np.int8 else 0.1))

    def integers(self, name, values):
        return self.tensor(name, np.shape(values), np.int32, values)

    def op(self, builtin, inputs, output, shape=None, options=None, custom=None, **tensor):
        """The output has the first input's shape, unless one is given."""
        number = getattr(schema.BuiltinOperator, builtin, schema.BuiltinOperator.CUSTOM)
        code = filled("OperatorCode", builtinCode=number, deprecatedBuiltinCode=min(number, 127))
        code.customCode = builtin if number == schema.BuiltinOperator.CUSTOM else None
        self.file.operatorCodes.append(code)
        self.tensor(output, self.shapes[inputs[0]] if shape is None else shape, **tensor)
        row = filled("Operator", opcodeIndex=len(self.file.operatorCodes) - 1, customOptions=custom)
        row.inputs, row.outputs = [self.numbers[name] for name in inputs], [self.numbers[output]]
        if options:
            row.builtinOptions = options
            row.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        self.graph.operators.append(row)
        return output

    def conv(self, source, output, channels, side=3):
        *frame, depth = self.shapes[source]
        kernel = self.weights(output + "_w", [channels, side, side, depth])
        whole = {"kind": np.int32, "scale": SCALE**2} if self.kind is np.int8 else {}
        bias = self.tensor(output + "_b", [channels], values=np.zeros(channels), **whole)
        options = filled("Conv2DOptions", strideW=1, strideH=1)
        return self.op("CONV_2D", [source, kernel, bias], output, [*frame, channels], options)

    def add(self, first, second, output, relu=False):
        options = filled("AddOptions", fusedActivationFunction=int(relu))
        return self.op("ADD", [first, second], output, options=options)

    def undelegated(self, source, output):
        """An operator that XNNPACK lacks."""
        return self.op("REVERSE_V2", [source, self.integers(output + "_axis", [1])], output)

    def outputs(self, *names, signature=None):
        self.graph.outputs = [self.numbers[name] for name in names]
        if signature:
            row = filled("SignatureDef", signatureKey=signature)
            row.subgraphIndex = len(self.file.subgraphs) - 1
            row.inputs, row.outputs = (
                [
                    filled("TensorMap", name="the_" + self.graph.tensors[i].name, tensorIndex=i)
                    for i in reversed(side)
                ]
                for side in (self.graph.inputs, self.graph.outputs)
            )
            self.file.signatureDefs.append(row)
        return self

    def save(self, path):
        builder = flatbuffers.Builder()
        builder.Finish(self.file.Pack(builder), b"TFL3")
        path.write_bytes(builder.Output())
        return path


def inputs_for(path):
    """Random values for the first signature, by the names that opmeter gives its inputs."""
    interpreter, random = Interpreter(str(path)), np.random.default_rng(0)
    keys = list(interpreter.get_signature_list())
    details = (
        interpreter.get_signature_runner(keys[0]).get_input_details()
        if keys
        else {tensor["name"]: tensor for tensor in interpreter.get_input_details()}
    )
    return {
        name: (random.random(d["shape"]) * (1 if d["dtype"] is np.float32 else 99)).astype(
            d["dtype"]
        )
        for name, d in details.items()
    }


def outputs_of(path, inputs, signature=None):
    """From LiteRT's own Python API."""
    interpreter = Interpreter(str(path))
    if interpreter.get_signature_list():
        return interpreter.get_signature_runner(signature)(**inputs)
    for tensor in interpreter.get_input_details():
        interpreter.resize_tensor_input(tensor["index"], inputs[tensor["name"]].shape)
    interpreter.allocate_tensors()
    for tensor in interpreter.get_input_details():
        interpreter.set_tensor(tensor["index"], inputs[tensor["name"]])
    interpreter.invoke()
    return {t["name"]: interpreter.get_tensor(t["index"]) for t in interpreter.get_output_details()}
