"""`opmeter show` on TensorFlow's steps, timelines and summaries, and `--style`."""

import gzip
import json

import pytest
from command import FIXTURES, call, codes, error, report, self_time, text

pytestmark = pytest.mark.sanitized
FILES = FIXTURES / "tensorflow"
STEPS = [FILES / f"conv.step{step}.runmetadata.pb" for step in range(5)]
GPU = FILES / "synthetic_gpu.runmetadata.pb"
STEP_TEXT = gzip.decompress((FILES / "conv.step4.runmetadata.pbtxt.gz").read_bytes()).decode()
TIMELINE = gzip.decompress((FILES / "conv.step4.timeline.json.gz").read_bytes()).decode()
FULL, CSV, TOP = (
    (FILES / f"conv.statsummarizer.{form}.txt").read_text() for form in ("full", "csv", "top10")
)
GPU_FULL = (FILES / "synthetic_gpu.statsummarizer.full.txt").read_text()
CPU = "/job:localhost/replica:0/task:0/device:CPU:0"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="profile"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def figures(result, key="self_ns"):
    return {op["name"]: op[key] for op in result["operators"]}


def prefixed(prefix, content):
    return "".join(prefix + line for line in content.splitlines(keepends=True))


def step(*nodes, device=CPU):
    """A step in the text format, from (name, type, start, duration) in microseconds."""
    rows = "".join(
        f'node_stats {{ node_name: "{name}" timeline_label: "{name} = {kind}()" '
        f"all_start_micros: {start} all_end_rel_micros: {duration} }}\n"
        for name, kind, start, duration in nodes
    )
    return f'step_stats {{ dev_stats {{ device: "{device}"\n{rows}}} }}\n'


def test_several_steps_are_several_runs():
    result = report("show", *STEPS, "--warmup", 0)
    assert (result["source"]["format"], result["runs"]["used"]) == ("tensorflow", 5)
    assert (len(result["operators"]), codes(result)) == (17, {"files_joined"})
    top = result["operators"][0]
    assert (top["name"], top["type"]) == ("conv1/Relu", "_MklNativeFusedConv2D")
    assert (top["backend"], top["calls"], top["device_ns"]) == ("CPU", 1, None)
    # StatSummarizer's mean, from whole microseconds.
    assert top["self_ns"] == pytest.approx(186_400, abs=1000)


def test_a_step_has_nanoseconds():
    assert figures(report("show", STEPS[4]))["fc/w"] == 1932


def test_a_saved_models_step():
    result = report("show", FILES / "conv_savedmodel_capi.runmetadata.pb")
    assert figures(result)["PartitionedCall/PartitionedCall/conv2/w"] == 1542


STEP_FORMS = {
    "text": STEP_TEXT,
    "crlf": STEP_TEXT.replace("\n", "\r\n"),
    "markdown": f"Here it is:\n```\n{STEP_TEXT}```\nThanks }}\n",
    "logged": "I0102 12:00 run.py:7] " + STEP_TEXT,
    "prefixed": prefixed("I0102 12:00 run.py:7] ", STEP_TEXT),
    "text of step stats": "\n".join(STEP_TEXT.strip().splitlines()[1:-1]),
    "binary step stats": STEPS[4].read_bytes()[3:],
}


@pytest.mark.parametrize("form", STEP_FORMS)
def test_another_form_of_a_step(form, saved):
    done = call("show", saved(STEP_FORMS[form]), "--json")
    assert done.stderr == ""
    assert json.loads(done.stdout) == report("show", saved(STEPS[4].read_bytes()))


def test_a_log_of_several_steps(saved):
    result = report("show", saved(step(("a", "Add", 5, 10)) + step(("a", "Add", 50, 30))))
    assert (result["runs"]["total"], self_time(result)) == (2, 30_000)


