"""Profiles as people paste them into a bug report, and what tools print in place of a file."""

import json

import pytest
from command import FIXTURES, codes, error, report

pytestmark = pytest.mark.sanitized

NODE = (
    '{"cat" : "Node","pid" :7,"tid" :7,"dur" :%d,"ts" :%d,"ph" : "X","name" :"%s_kernel_time",'
    '"args" : {"op_name" : "Conv","provider" : "CPUExecutionProvider","node_index" : "0"}}'
)
RUN = (
    '{"cat" : "Session","pid" :7,"tid" :7,"dur" :1000,"ts" :10,"ph" : "X","name" :"model_run",'
    '"args" : {}}'
)
LINES = ["[", NODE % (300, 11, "a") + ",", NODE % (600, 400, "b") + ",", RUN, "]"]
TRACE = "\n".join(LINES) + "\n"


@pytest.fixture
def pasted(tmp_path):
    def write(content, name="pasted.txt"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return write


def times(result):
    return {op["name"]: op["self_ns"] / 1000 for op in result["operators"]}


def findings(result):
    return {finding["code"]: finding for finding in result["findings"]}


@pytest.mark.parametrize(
    "content",
    [
        TRACE.replace('"op_name" : ', '"op_name": '),
        TRACE.replace('"provider" : ', '"provider"  :  '),
        TRACE.replace(',"provider"', ',\n  "provider"'),
        "Here is what I get:\n```\n" + "\n".join(LINES[1:-1]) + "\n```\nAny idea?",
        "".join(f"ort-wasm-simd-threaded.mjs:12 {line}\n" for line in LINES),
        "".join(f"app.js:3 result [ 1, 2 ]\nort.mjs:12 {line}\n" for line in LINES),
        TRACE.replace('"pid" :7,"tid" :7,', ""),
        "".join(f"[12:00:01] [I] {line}\r\n" for line in LINES),
    ],
)
def test_the_same_events_in_any_dress(content, pasted):
    result = report("show", pasted(content))
    assert (times(result), codes(result)) == ({"b": 600, "a": 300}, set())
    assert {(op["type"], op["backend"]) for op in result["operators"]} == {("Conv", "CPU")}


def test_a_second_trace_in_a_console_is_not_mixed_in(pasted):
    result = report("show", pasted("".join(f"ort.mjs:12 {line}\n" for line in LINES * 2)))
    assert (result["runs"]["total"], codes(result)) == (1, {"trailing_data"})


def test_events_without_arguments(pasted):
    lines = [line.partition(',"args"')[0] + "}" for line in LINES[1:-1]]
    result = report("show", pasted("[" + ",\n".join(lines) + "]"))
    assert (times(result), codes(result)) == ({"b": 600, "a": 300}, set())


def test_a_browsers_coarse_clock(pasted):
    nodes = [
        NODE % (100 * (place % 2), 11 + 50 * (place - place % 2) + place % 2, place)
        for place in range(10)
    ]
    assert "coarse_clock" in codes(report("show", pasted("[" + ",\n".join([*nodes, RUN]) + "]")))


@pytest.mark.parametrize(
    ("titles", "row"),
    [
        ("Layer   Time (ms)   Avg. Time (ms)   Time %", "{name} {total} {mean} 50.0"),
        (
            "Layer   Time (ms)   Avg. Time (ms)   Median Time (ms)   Time %",
            "{name} {total} {mean} {mean} 50.0",
        ),
        ("Time(ms)   Avg.(ms)   Median(ms)   Time(%)   Layer", "{total} {mean} {mean} 50.0 {name}"),
    ],
)
def test_the_table_that_trtexec_prints(titles, row, pasted):
    layers = [
        ("conv1 + relu 1", "75.00", "0.7500"),
        ("7", "25.00", "0.2500"),
        ("Total", "100", "1"),
    ]
    lines = [
        "GPU Compute Time: min = 1.1 ms, max = 1.9 ms, mean = 1.5 ms, median = 1.4 ms",
        "=== Profile (100 iterations ) ===",
        titles,
        *(row.format(name=name, total=total, mean=mean) for name, total, mean in layers),
    ]
    log = [f"[01/02/2025-10:00:00] [I]   {line}\n" for line in lines]
    result = report("show", pasted("".join(log)))
    assert (times(result), codes(result)) == ({"conv1 + relu 1": 750, "7": 250}, set())
    assert (result["runs"]["used"], result["unattributed_ns"]) == (100, 500_000)
    assert codes(report("show", pasted("".join(log[:-1])))) == {"truncated"}


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("&&&& RUNNING TensorRT.trtexec # trtexec --onnx=m.onnx\n", "--exportProfile"),
        ("== Summary by node type ==\n\t[Node type]\t[count]\t[avg ms]\n", "Run Order"),
        ("stem EXECUTED layerType: Add execType: jit realTime (ms): 0.5", "average_counters"),
        ("Name  Self CPU %  Self CPU  # of Calls\naten::mm  77%  2ms  3", "export_chrome_trace"),
        ("Time (%),Total Time (ns),Instances,Name\n80.0,800,10,gemm", "Nsight Systems"),
    ],
)
def test_a_printout_is_told_what_to_write(content, advice, pasted):
    assert advice in error("show", pasted(content))


