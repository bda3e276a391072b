"""Where a device does the work, its time leads. The traces are made here, in each tool's layout."""

import json

import pytest
from command import codes, report, text

KERNEL = "void demo::big_matmul_kernel<c10::BFloat16, int>(demo::View<c10::BFloat16, 2ul>, bool)"


def event(category, name, start, duration, thread=1, **arguments):
    fields = {"cat": category, "pid": 1, "tid": thread, "dur": duration, "ts": start, "ph": "X"}
    return fields | {"name": name, "args": arguments}


def operator(name, kind, start, duration, provider):
    facts = {"op_name": kind, "provider": f"{provider}ExecutionProvider"}
    return event("Node", f"{name}_kernel_time", start, duration, **facts)


@pytest.fixture
def trace(tmp_path):
    def write(*events):
        (tmp_path / "trace.json").write_text(json.dumps(events))
        return tmp_path / "trace.json"

    return write


def on_device(result):
    return {op["label"]: op["device_ns"] // 1000 for op in result["operators"] if op["device_ns"]}


def replayed(step, copying=50):
    return [
        event("user_annotation", "ProfilerStep#1", 0, step),
        event("cpu_op", "aten::copy_", 300, copying),
        event("cuda_runtime", "cudaGraphLaunch", 200, 20, correlation=1),
        event("kernel", KERNEL, 230, 9000, 7, correlation=1),
        event("kernel", "softmax_kernel", 9240, 1000, 7, correlation=1),
    ]


def test_shares_and_rollups_are_of_the_device_where_it_bounds_the_run(trace):
    file = trace(*replayed(11_000))
    result = report("show", file)
    assert result["clock"] == "device"
    assert [(op["label"], op["family"], op["share"]) for op in result["operators"]] == [
        ("big_matmul_kernel", "matmul", 0.9),
        ("softmax_kernel", "softmax", 0.1),
        ("aten::copy_", "data movement", 0),
    ]
    assert result["findings"] == []
    shown = text("show", file)
    assert "big_matmul_kernel 90.0%" in shown
    assert "shares are of the device's time" in shown
    assert "9.00 ms 90.0%" in text("show", file, "--by", "family")


def test_a_replay_inside_an_operator_still_shows_its_kernels(trace):
    waiting = event("xpu_sync", "Stream Sync", 230, 9000, 7, correlation=1)
    file = trace(event("cpu_op", "Graph", 190, 40), waiting, *replayed(11_000))
    result = report("show", file)
    assert on_device(result) == {"Graph": 10_000}
    assert result["operators"][0]["kernels"] == [
        {"name": "big_matmul_kernel", "family": "matmul", "device_ns": 9_000_000},
        {"name": "softmax_kernel", "family": "softmax", "device_ns": 1_000_000},
    ]
    assert "Graph (big_matmul_kernel +1)" in text("show", file)
    assert "1.00 ms 10.0%" in text("show", file, "--by", "family")


def test_the_host_leads_where_the_device_is_mostly_idle(trace):
    file = trace(*replayed(100_000, copying=50_000))
    result = report("show", file)
    assert (result["clock"], result["operators"][0]["name"]) == ("host", "aten::copy_")
    assert result["findings"][0]["message"].startswith(
        "40% of a run is outside any operator or kernel"
    )
    assert "shares are of the host's time" in text("show", file)


def test_another_accelerators_work_is_read_or_counted(trace):
    file = trace(
        event("cpu_op", "mine::step", 100, 50),
        event("mtia_runtime", "launch", 110, 20, correlation=1),
        event("mtia_ccp_events", "pe_gemm", 140, 9000, 7, correlation=1),
        event("npu_things", "mystery", 140, 5, 8),
    )
    result = report("show", file)
    (op,) = result["operators"]
    assert (op["device_ns"], op["backend"], op["family"]) == (9_000_000, "MTIA", "matmul")
    (left_out,) = (one for one in result["warnings"] if one["code"] == "events_left_out")
    assert left_out["message"].startswith("1 timed")
    assert "npu_things" in left_out["message"]


def test_webgpu_programs_join_their_nodes_by_name_and_order(trace):
    events = []
    for start in (50_000, 60_000):
        events += [
            operator("a&b", "Conv", start + 1, 10, "WebGpu"),
            operator("act", "Relu", start + 20, 10, "WebGpu"),
            operator("out", "MemcpyToHost", start + 40, 900, "WebGpu"),
            event("Session", "model_run", start, 1000),
        ]
    # The device's clock starts at 0, and its first run is slow.
    for start, slowness in ((0, 3), (10_000, 1)):
        events += [
            event("Api", "a&b&Conv&Transpose", start, 100 * slowness, -1),
            event("Api", "a&b&Conv&Conv2dMM", start + 300, 700 * slowness, -1),
            event("Api", "act&Relu&Relu", start + 2400, 50 * slowness, -1),
        ]
    result = report("show", trace(*events))
    assert (result["clock"], on_device(result)) == ("device", {"a&b": 800, "act": 50})


def test_older_cuda_kernels_follow_their_node_in_the_file(trace):
    file = trace(
        operator("/a/Conv", "Conv", 11, 30, "CUDA"),
        event("Kernel", "conv_gemm", 90, 100, -1, op_name="Conv"),
        operator("/b/Conv", "Conv", 50, 30, "CUDA"),
        event("Kernel", "conv_gemm", 200, 900, -1, op_name="Conv"),
        event("Kernel", "stray", 1100, 7, -1),
        event("Session", "model_run", 10, 1200),
    )
    result = report("show", file)
    assert on_device(result) == {"/b/Conv": 900, "/a/Conv": 100, "stray": 7}
    assert "unlinked_kernels" in codes(result)


@pytest.mark.parametrize(
    ("name", "kind", "provider"),
    [("DmlFusedNode_0_9", "DmlFusedNode_0_9", "Dml"), ("qnn_qnn_4427_1_0", "qnn_4427_1", "qnn")],
)
def test_a_part_that_a_provider_compiled_is_opaque(name, kind, provider, trace):
    file = trace(operator(name, kind, 11, 900, provider), event("Session", "model_run", 10, 1000))
    result = report("show", file)
    assert "opaque_partition" in codes(result)
    assert result["findings"][0]["code"] == "opaque_delegate"


def test_a_fused_layer_shows_its_main_node(tmp_path):
    block = "/net/backbone/encoder/stage1/block0"
    name = f"{block}/conv3/Conv + {block}/Add + {block}/act3/Relu"
    file = tmp_path / "layers.json"
    file.write_text(json.dumps([{"count": 10}, {"name": name, "timeMs": 10, "averageMs": 1}]))
    assert "conv3/Conv + …" in text("show", file)
    assert "Conv 100%" in text("show", file)
    assert report("show", file)["operators"][0]["family"] == "convolution"


def blocks(folder, provider, times):
    """A profile of four runs of one product in each block."""
    events = []
    for start in range(0, 40_000, 10_000):
        for block, time in enumerate(times):
            begun = start + 1 + 1000 * block
            events.append(operator(f"/h.{block}/MatMul", "MatMul", begun, time, provider))
        events.append(event("Session", "model_run", start, 5000))
    path = folder / f"{provider}{sum(times)}.json"
    path.write_text(json.dumps(events))
    return path


@pytest.mark.parametrize(("provider", "is_work"), [("CPU", True), ("CUDA", False)])
def test_a_block_that_is_slow_to_queue_is_not_singled_out(provider, is_work, tmp_path):
    even, odd = (blocks(tmp_path, provider, [first, 100, 100, 100]) for first in (100, 900))
    assert ("differs" in text("show", odd)) == is_work
    compared = text("compare", even, odd)
    assert ("/h.0/MatMul" in compared, "(queueing)" in compared) == (is_work, not is_work)


def test_a_comparison_says_which_side_only_queues(tmp_path):
    files = [blocks(tmp_path, provider, [100]) for provider in ("CPU", "CUDA")]
    assert "MatMul (queueing in B)" in text("compare", *files)
    (group,) = report("compare", *files)["groups"]
    assert (group["a_queues_only"], group["b_queues_only"]) == (False, True)
