"""The in-app hooks on the real LiteRT, and on the real classic TFLite."""

import ctypes as c
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from classic_tflite import LIBRARY, folder_in, why_not_here
from command import CACHE, FIXTURES, ROOT, execute, run, self_time
from in_app import LIBRARIES, LiteRtModel, Recording, check, result_of
from tflite_models import Model, filled, inputs_for, outputs_of

MODELS = FIXTURES / "tflite_models"
FACE = CACHE / "models" / "face_detection_short_range.tflite"
HAND = CACHE / "models" / "hand_landmark_full.tflite"
OLDEST = CACHE / "runtimes" / "litert-2.2.0" / "libLiteRt.so"


def calls(result):
    return sorted(
        (op["name"], op["type"], op["backend"], op["calls"]) for op in result["operators"]
    )


@pytest.mark.parametrize(
    ("path", "runtime"),
    [
        (MODELS / "conv_f32.tflite", OLDEST),
        (MODELS / "while_f32.tflite", None),
        (FACE, None),
    ],
    ids=["oldest", "loop", "face"],
)
def test_litert_gives_the_operators_that_run_does(path, runtime, recording):
    model = LiteRtModel(path, runtime, budget=1)
    assert [model.run() for _ in range(60)] == [0] * 60
    assert model.run(signature=9) != 0
    result = recording.shown()
    measured = run(path, *(("--runtime-lib", runtime) if runtime else ()))
    assert calls(result) == calls(measured)
    own = result["recording"]
    assert (result["runs"]["total"], result["runs"]["failed"], sum(own["errors"].values())) == (
        61,
        1,
        1,
    )
    assert own["shapes"][0]["shape"] == "x".join(map(str, measured["source"]["inputs"][0]["shape"]))
    facts = {key: own["model"][key] for key in ("hash", "ir_version", "providers", "uses_fp16")}
    assert facts == {
        "hash": measured["source"]["model_hash"],
        "ir_version": 3,
        "providers": ["CPU"],
        "uses_fp16": "face" in path.name,
    }


@pytest.fixture(scope="module")
def classic_app(tmp_path_factory):
    if reason := why_not_here():
        pytest.skip(reason)
    app, runtime = tmp_path_factory.mktemp("classic") / "tflite_app", folder_in(CACHE)
    source = ROOT / "tests" / "programs" / "tflite_app.c"
    libraries = runtime / LIBRARY, LIBRARIES / "libopmeter.so", f"-Wl,-rpath,{runtime}:{LIBRARIES}"
    execute("cc", "-I", ROOT / "include", source, "-o", app, *libraries)
    return app


@pytest.fixture
def classic(classic_app, tmp_path):
    """Runs the app once. Its recording also has each run's status and first output value."""

    def record(path, kernels, *runs, threads=1):
        recording = Recording(tmp_path)
        done = execute(classic_app, path, recording.file, recording.lines, kernels, threads, *runs)
        rows = [line.split() for line in done.stdout.splitlines()]
        recording.statuses = [int(status) for status, _ in rows]
        recording.values = [float(value) for _, value in rows]
        return recording

    return record


def nodes_of(path):
    """The name and the type of every node in the file, read without opmeter."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    names = {number: name for name, number in vars(schema.BuiltinOperator).items()}
    types = [names[max(op.builtinCode, op.deprecatedBuiltinCode)] for op in model.operatorCodes]
    return [
        (f"{types[node.opcodeIndex]}:{subgraph}/{place}", types[node.opcodeIndex])
        for subgraph, graph in enumerate(model.subgraphs)
        for place, node in enumerate(graph.operators)
    ]


def end_of(event):
    return event["start_ns"] + event["duration_ns"]


def assert_runs_add_up(recording, result, count):
    """Every run has every operator, and the report's times are the means of those events."""
    own = result["recording"]
    assert result["runs"] == {"total": count, "used": count, "failed": 0}
    assert (own["sampled_runs"], own["errors"], own["process"]["running"]) == (0, {}, [])
    assert own["total_ns"] == sum(line["duration_ns"] for line in recording.told("evaluation_stop"))
    assert [one["whole"] for one in own["slowest"]] == [True] * count
    expected = Counter()
    for op in result["operators"]:
        expected[op["name"]] += op["calls"]
    warm = Counter()
    for one in own["slowest"]:
        assert Counter(event["name"] for event in one["events"]) == expected
        for event in one["events"]:
            warm[event["name"]] += event["duration_ns"] / (count - 1) if one["number"] > 0 else 0
    for op in result["operators"]:
        warm[op["name"]] -= op["total_ns"]
    # Each event, and each mean, is rounded to whole nanoseconds.
    assert all(abs(rest) <= 2 * expected[name] for name, rest in warm.items()), warm
    assert self_time(result) > 0
    assert result["unattributed_ns"] >= 0
    assert self_time(result) + result["unattributed_ns"] == own["operator_run_ns"]


def errors_in(recording):
    return [(line["type"], line["message"]) for line in recording.told("error")]