def tflite_log(latency, flags="", closing="Timings (microseconds): count=50 first=1 avg=9000"):
    return f"""{flags}
Inference timings in us: Init: 9, First inference: 440000, Inference (avg): {latency}
Operator-wise Profiling Info for Regular Benchmark Runs:
============================== Run Order ==============================
\t[node type]\t[first]\t[avg ms]\t[%]\t[cdf%]\t[mem KB]\t[times called]\t[Name]
\tCONV_2D\t9.000\t9.000\t100.000%\t100.000%\t0.000\t1\t[logits]:0

{closing}
"""


@pytest.mark.parametrize(
    ("latency", "flags", "is_kept"),
    [
        (9100, "", True),
        (220_000, "", False),
        (13_000, "", False),
        (9100, "Enable op profiling: [0]", False),
        (13_000, "Enable op profiling: [1]", True),
        (220_000, "Enable op profiling: [1]", False),
    ],
)
def test_a_table_takes_no_other_benchmarks_latency(latency, flags, is_kept, pasted):
    result = report("show", pasted(tflite_log(latency, flags)))
    assert result["latency_ns"]["mean"] == (latency * 1000 if is_kept else None)
    assert ("latency_left_out" not in codes(result)) == is_kept


def test_rows_that_were_cut_off_are_blamed_on_nobody(pasted):
    assert "latency_left_out" in codes(report("show", pasted(tflite_log(90_000, closing=""))))
    result = report("show", pasted(tflite_log(90_000, closing="").replace("100.000%", "10.000%")))
    assert (codes(result), result["unattributed_ns"]) == ({"truncated"}, 81_000_000)
    assert "unattributed_time" not in findings(result)


def test_an_openvino_report_with_a_median_and_a_nameless_row(pasted, tmp_path):
    rows = "layerName;execStatus;layerType;execType;realTime (ms);cpuTime (ms)\n"
    rows += ";EXECUTED;Convert;ref;0.5;0\nstem;EXECUTED;Convolution;jit;1.5;0\nTotal;;;;2.0;0\n"
    pasted(rows, "benchmark_average_counters_report.csv")
    summary = "Command line parameters\n\nConfiguration setup\nAPI;sync\n\nExecution results\n"
    pasted(summary + "total number of iterations;10\nlatency (ms);10.0\n", "benchmark_report.csv")
    result = report("show", tmp_path)
    assert (times(result), codes(result)) == ({"stem": 1500, "(unnamed)": 500}, set())
    assert result["unattributed_ns"] == 8_000_000
    assert "Perfetto" not in findings(result)["unattributed_time"]["next_step"]


def test_the_inputs_of_tensorrt_11(pasted):
    (info,) = (FIXTURES / "tensorrt").glob("new.layers.json")
    layers = json.loads(info.read_text())
    layers["I/O Tensors"] = [{"Name": name} for name in layers.pop("Bindings")]
    profile = info.with_name("new.profile.json")
    inputs = report("show", profile, pasted(json.dumps(layers)))["source"]["inputs"]
    assert inputs == report("show", profile, info)["source"]["inputs"] != []
