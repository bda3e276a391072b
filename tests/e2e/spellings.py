"""Each pattern that `optimize` rewrites, in a spelling that a seed picks.

With a `miss`, one detail is changed so that the nodes are no longer that pattern.
"""

import math

import numpy as np
import onnx
from models import graph
from onnx import TensorProto, helper


class Speller:
    def __init__(self, seed, miss=None):
        self.random, self.miss = np.random.default_rng(seed), miss
        self.opset = self.pick(11, 13, 17, 18, 20, 23)
        self.nodes, self.constants = [], {}
        self.shape = [int(size) for size in self.random.integers(2, 6, self.pick(2, 3, 4))]
        self.values = None

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def normal(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def number(self, value):
        if self.miss == "broadcast":
            return np.full([1] * 5, value, np.float32)
        return value * 1.01 if self.miss == "constant" else value

    def tensor(self, value):
        if isinstance(value, str):
            return value
        name = f"c{len(self.constants) + len(self.nodes)}"
        array = value if isinstance(value, np.ndarray) else np.float32(value)
        if self.pick(True, False):
            self.constants[name] = array
        else:
            stored = onnx.numpy_helper.from_array(np.asarray(array))
            self.nodes.append(helper.make_node("Constant", [], [name], value=stored))
        return name

    def __call__(self, kind, *inputs, **attributes):
        names = [self.tensor(one) for one in inputs]
        if kind in ("Add", "Mul", "Max", "Min", "Equal"):
            self.random.shuffle(names)
        output = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return self("Identity", output) if self.random.random() < 0.1 else output

    def over(self, tensor, divisor):
        if self.pick(True, False):
            return self("Div", tensor, divisor)
        return self("Mul", tensor, 1 / divisor)

    def product_over(self, x, gate, divisor):
        return self.pick(
            lambda: self.over(self("Mul", x, gate), divisor),
            lambda: self("Mul", x, self.over(gate, divisor)),
            lambda: self("Mul", self.over(x, divisor), gate),
        )()

    def mean(self, tensor, axes, **attributes):
        if self.opset >= 18:
            return self("ReduceMean", tensor, np.array(axes), **attributes)
        return self("ReduceMean", tensor, axes=axes, **attributes)

    def square(self, tensor):
        return self("Pow", tensor, 2) if self.pick(True, False) else self("Mul", tensor, tensor)

    def model(self, spell):
        # The runtime fuses some operators only if their result is no output.
        outputs = self("Neg", spell(self))
        if self.miss == "shared":
            first = next(one for one in self.nodes if one.op_type not in ("Constant", "Identity"))
            outputs += " " + first.output[0]
        if self.values is None:
            self.values = 3 * self.normal(*self.shape)
        kind = helper.np_dtype_to_tensor_dtype(self.values.dtype)
        inputs = {"x": (kind, ["n", *self.values.shape[1:]])}
        body = graph(self.nodes, inputs, outputs, self.constants)
        return helper.make_model(
            body, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10
        )


def hard_swish(s):
    moved = s("Add", "x", s.number(3))
    gate = s.pick(
        lambda: s("Clip", moved, 0, 6),
        lambda: s("Min", s("Relu", moved), 6),
        lambda: s("Max", s("Min", moved, 6), 0),
    )()
    return s.product_over("x", gate, 6)


def silu(s):
    negative = s("Neg", "x") if s.pick(True, False) else s("Mul", "x", -1)
    divisor = s("Add", s("Exp", negative), s.number(1))
    return s.pick(
        lambda: s("Div", "x", divisor),
        lambda: s("Mul", "x", s("Reciprocal", divisor)),
        lambda: s("Mul", "x", s("Div", 1, divisor)),
    )()


def gelu(s):
    def by_tanh():
        cube = s("Pow", "x", 3) if s.pick(True, False) else s("Mul", "x", s.square("x"))
        inner = s("Add", "x", s("Mul", cube, s.number(0.044715)))
        return s("Add", s("Tanh", s("Mul", inner, math.sqrt(2 / math.pi))), 1)

    gate = s.pick(
        lambda: s("Add", s("Erf", s.over("x", s.number(math.sqrt(2)))), 1),
        lambda: s("Sub", 1, s("Erf", s.over("x", -s.number(math.sqrt(2))))),
        by_tanh,
    )()
    return s.product_over("x", gate, 2)


def _axis(s):
    s.shape[-1] = 24
    return [-2 if s.miss == "axis" else s.pick(-1, len(s.shape) - 1)]


def _inverse_root(s, spread):
    total = s("Add", spread, s.pick(1e-5, 1e-2))
    if s.miss == "constant":
        return s("Pow", total, -0.51)
    return s.pick(
        lambda: s("Pow", total, -0.5),
        lambda: s("Reciprocal", s("Sqrt", total)),
        lambda: s("Div", 1, s("Sqrt", total)),
    )()


def layer_norm(s):
    axis = _axis(s)
    mean = s.mean("x", axis)
    if s.pick(True, False):
        variance = s.mean(s.square(s("Sub", "x", mean)), axis)
    else:
        variance = s("Max", s("Sub", s.mean(s.square("x"), axis), s.square(mean)), 0)
    inverse, scale, shift = _inverse_root(s, variance), s.normal(24), s.normal(1, 24)
    if s.pick(True, False, False):
        gain = s("Mul", inverse, scale)
        return s("Add", s("Mul", "x", gain), s("Sub", shift, s("Mul", mean, gain)))
    scaled = s("Mul", s("Mul", s("Sub", "x", mean), inverse), scale)
    return s("Add", scaled, shift) if s.pick(True, True, False) else scaled


def rms_norm(s):
    axis = _axis(s)
    inverse = _inverse_root(s, s.mean(s.square("x"), axis))
    if s.pick(True, False):
        return s("Mul", s("Cast", s("Mul", "x", inverse), to=TensorProto.FLOAT), s.normal(24))
    return s("Mul", "x", s("Mul", inverse, s.normal(24)))


def one_hot(s):
    depth = s.shape[-1] + 1
    ids = s.random.integers(-2 * depth, 2 * depth, (*s.shape[:-1], depth))
    if s.miss == "axis" or s.pick(True, False):
        s.values = ids
        values = np.float32([0, s.number(1)])
        rows = s("OneHot", "x", np.array(depth), values, axis=-2 if s.miss == "axis" else -1)
    else:
        s.values = ids[..., None].astype(np.int32)
        numbers = np.arange(depth, dtype=np.int32) + (s.miss == "constant")
        rows = s("Cast", s("Equal", "x", numbers), to=TensorProto.FLOAT)
    return s("MatMul", rows, s.normal(depth, 7))


def scaled_convolution(s):
    s.shape = [2, 4, 4, 4]
    groups, is_before = s.pick(1, 2, 4), s.miss in ("padding", "large") or s.pick(True, False)
    pads = [1] * 4 if s.miss == "padding" or not is_before else [0] * 4

    def convolve(tensor):
        bias = s.pick([], [s.normal(4)])
        return s("Conv", tensor, s.normal(4, 4 // groups, 3, 3), *bias, group=groups, pads=pads)

    def affine(tensor):
        shape = s.pick((), (4, 1, 1), (1, 4, 1, 1))
        values = np.array(2 + s.random.random((4,) if s.miss == "axis" else shape), np.float32)
        if s.miss == "large":
            return s("Sub", tensor, np.array(values * 1e5, np.float32))
        if s.miss == "constant":
            return s("Div", values, tensor)
        if s.miss is None and s.pick(True, False, False):
            return s("BatchNormalization", tensor, *s.normal(3, 4), 1 + s.normal(4) ** 2)
        kind = s.pick("Add", "Sub") if s.miss == "padding" else s.pick("Add", "Sub", "Mul", "Div")
        swaps = kind == "Sub" and s.pick(True, False)
        return s(kind, values, tensor) if swaps else s(kind, tensor, values)

    chain = (lambda tensor: affine(affine(tensor))) if s.miss is None else affine
    return convolve(chain("x")) if is_before else chain(convolve("x"))


def image_mean(s):
    s.shape = [2, 3, 4, 5, 2] if s.miss == "rank" else [2, 3, 4, 5]
    axes = [1, 2] if s.miss == "axis" else s.pick([2, 3], [3, 2], [-1, -2])
    return s.mean("x", axes, keepdims=s.pick(0, 1))


def transposes(s):
    order = np.roll(np.arange(len(s.shape)), 1)
    second = s.pick(np.argsort(order), order)
    moved = s("Transpose", "x", perm=order.tolist())
    moved = s("Softmax", moved, axis=-1) if s.miss == "between" else moved
    return s("Transpose", moved, perm=second.tolist())


def casts(s):
    middle = s.pick(TensorProto.FLOAT16, TensorProto.INT32) if s.miss == "narrow" else 11
    return s("Cast", s("Cast", "x", to=middle), to=TensorProto.FLOAT)


# By the pattern's name: its speller, the operators that must be gone, and its near misses.
SPELLINGS = {
    "hard-swish": (hard_swish, "Add Clip Div Max Min Relu", "constant shared broadcast"),
    "SiLU": (silu, "Exp Div Reciprocal", "constant shared broadcast"),
    "GELU": (gelu, "Erf Tanh", "constant shared"),
    "LayerNorm": (layer_norm, "ReduceMean", "constant shared axis"),
    "RMSNorm": (rms_norm, "ReduceMean", "constant shared axis"),
    "one-hot products": (one_hot, "MatMul OneHot Equal", "constant shared axis"),
    "scales round convolutions": (
        scaled_convolution,
        "Add Sub Mul Div BatchNormalization",
        "constant shared axis padding large",
    ),
    "means of images": (image_mean, "ReduceMean", "axis rank"),
    "transposes": (transposes, "", "shared between"),
    "casts": (casts, "Cast", "shared narrow"),
}
