"""Counts of work against independent ones, and the roof's cache. No test judges a rate."""

import os
import re
import subprocess
import sys
import time
from collections import Counter

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from command import CACHE, FIXTURES, OLDEST_RUNTIME, QUICK, call, codes, report, run, text
from models import BOOL, INT64, graph, node, profile_of, real, real_inputs, save, weights
from onnx_tool.node import create_node
from onnx_tool.tensor import Tensor
from onnxruntime import quantization
from test_links import Samples
from tflite_models import Model, filled

NAMES = ["minilm", "minilm_int8", "magika", "ppocr_det", "ppocr_rec", "ppocr_cls", "silero"]
PRODUCTS = {"Conv", "ConvInteger", "ConvTranspose", "Gemm", "MatMul", "MatMulInteger"}
SMALL = FIXTURES / "tflite_models"


def measure(model, *flags, **options):
    """On one thread, which needs one roof and no second profile."""
    return run(model, "--threads", 1, *flags, **options)


def measure_on(model, inputs, folder, *flags):
    np.savez(folder / "inputs.npz", **inputs)
    return measure(model, "--input", folder / "inputs.npz", *flags)


def flops_by_node(result, names):
    """An operator goes by the first of these nodes that it holds."""
    found = Counter()
    for op in result["operators"]:
        if held := [name for name in op["source_nodes"] if name in names]:
            found[held[0]] += op["flops"]
    return found


def onnx_tool_flops(path, inputs):
    """By node. onnx-tool cannot infer these models' shapes, so it is given those of a real run."""
    model = onnx.load(path)
    body = model.graph
    if body.node[-1].op_type == "If":  # Silero's, which takes this branch at 16 kHz.
        branch = onnx.helper.get_node_attr_value(body.node[-1], "then_branch")
        body.initializer.extend(branch.initializer)
        del body.node[-1]
        body.node.extend(branch.node)
    products = [one for one in body.node if one.op_type in PRODUCTS]
    names = sorted({name for one in products for name in (*one.input[:2], one.output[0])})
    del body.output[:]
    body.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = ort.InferenceSession(model.SerializeToString(), options)
    tensors = {name: Tensor(name) for name in names}
    for name, value in zip(names, session.run(names, inputs), strict=True):
        tensors[name].update_shape(list(value.shape))
    flops = {}
    for one in products:
        source, kernel, result = (tensors[name] for name in (*one.input[:2], one.output[0]))
        if one.op_type == "ConvTranspose":
            # onnx-tool would use each weight at every pixel of the output, whatever the stride.
            # The work is that of the convolution that this is the transpose of.
            source, result = result, source
        one.op_type = "Conv" if one.op_type.startswith("Conv") else one.op_type
        # Given no bias, it counts none.
        flops[one.name] = 2 * create_node(one).profile([source, kernel], [result])[0]
    return flops


@pytest.mark.parametrize("name", NAMES)
def test_real_onnx_models_agree_with_onnx_tool(name, tmp_path):
    inputs = real_inputs(name)
    expected = pytest.approx(onnx_tool_flops(real(name), inputs), rel=0.02)
    result = measure_on(real(name), inputs, tmp_path)
    assert flops_by_node(result, expected.expected) == expected
    assert {op["type"] for op in result["operators"] if op["flops"] is None} <= {"If"}
    if name != "minilm":  # It is slow to load, and its quantised form has the same shapes.
        shown = report("show", profile_of(real(name), inputs, tmp_path), "--model", real(name))
        assert flops_by_node(shown, expected.expected) == expected


@pytest.mark.parametrize("flags", [("--opt-level", "disable"), ("--runtime-lib", OLDEST_RUNTIME)])
def test_counts_do_not_depend_on_the_runtimes_fusions(flags, tmp_path):
    model, inputs = real("ppocr_cls"), real_inputs("ppocr_cls")
    expected = onnx_tool_flops(model, inputs)
    assert flops_by_node(measure_on(model, inputs, tmp_path, *flags), expected) == expected


def test_a_statically_quantised_model_does_the_same_products_in_int8(tmp_path):
    nodes = [
        node("Conv", "x k b", "c", pads=[1] * 4),
        node("Conv", "c d", "depthwise", group=8, strides=[2, 2]),
        node("Flatten", "depthwise", "flat"),
        node("Gemm", "flat g", "gemm", transB=1),
        node("MatMul", "gemm w", "y"),
    ]
    constants = {"k": weights(8, 3, 3, 3), "b": weights(8), "d": weights(8, 1, 3, 3)}
    constants |= {"g": weights(16, 72), "w": weights(16, 5)}
    model = save(tmp_path / "m.onnx", nodes, {"x": [2, 3, 8, 8]}, "y", constants)
    inputs, quantised = {"x": weights(2, 3, 8, 8)}, tmp_path / "q.onnx"
    kind = quantization.QuantType.QUInt8
    quantization.quantize_static(model, quantised, Samples(inputs), activation_type=kind)
    expected, result = onnx_tool_flops(model, inputs), measure(quantised)
    assert flops_by_node(result, expected) == expected
    products = [op for op in result["operators"] if expected.keys() & op["source_nodes"]]
    assert [op["roofline"]["arithmetic"] for op in products] == ["int8"] * 4