@pytest.mark.parametrize("form", ["v1", "lowered", "functions"])
@pytest.mark.parametrize("order", [(0, 1, 3), (3, 0, 1)])
def test_steps_that_took_other_branches_and_turns_are_joined(form, order):
    files = [FILES / f"branches.{form}.{turns}.pb.gz" for turns in order]
    result = report("show", *files, "--warmup", 0)
    calls = {op["type"]: op["calls"] for op in result["operators"]}
    assert result["runs"]["used"] == 3
    assert [3 * calls[kind] for kind in ("Tanh", "Sin", "Relu")] == pytest.approx([3, 2, 1], 0.01)
    alone = [self_time(report("show", file)) for file in files]
    assert self_time(result) == pytest.approx(sum(alone) / 3, abs=len(result["operators"]))


COND = [("cond/Switch", "Switch"), ("cond/Merge", "Merge")]
LOOP = [("while/Merge", "Merge"), ("while/NextIteration", "NextIteration")]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([*COND, ("head", "Tanh")], [*COND, ("head", "Relu")]),
        ([*COND, ("head", "Tanh")], [("head", "Tanh")]),
        ([*COND, ("cond_1/a", "Add")], COND),
        ([*LOOP, ("while/lstm", "MatMul")], [*LOOP, ("while/gru", "MatMul")]),
        ([("if", "If"), ("after", "Add")], [("if", "If")]),
    ],
    ids=["outside", "no cond", "like name", "loop body", "after a function"],
)
def test_steps_of_other_models_stay_apart(first, second, saved):
    steps = (step(*((*node, 10 * i + 1, 5) for i, node in enumerate(m))) for m in (first, second))
    assert [result["runs"]["total"] for result in report("show", saved("".join(steps)))] == [1, 1]


def test_device_time_counts_once():
    result = report("show", GPU)
    device = {"conv": 100_000, "nolabel": 0, "a": 7000, "x": 20_000, "y": 30_000}
    assert figures(result, "device_ns") == device
    assert (figures(result)["conv"], self_time(result)) == (10_000, 13_000)
    assert result["latency_ns"]["mean"] == 100_000


def test_a_gpu_step_without_kernels_only_queues(saved):
    result = report("show", saved(step(("a", "Add", 5, 10), device="/job:a/gpu:0")))
    assert (codes(result), figures(result, "backend")) == ({"async_backend"}, {"a": "GPU"})


def test_only_a_function_call_holds_other_operators(saved):
    inner = [("body", "Add", 10, 20), ("body", "Add", 40, 30)]
    loop = report("show", saved(step(("outer", "While", 1, 100), *inner)))
    assert (figures(loop), codes(loop)) == ({"outer": 50_000, "body": 50_000}, set())
    beside = report("show", saved(step(("outer", "MatMul", 1, 100), *inner)))
    assert (figures(beside)["outer"], codes(beside)) == (100_000, {"operators_overlap"})


@pytest.mark.parametrize(
    ("node", "code"),
    [
        (("b", "Add", 20, -1), "bad_records"),
        (("b", "Add", 2**63 - 1, 1), "bad_records"),
        (("b", "Add", 10**15, 0), "bad_clock"),
        (("_SOURCE", "NoOp", 99, 0), "several_steps"),
    ],
)
def test_a_doubtful_step_says_so(node, code, saved):
    result = report("show", saved(step(("_SOURCE", "NoOp", 5, 10), node)))
    assert (self_time(result), codes(result)) == (10_000, {code})


@pytest.mark.parametrize(
    ("files", "style", "expected"),
    [
        (STEPS, "tensorflow", TOP),
        (STEPS, "tensorflow-full", FULL),
        ([GPU], "tensorflow-full", GPU_FULL),
    ],
    ids=["summary", "full", "gpu"],
)
def test_the_style_is_tensorflows_own_text(files, style, expected, tmp_path):
    assert text("show", *files, "--style", style, "-o", tmp_path / "a.opm") == expected
    assert text("show", tmp_path / "a.opm", "--style", style) == expected