@pytest.mark.parametrize(
    ("path", "threads"),
    [(MODELS / "conv_f32.tflite", 1), (MODELS / "conv_int8.tflite", 1), (FACE, 1), (HAND, 2)],
    ids=["float", "int8", "face", "hand"],
)
def test_classic_tflite_gives_every_node_on_the_builtin_kernels(path, threads, classic):
    recording = classic(path, "builtin", 1, 1, 1, threads=threads)
    result = recording.shown()
    assert calls(result) == sorted((name, kind, "CPU", 1) for name, kind in nodes_of(path))
    assert_runs_add_up(recording, result, 3)


@pytest.mark.parametrize("name", ["conv_f32", "conv_int8"])
def test_classic_tflite_names_xnnpacks_operators(name, classic):
    delegated, left = {
        "conv_f32": (
            [
                *("Convolution (NHWC, F32) IGEMM", "Max Pooling (NHWC, F32)") * 2,
                "Global Average Pooling (NWC, F32)",
                "Fully Connected (NC, F32) GEMM",
                "Softmax (NC, F32)",
            ],
            [],
        ),
        "conv_int8": (
            [
                *("Convolution (NHWC, QC8) IGEMM", "Max Pooling (NHWC, S8)") * 2,
                "Global Average Pooling (NWC, QS8)",
            ],
            [("FULLY_CONNECTED:0/5", "FULLY_CONNECTED"), ("SOFTMAX:0/6", "SOFTMAX")],
        ),
    }[name]
    recording = classic(MODELS / f"{name}.tflite", "xnnpack", 1, 1, 1)
    result = recording.shown()
    assert calls(result) == sorted(
        [(f"{kind}:{place}", kind, "XNNPACK", 1) for place, kind in enumerate(delegated)]
        + [(*node, "CPU", 1) for node in left]
    )
    assert_runs_add_up(recording, result, 3)


def test_classic_tflite_records_a_real_model_under_xnnpack(classic):
    recording = classic(HAND, "xnnpack", 1, 1, 1, threads=2)
    result = recording.shown()
    # XNNPACK converts the weights as it loads, and runs one operator for each other node.
    count = sum(kind != "DEQUANTIZE" for _, kind in nodes_of(HAND))
    assert sorted(
        (int(op["name"].rpartition(":")[2]), op["backend"], op["calls"])
        for op in result["operators"]
    ) == [(place, "XNNPACK", 1) for place in range(count)]
    assert_runs_add_up(recording, result, 3)
    (session,) = result["recording"]["sessions"]
    assert (session["runs"], session["closed"], session["load_ns"] > 0) == (3, True, True)
    model = result["recording"]["model"]
    assert (model["runtime"], model["providers"], model["uses_fp16"]) == ("tflite", [], True)
    assert model["settings"]["threads"] == "2"
    ones = {name: np.ones_like(array) for name, array in inputs_for(HAND).items()}
    expected = next(iter(outputs_of(HAND, ones).values())).flat[0]
    assert recording.values == pytest.approx([expected] * 3, rel=1e-3)


@pytest.mark.parametrize("kernels", ["builtin", "xnnpack"])
def test_classic_tflite_counts_a_loops_time_once(kernels, classic):
    recording = classic(MODELS / "while_f32.tflite", kernels, 1, 1, 1)
    result = recording.shown()
    body = {
        "builtin": ["FULLY_CONNECTED:2/1", "TANH:2/2"],
        "xnnpack": ["Fully Connected (NC, F32) GEMM:0", "Tanh (NC, F32):1"],
    }[kernels]
    operators = {op["name"]: op for op in result["operators"]}
    assert {name: op["calls"] for name, op in operators.items()} == {
        "WHILE:0/0": 1,
        "LESS:1/0": 5,
        **dict.fromkeys(["ADD:2/0", *body], 4),
    }
    assert operators["WHILE:0/0"]["total_ns"] == pytest.approx(self_time(result), abs=10)
    assert_runs_add_up(recording, result, 3)


def gathering(model):
    """Two partitions for XNNPACK, then node 3, which fails unless the index is 0, and one more."""
    index, image = model.input("index", [1], np.int32), model.input("image", [1, 32, 32, 8])
    image = model.conv(model.undelegated(model.conv(image, "first", 8), "flipped"), "second", 8)
    row = model.op("GATHER", [image, index], "row", options=filled("GatherOptions"))
    return model.outputs(model.add(row, row, "sum"))


def reshaping():
    """For an input of N, node 0 fails above 3, and node 2 cannot be prepared if N is 3."""
    model = Model()
    shape, value = model.input("shape", [2], np.int32), model.tensor("value", [], values=1)
    table = model.weights("table", [4])
    pair = model.op("GATHER", [table, shape], "pair", [2], filled("GatherOptions"))
    square = model.op("FILL", [shape, value], "square", [2, 2])
    return model.outputs(model.add(square, model.weights("other", [2, 2]), "sum"), pair)