@pytest.mark.sanitized
def test_a_loop_whose_shapes_grow_counts_every_call(tmp_path):
    steps = [
        node("Concat", "rows rows", "twice", axis=0),
        node("MatMul", "twice w", "next"),
        node("Identity", "going", "again"),
    ]
    body = graph(steps, {"i": (INT64, []), "going": (BOOL, []), "rows": [None, 8]}, "again next")
    constants = {"turns": np.int64(3), "start": True, "w": weights(8, 8)}
    nodes = [node("Loop", "turns start x", "y", body=body)]
    result = measure(save(tmp_path / "m.onnx", nodes, {"x": [1, 8]}, "y", constants))
    flops = {op["type"]: op["flops"] for op in result["operators"]}
    assert (flops["MatMul"], flops["Loop"]) == (2 * (2 + 4 + 8) * 8 * 8, None)
    assert result["roofline"]["flops"] == flops["MatMul"]
    assert 0 < result["roofline"]["modelled_share"] < 1


def interpreter_flops(path, shape=None):
    """By node, from the shapes that LiteRT's own interpreter works out."""
    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(str(path), experimental_op_resolver_type=plain)
    if shape:
        interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], shape)
    interpreter.allocate_tensors()
    tensors = {tensor["index"]: tensor for tensor in interpreter.get_tensor_details()}
    flops = {}
    for op in interpreter._get_ops_details():
        # The axes of the weights over which one element of the output is summed.
        axes = {"CONV_2D": [1, 2, 3], "DEPTHWISE_CONV_2D": [1, 2], "FULLY_CONNECTED": [1]}
        if op["op_name"] in axes:
            output, kernel = tensors[op["outputs"][0]], tensors[op["inputs"][1]]
            depth = kernel["shape"][axes[op["op_name"]]].prod()
            flops[output["name"]] = 2 * int(output["shape"].prod()) * int(depth)
    return flops


@pytest.mark.parametrize("xnnpack", ["on", "off"])
@pytest.mark.parametrize(
    "path",
    [
        CACHE / "models" / "face_detection_short_range.tflite",
        CACHE / "models" / "hand_landmark_lite.tflite",
        SMALL / "conv_int8.tflite",
    ],
    ids=lambda path: path.stem,
)
def test_tflite_models_agree_with_the_interpreter(path, xnnpack):
    expected, result = interpreter_flops(path), measure(path, "--xnnpack", xnnpack)
    assert flops_by_node(result, expected) == expected
    products = [op for op in result["operators"] if expected.keys() & op["source_nodes"]]
    arithmetic = "int8" if "int8" in path.stem else "float32"
    assert {op["roofline"]["arithmetic"] for op in products} == {arithmetic}


@pytest.mark.sanitized
def test_free_sizes_are_followed_through_tflite_partitions(tmp_path):
    model = Model()
    first = model.conv(model.input("x", [1, -1, -1, 4]), "first", 8)
    halve = filled("Pool2DOptions", strideW=2, strideH=2, filterWidth=2, filterHeight=2)
    pooled = model.op("MAX_POOL_2D", [model.undelegated(first, "reversed")], "pool", options=halve)
    path = model.outputs(model.conv(pooled, "second", 16)).save(tmp_path / "m.tflite")
    expected = interpreter_flops(path, [1, 9, 20, 4])
    assert expected["second"] == 2 * (5 * 10 * 16) * (3 * 3 * 8)
    result = measure(path, "--shape", "x=1x9x20x4")
    assert len(result["partitions"]) == 3
    assert flops_by_node(result, expected) == expected


def test_a_tflite_loop_counts_each_turn():
    result = measure(SMALL / "while_f32.tflite")
    flops = flops_by_node(result, {"loop/MatMul"})
    rows, side = result["source"]["inputs"][0]["shape"]
    assert flops == {"loop/MatMul": 4 * 2 * rows * side * side}