def test_the_style_ranks_by_call_and_the_table_by_run(saved):
    path = saved(step(("once", "Add", 1, 15), ("body", "Mul", 20, 10), ("body", "Mul", 30, 10)))
    assert text("show", path, "--style", "tensorflow").splitlines()[2].endswith("\tonce")
    assert report("show", path)["operators"][0]["name"] == "body"


def test_the_style_uses_every_run_of_every_graph(saved):
    paths = [saved(step((name, "Add", 1, 10)), name) for name in ("one", "other")]
    done = call("show", *paths, "--style", "tensorflow", "--warmup", 1)
    assert "count=2 curr=10(all same)" in done.stdout
    assert "2 different sets" in done.stderr
    assert "--warmup was ignored" in done.stderr


def test_the_style_keeps_names_as_text(saved):
    path = saved(step((r"a\033[2J\n", r"\033]0;", 1, 1)))
    output = text("show", path, "--style", "tensorflow-full")
    assert "\x1b" not in output
    assert "[2J\\n\n" in output


@pytest.mark.parametrize("flags", [["--json"], ["--by", "type"], ["--top", 3]])
def test_the_style_excludes_other_shapes(flags):
    assert "excludes" in error("show", GPU, "--style", "tensorflow", *flags)


@pytest.mark.parametrize("content", [TIMELINE, FULL], ids=["timeline", "summary"])
def test_the_style_needs_step_stats(content, saved):
    assert "RunMetadata" in error("show", saved(content), "--style", "tensorflow")


TIMELINE_FORMS = {
    "as written": TIMELINE,
    "sorted": json.dumps(json.loads(TIMELINE), sort_keys=True, separators=(",", ":")),
    "reversed": json.dumps(json.loads(TIMELINE)["traceEvents"][::-1]),
    "markdown": f"```json\n{TIMELINE}\n```\n",
}


@pytest.mark.parametrize("form", TIMELINE_FORMS)
def test_a_timeline(form, saved):
    result = report("show", saved(TIMELINE_FORMS[form]))
    assert (self_time(result), result["latency_ns"]["mean"]) == (442_000, 461_000)
    assert (self_time(result, "_MklNativeMaxPool"), codes(result)) == (146_000, set())