def test_classic_tflite_keeps_partitions_apart(classic, tmp_path):
    recording = classic(gathering(Model()).save(tmp_path / "m.tflite"), "xnnpack", 0, 0, 0)
    result = recording.shown()
    assert [(name, count) for name, _, _, count in calls(result)] == [
        ("Add (ND, F32):0", 1),
        ("Convolution (NHWC, F32) IGEMM:0", 1),
        ("Convolution (NHWC, F32) IGEMM:0", 1),
        ("GATHER:0/3", 1),
        ("REVERSE_V2:0/1", 1),
    ]
    assert_runs_add_up(recording, result, 3)


@pytest.mark.parametrize("name", ["hand", "loop", "partitions"])
def test_classic_tflite_lays_xnnpacks_operators_in_order(name, classic, tmp_path):
    path = {"hand": HAND, "loop": MODELS / "while_f32.tflite"}.get(name)
    path = path or gathering(Model()).save(tmp_path / "m.tflite")
    runs = classic(path, "xnnpack", 0, 0, 0).shown()["recording"]["slowest"]
    assert len(runs) == 3
    for one in runs:
        # Events are listed as they were reported, so a loop comes after its operators.
        events = one["events"]
        holder = events.pop() if name == "loop" else one
        # XNNPACK's clock is not the recorder's, and their rates are matched only so closely.
        slack = 2 + holder["duration_ns"] // 1000
        assert holder["start_ns"] <= events[0]["start_ns"]
        assert end_of(events[-1]) <= end_of(holder) + slack
        for first, second in pairwise(events):
            assert end_of(first) <= second["start_ns"] + (2 if second["type"] == 8 else slack)


@pytest.mark.parametrize("kernels", ["builtin", "xnnpack"])
def test_classic_tflite_names_the_operator_that_failed(kernels, classic, tmp_path):
    recording = classic(gathering(Model()).save(tmp_path / "m.tflite"), kernels, 0, 5, 0, 7, 0)
    assert recording.statuses == [0, 1, 0, 1, 0]
    message = "Invoke failed in or after GATHER at node 3 of subgraph 0"
    assert errors_in(recording) == [("kTfLiteError", message)] * 2
    result = recording.shown()
    assert result["runs"] == {"total": 5, "used": 3, "failed": 2}
    assert result["recording"]["process"]["running"] == []


def test_classic_tflite_names_the_innermost_operator_that_failed(classic, tmp_path):
    model = Model()
    index, image = model.input("index", [1], np.int32), model.input("image", [1, 32, 32, 8])
    model.tensor("always", [1], np.int32, [1])
    model.graph.tensors[-1].type = schema.TensorType.BOOL
    model.file.buffers[-1].data = model.file.buffers[-1].data[:1]
    branches = filled("IfOptions", thenSubgraphIndex=1, elseSubgraphIndex=1)
    model.outputs(model.op("IF", ["always", index, image], "result", [1, 32, 32, 8], branches))
    model.start_subgraph()
    recording = classic(gathering(model).save(tmp_path / "m.tflite"), "builtin", 5, 0)
    assert recording.statuses == [1, 0]
    assert errors_in(recording) == [
        ("kTfLiteError", "Invoke failed in or after GATHER at node 3 of subgraph 1")
    ]


def test_classic_tflite_blames_no_operator_of_an_earlier_invoke(classic, tmp_path):
    recording = classic(reshaping().save(tmp_path / "m.tflite"), "builtin", 2, "!5", 3)
    assert recording.statuses == [0, 1, 1]
    assert errors_in(recording) == [
        ("kTfLiteError", "Invoke failed in or after FILL at node 1 of subgraph 0")
    ]


def test_classic_tflite_leaves_out_an_invoke_that_is_in_no_run(classic):
    recording = classic(MODELS / "conv_int8.tflite", "xnnpack", "!1", 1, "!1", 1, 1)
    result = recording.shown()
    assert [op["calls"] for op in result["operators"]] == [1] * 7
    assert_runs_add_up(recording, result, 3)


def test_classic_tflite_reports_a_load_that_failed(classic, tmp_path):
    model = Model()
    model.outputs(model.op("Unknown", [model.input("x", [1])], "y"))
    recording = classic(model.save(tmp_path / "m.tflite"), "builtin", 1)
    assert errors_in(recording) == [
        ("FAILED", "cannot load the model"),
        ("kTfLiteError", "Invoke failed"),
    ]


def test_classic_tflite_reports_a_delegate_that_failed(classic, tmp_path):
    # XNNPACK refuses a model whose shapes depend on its inputs' values.
    recording = classic(reshaping().save(tmp_path / "m.tflite"), "xnnpack", 2)
    assert errors_in(recording) == [
        ("kTfLiteApplicationError", "ModifyGraphWithDelegate failed"),
        ("FAILED", "cannot load the model"),
    ]


def test_classic_tflite_refuses_a_profiler_of_another_size():
    profiler = (c.c_void_p * 8)()
    for size in (48, 64):
        with pytest.raises(RuntimeError, match="struct has an unsupported size"):
            result_of(check, "tflite_prepare", profiler, size, None)
    assert not any(profiler)