@pytest.mark.sanitized
def test_a_saved_profile_keeps_its_own_roof(model, tmp_path, monkeypatch):
    monkeypatch.chdir(model.parent)  # A finding's command cannot wrap a long path.
    measured = measure(model.name, "--dim", "batch=3000", "-o", tmp_path / "p.opm")
    (product,) = (op for op in measured["operators"] if op["type"] == "MatMul")
    assert product["flops"] == 2 * 3000 * 64 * 64
    assert product["roofline"]["bytes"] == 4 * (3000 * 64 + 64 * 64 + 3000 * 64)
    assert product["roofline"]["roof_share"] > 0
    monkeypatch.setenv("OPMETER_CACHE", str(tmp_path / "unused"))
    shown = report("show", tmp_path / "p.opm")
    assert (shown["roofline"], shown["operators"]) == (measured["roofline"], measured["operators"])
    assert not (tmp_path / "unused").exists()
    table = text("show", tmp_path / "p.opm", "--by", "roofline")
    assert max(map(len, table.splitlines())) <= 80
    assert re.search(r"% (compute|memory|dispatch) .* MatMul", table)


@pytest.mark.sanitized
def test_a_bare_profile_gets_rates_and_no_roof(model):
    assert measure(model)["roofline"]["roof"]  # So the cache has one.
    profile = FIXTURES / "onnxruntime" / "plain_cls_1.30.json.gz"
    result = report("show", profile)
    assert result["roofline"]["roof"] is None
    convolutions = [op["roofline"] for op in result["operators"] if op["type"] == "Conv"]
    assert min(cost["flops_per_second"] for cost in convolutions) > 0
    assert {(cost["bound"], cost["roof_share"]) for cost in convolutions} == {(None, None)}
    table = text("show", profile, "--by", "roofline")
    assert max(map(len, table.splitlines())) <= 80
    assert ("GFLOP/s" in table, "excess" in table) == (True, False)


def test_a_profile_without_shapes_says_that_nothing_is_counted():
    profile = FIXTURES / "chrome" / "two_threads.json"
    assert report("show", profile)["roofline"] is None
    assert "counted  nothing" in text("show", profile, "--by", "roofline")


@pytest.fixture
def roofs(tmp_path, monkeypatch):
    monkeypatch.setenv("OPMETER_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "roofs"


def roof_of(model, **options):
    return measure(model, **options)["roofline"]["roof"]


def on_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@pytest.mark.sanitized
def test_a_roof_is_kept_unless_it_is_damaged(model, roofs):
    first = roof_of(model)
    (file,) = roofs.iterdir()
    whole = file.read_text()
    file.touch()
    assert (roof_of(model), file.read_text()) == (first, whole)
    for damaged in (re.sub(r"peak 0 .*", "peak 0 1e17", whole), whole[: len(whole) // 2]):
        file.write_text(damaged)
        again = roof_of(model)
        assert again != first
        assert again["flops_per_second"]["float32"] < 1e15
        assert file.read_text() != damaged


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one core stands for another machine")
def test_another_machines_roof_is_not_used(model, roofs):
    theirs = roof_of(model, preexec_fn=on_one_core)
    (their_file,) = roofs.iterdir()
    assert roof_of(model) != theirs
    (our_file,) = set(roofs.iterdir()) - {their_file}
    our_file.write_bytes(their_file.read_bytes())
    assert roof_of(model) != theirs


def test_a_cache_that_cannot_be_written_is_done_without(model, roofs):
    roofs.parent.write_text("a file where a folder should be")
    assert roof_of(model)["threads"] == 1
    assert roofs.parent.read_text() == "a file where a folder should be"


def test_a_roof_from_a_busy_machine_is_unsure_and_soon_measured_again(model, roofs, tmp_path):
    spin = [sys.executable, "-c", "print(flush=True)\nwhile True: pass"]
    with subprocess.Popen(spin, preexec_fn=on_one_core, stdout=subprocess.PIPE) as rival:
        try:
            rival.stdout.readline()
            # More threads than cores get the roof of the cores.
            flags = ("--threads", 2, "-o", tmp_path / "p.opm", "--by", "roofline")
            done = call("run", model, *QUICK, *flags, preexec_fn=on_one_core)
        finally:
            rival.kill()
    assert ("may be too low" in done.stdout, "1 thread" in done.stdout) == (True, True)
    assert "unsure_roof" in codes(report("show", tmp_path / "p.opm"))
    (file,) = roofs.iterdir()
    assert "unsure_roof" in codes(measure(model, preexec_fn=on_one_core))
    two_minutes_ago = int(time.time()) - 120
    os.utime(file, (two_minutes_ago, two_minutes_ago))
    measure(model, preexec_fn=on_one_core)
    assert file.stat().st_mtime > two_minutes_ago


def test_a_function_is_not_called_bound_by_memory(tmp_path):
    model = save(tmp_path / "tan.onnx", [node("Tan", "x", "y")], {"x": [1 << 20]}, "y")
    result = measure(model, "-o", tmp_path / "saved.opm")
    cost = result["operators"][0]["roofline"]
    assert (cost["bound"], cost["roof_share"], cost["headroom_ns"]) == ("compute", None, None)
    assert "under_roof" not in [one["code"] for one in result["findings"]]
    assert report("show", tmp_path / "saved.opm")["operators"][0]["roofline"] == cost