def test_a_gpu_timeline(saved):
    views = {
        "/job:localhost/replica:0/task:0/gpu:0": [("fc", "MatMul", 10, 5)],
        "/gpu:0/stream:12": [("fc", "MatMul", 20, 30), ("fc", "MatMul", 50, 10)],
        "/gpu:0/stream:all": [("fc", "MatMul", 20, 30), ("fc", "MatMul", 50, 10)],
        "/gpu:0/memcpy": [("edge", "MEMCPYHtoD", 2, 4)],
        "/gpu:0/stream:13": [("edge", "MEMCPYHtoD", 2, 4)],
    }
    events = [{"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "Allocators"}}]
    for pid, (device, calls) in enumerate(views.items(), 1):
        events.append(events[0] | {"pid": pid, "args": {"name": f"{device} Compute"}})
        events += [
            {"ph": "X", "name": kind, "pid": pid, "ts": ts, "dur": dur, "args": {"name": name}}
            for name, kind, ts, dur in calls
        ]
    result = report("show", saved(json.dumps({"traceEvents": events})))
    assert figures(result) == {"fc": 5000, "edge": 0}
    assert figures(result, "device_ns") == {"fc": 40_000, "edge": 4000}
    assert result["latency_ns"]["mean"] == 58_000


def test_a_timeline_cut_short(saved):
    assert codes(report("show", saved(TIMELINE[:-2000]))) == {"truncated"}


SUMMARY_FORMS = {
    "table": FULL,
    "csv": CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": FULL.replace("\n", "\r"),
    "added column": CSV.replace("\n", ",checked\n"),
    "spaces": FULL.expandtabs(),
    "logcat": prefixed("01-02 03:04:05.678  123  456 I native  : stat_summarizer.cc:85 ", FULL),
    "colours": prefixed("\x1b[32m", FULL.replace("\n", "\x1b[0m\n")),
    "noise": "[INFO] 50% loaded\n" * 9000 + FULL + "done\n",
    "start column": "".join(
        line.replace("[first]", "[start]\t[first]").replace("\t    0.", "\t   -1.000\t    0.", 1)
        for line in FULL.splitlines(keepends=True)
    ),
}


@pytest.mark.parametrize("form", SUMMARY_FORMS)
def test_a_summary_in_a_log(form, saved):
    result = report("show", saved(SUMMARY_FORMS[form]))
    assert (result["source"]["format"], result["runs"]["used"]) == ("tensorflow", 5)
    assert (len(result["operators"]), codes(result)) == (17, set())
    assert figures(result)["conv1/Relu"] == pytest.approx(186_400, abs=3)
    assert figures(result, "type")["gap"] == "Mean"
    assert self_time(result) == pytest.approx(536_200, abs=20)
    assert result["latency_ns"]["mean"] is None


def test_a_summary_of_the_top_rows_says_so(saved):
    (warning,) = report("show", saved(TOP))["warnings"]
    assert warning["code"] == "top_rows_only"
    assert "10 of 17 nodes, with 98.9%" in warning["message"]


def test_a_summary_cut_in_a_name(saved):
    result = report("show", saved(FULL[: FULL.rindex("conv1/Relu") + 5]))
    assert (len(result["operators"]), codes(result)) == (17, {"no_timings"})
    assert (figures(result)["conv1/Relu"], result["runs"]["used"]) == (186_000, None)


def test_the_last_summary_is_shown_and_its_kernels_are_device_time(saved):
    result = report("show", saved(TOP + GPU_FULL))
    assert (figures(result)["conv"], figures(result, "device_ns")["conv"]) == (10_000, 100_000)
    assert codes(result) == {"several_summaries"}


def test_a_summarys_times_are_per_run(saved):
    loop = [("body", "Mul", 20, 10), ("body", "Mul", 30, 10)]
    steps = saved(step(*loop, ("rare", "Add", 50, 40)) + step(*loop))
    result = report("show", saved(text("show", steps, "--style", "tensorflow")))
    assert figures(result) == {"body": 20_000, "rare": 20_000}
    assert figures(result, "calls") == {"body": 2, "rare": 0.5}


def test_a_summarys_calls_were_rounded_down(saved):
    loop = [("body", "Mul", 20, 10), ("body", "Mul", 30, 10)]
    steps = saved(step(*loop) + step(loop[0]))
    result = report("show", saved(text("show", steps, "--style", "tensorflow")))
    assert (figures(result), figures(result, "calls")) == ({"body": 15_000}, {"body": 1.5})


GRAPH = b"\x0a\x10\x0a\x01x\x12\x0bPlaceholder"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GRAPH, "GraphDef, a model and not a profile; use `opmeter run`"),
        ('node {\n  name: "x"\n  op: "Placeholder"\n}\n', "GraphDef, a model"),
        (b"\x08\x01\x12\x14\x12\x12" + GRAPH, "SavedModel, a model"),
        (STEPS[0].read_bytes()[:-9], "cut short"),
        (STEP_TEXT[:-9], "cut short"),
        (STEP_TEXT.replace("\n", "\n[INFO] 50% done\n", 1), "line 2 is not"),
        (step(), "FULL_TRACE"),
        ("step_stats {" + "a {" * 50_000 + "}" * 50_001, "text format"),
        (CSV.replace(",", ";").replace(".", ","), "decimal points"),
        (TOP.replace(" 29.989%", " 89.989%"), "add up to 159%"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_says_why(content, cause, saved):
    assert cause in error("show", saved(content))
