"""`opmeter show` on PyTorch's traces."""

import gzip
import json

import pytest
from command import FIXTURES, codes, error, report, text

pytestmark = pytest.mark.sanitized
TRACES = FIXTURES / "kineto"
CUDA = (TRACES / "cuda.json").read_text()
EVENTS = json.loads(CUDA)["traceEvents"]
CUDA_CODES = {"async_backend", "mixed_shapes"}
# Self and device microseconds, over both steps.
CUDA_TIMES = {
    "aten::linear": (40, 0),
    "aten::addmm": (60, 302),
    "aten::copy_": (200, 20),
    "MmBackward0": (50, 80),
    "my::replay": (40, 140),
    "relu": (0, 14),
}


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "trace"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def shown(path):
    return report("show", path, "--warmup", 0)


def times(result):
    runs = result["runs"]["used"]
    return {
        op["name"]: (op["self_ns"] * runs / 1000, op["device_ns"] * runs / 1000)
        for op in result["operators"]
    }


def test_self_times_are_those_that_pytorch_reports():
    result = shown(TRACES / "cpu.json.gz")
    theirs = json.loads((TRACES / "cpu.self_ns.json").read_text())
    for annotation in ("ProfilerStep*", "forward", "Optimizer.step#SGD.step"):
        del theirs[annotation]
    ours = {op["name"]: op["self_ns"] * 3 for op in result["operators"]}
    assert ours == pytest.approx(theirs, abs=3)
    assert (result["source"]["format"], result["runs"]["used"]) == ("kineto", 3)
    assert all(op["type"] == op["name"] and op["device_ns"] is None for op in result["operators"])


def test_shapes():
    assert "8x16, 4x16" in text("show", TRACES / "cuda.json", "--by", "shape", "--warmup", 0)
    assert "64x3, 64x3" in text("show", TRACES / "cuda_2021.json", "--by", "shape")


def test_device_time_goes_to_the_innermost_launcher():
    result = shown(TRACES / "cuda.json")
    assert times(result) == CUDA_TIMES
    assert (result["runs"]["total"], result["latency_ns"]["mean"]) == (2, 1_000_000)
    assert codes(result) == CUDA_CODES


def test_a_launch_outside_every_operator_is_noted_unless_it_replays_a_graph(saved):
    result = shown(saved(CUDA.replace("cudaGraphLaunch", "cudaLaunchKernel")))
    assert (times(result), codes(result)) == (CUDA_TIMES, CUDA_CODES | {"unlinked_kernels"})


def test_a_kernel_belongs_to_the_step_that_launched_it():
    assert times(report("show", TRACES / "cuda.json")) == {"my::replay": (40, 140), "relu": (0, 14)}


def test_rocm_with_no_steps():
    result = shown(TRACES / "rocm.json")
    assert times(result) == {"aten::mm": (50.5, 70.125)}
    assert result["operators"][0]["backend"] == "ROCm"
    assert (result["runs"]["total"], result["latency_ns"]["mean"]) == (1, None)


def test_the_format_of_2021():
    result = shown(TRACES / "cuda_2021.json")
    assert times(result) == {"aten::add_": (35, 9), "aten::empty": (5, 0), "earlier": (0, 3)}
    assert result["latency_ns"]["mean"] == 500_000


def test_a_trace_of_the_device_alone(saved):
    events = [event for event in EVENTS if event["cat"] in ("kernel", "cuda_runtime")]
    result = shown(saved(json.dumps(events)))
    assert times(result) == {"gemm": (0, 480), "relu": (0, 24), "softmax": (0, 30)}


def test_an_id_that_two_processes_use_links_nothing(saved):
    launch = next(event for event in EVENTS if event["name"] == "cuLaunchKernel")
    result = shown(saved(json.dumps([*EVENTS, {**launch, "pid": 99}])))
    assert times(result) == {**CUDA_TIMES, "aten::addmm": (60, 2), "gemm": (0, 300)}


def test_operators_outside_every_step_are_left_out(saved):
    result = shown(saved(json.dumps([*EVENTS, {**EVENTS[4], "ts": 5000}])))
    assert (times(result), codes(result)) == (CUDA_TIMES, CUDA_CODES | {"outside_steps"})


def test_an_empty_step_is_named(saved):
    result = shown(saved(json.dumps([*EVENTS, {**EVENTS[0], "ts": 3000, "dur": 5}])))
    assert "empty_steps" in codes(result)


KEPT = {
    "crlf": CUDA.replace("\n", "\r\n"),
    "sorted": json.dumps(json.loads(CUDA), indent=2, sort_keys=True),
    "reversed": json.dumps(EVENTS[::-1]),
    "doubles": json.dumps(json.loads(CUDA, parse_int=float)),
    "markdown": f"My trace [1]:\n```json\n{CUDA}```\n",
    "utf16": CUDA.encode("utf-16"),
    "gzip": gzip.compress(CUDA.encode()),
    "infinity": CUDA.replace('"correlation": 1}', '"correlation": 1, "GB/s": inf}'),
    "long metadata": json.dumps({"ranks": list(range(50_000)), "traceEvents": EVENTS}),
    "long event": CUDA.replace("model.py", '\\"}' * 100_000),
}


@pytest.mark.parametrize("form", KEPT)
def test_files_as_people_keep_them(saved, form):
    result = shown(saved(KEPT[form]))
    assert (times(result), codes(result)) == (CUDA_TIMES, CUDA_CODES)


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ('"aten::linear"', '"aten::"linear"'),
        ('"ts": 1010', '"ts": 1e300'),
        ('"ts": 1010', '"ts": nan'),
        ('"ts": 1010, "dur": 100', '"ts": 1010, "dur": -1'),
        ("[[8, 16]", "[" * 1000),
    ],
    ids=["quote", "huge", "nan", "negative", "deep"],
)
def test_a_damaged_event_costs_only_itself(saved, good, bad):
    result = shown(saved(CUDA.replace(good, bad)))
    assert times(result) == {k: v for k, v in CUDA_TIMES.items() if k != "aten::linear"}
    assert "bad_records" in codes(result)


def test_cut_short_or_joined(saved):
    assert "truncated" in codes(shown(saved(CUDA[:-40])))
    assert "trailing_data" in codes(shown(saved(CUDA + CUDA)))
    assert "cut short" in error("show", saved(CUDA[:200]))


def test_traces_with_nothing_to_show(saved):
    assert "ProfilerActivity.CPU" in error("show", saved(json.dumps(EVENTS[:4])))


def test_a_log_prefix_on_every_line_is_named(saved):
    assert "if a logger" in error("show", saved(KEPT["sorted"].replace("\n", "\nINFO ")))
