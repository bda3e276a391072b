"""`opmeter compare` on saved profiles, whose times are known."""

import json
import re
import shutil

import pytest
from command import FIXTURES, call, codes, error, report, text

ORT = FIXTURES / "onnxruntime"
FLOAT, INT8 = (ORT / f"quant_magika_{kind}_1.26.json.gz" for kind in ("fp32", "int8"))


def session(path, layers, process=1, runs=3):
    """A profile whose every run has these (name, type, microseconds)."""
    common = {"pid": process, "tid": 1, "ph": "X"}
    events, now = [{"cat": "Session", "name": "session_initialization", "ts": 0, "dur": 1}], 2
    for _ in range(runs):
        start = now
        for index, (name, kind, time) in enumerate(layers):
            args = {"op_name": kind, "provider": "CPUExecutionProvider", "node_index": str(index)}
            events.append(
                {"cat": "Node", "name": f"{name}_kernel_time", "ts": now, "dur": time, "args": args}
            )
            now += time
        events.append({"cat": "Session", "name": "model_run", "ts": start, "dur": now - start})
        now += 1
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps([event | common for event in events]))
    return path


def folder(path, conv_times, processes=None):
    for i, time in enumerate(conv_times):
        layers = [("conv", "Conv", time), ("relu", "Relu", 100 + i % 2)]
        session(path / f"{i}.json", layers, processes[i] if processes else i)
    return path


def engine(path, layers):
    rows = [{"name": name, "timeMs": time, "averageMs": time} for name, time in layers]
    path.write_text(json.dumps([{"count": 1}, *rows]))
    return path


def assert_rows_add_up(result):
    for key in ("a_ns", "b_ns", "delta_ns"):
        rows = sum(group[key] for group in result["groups"])
        assert rows + result["unattributed"][key] == result["whole"][key]


def pairs(result):
    return sorted((group["a"], group["b"]) for group in result["groups"])


@pytest.mark.sanitized
def test_two_lone_files_are_only_described():
    result = report("compare", FLOAT, INT8)
    assert (result["verdict"], result["ratio"]["low"], result["ratio"]["high"]) == (
        "descriptive",
        None,
        None,
    )
    shown = [report("show", path) for path in (FLOAT, INT8)]
    assert result["ratio"]["estimate"] == pytest.approx(
        shown[1]["latency_ns"]["median"] / shown[0]["latency_ns"]["median"]
    )
    assert_rows_add_up(result)
    for side, one in zip("ab", shown, strict=True):
        names = [name for group in result["groups"] for name in group[side]]
        assert sorted(names) == sorted(op["name"] for op in one["operators"])
    first = result["groups"][0]
    assert (
        "Conv" in first["a_types"],
        "ConvInteger" in first["b_types"],
        first["significant"],
    ) == (True, True, None)
    assert any(name.endswith("Conv2D_quant_output_scale_mul") for name in first["b"])
    assert result["quantisation"] is None
    assert "may be noise" in text("compare", FLOAT, INT8)


@pytest.mark.parametrize(
    ("times", "verdict", "status"),
    [
        ([1100, 1110, 1090, 1105, 1095], "slower", 1),
        ([1020, 1022, 1018, 1021, 1019], "slower", 0),
        ([1000, 1002, 998, 1001, 999], "same", 0),
        ([900, 905, 895, 900, 901], "faster", 0),
        ([800, 1300, 900, 1200, 1000], "inconclusive", 3),
        ([2000, 2000, 2000, 2000], "descriptive", 3),
    ],
)
def test_the_gate(times, verdict, status, tmp_path):
    a, b = folder(tmp_path / "a", [1000, 1002, 998, 1001, 999]), folder(tmp_path / "b", times)
    done = call("compare", a, b, "--fail-if-slower", "3%", "--json")
    assert (json.loads(done.stdout)["verdict"], done.returncode) == (verdict, status)
    assert call("compare", a, b).returncode == 0


def test_only_the_operator_that_changed_is_significant(tmp_path):
    a = folder(tmp_path / "a", [1000, 1010, 990, 1005, 995])
    b = folder(tmp_path / "b", [1100, 1110, 1090, 1105, 1095, 1100])
    rows = [
        (g["label"], g["delta_ns"], g["significant"]) for g in report("compare", a, b)["groups"]
    ]
    assert rows == [("conv", 100_000, True), ("relu", 100, False)]


def test_files_from_one_process_count_once(tmp_path):
    a = folder(tmp_path / "a", [1000, 1002, 998, 1001, 999], processes=[7, 7, 8, 9, 10])
    result = report("compare", a, folder(tmp_path / "b", [2000] * 5))
    assert (result["verdict"], result["a"]["processes"], "same_process" in codes(result)) == (
        "descriptive",
        4,
        True,
    )
    for side in "cd":
        (tmp_path / side).mkdir()
        for i in range(5):
            engine(tmp_path / side / f"{i}.json", [("Conv_0", 1.0)])
    assert report("compare", tmp_path / "c", tmp_path / "d")["verdict"] == "descriptive"


def test_a_tail_needs_runs(tmp_path):
    a, b = folder(tmp_path / "a", [1000] * 5), folder(tmp_path / "b", [2000] * 5)
    result = report("compare", a, b, "--metric", "p99")
    assert (result["verdict"], "too_few_runs" in codes(result)) == ("inconclusive", True)


@pytest.mark.sanitized
def test_engines_that_share_no_name_pair_in_order(tmp_path):
    """Constructed in the form of trtexec's files. Conv_9 is in both by chance."""
    reformat = "Reformatting CopyNode for {} Tensor 0 to {}".format
    half = [
        (reformat("Input", "Conv_0 + Relu_1"), 0.08),
        ("Conv_0 + Relu_1", 0.11),
        ("MaxPool_2", 0.06),
        ("Conv_3 + Add_4 + Relu_5", 0.05),
        ("Conv_9", 0.04),
        ("GlobalAveragePool_10", 0.01),
        ("Gemm_12", 0.01),
    ]
    int8 = [
        ("QuantizeLinear_2", 0.06),
        ("Conv_9", 0.2),
        ("MaxPool_12", 0.09),
        (reformat("Output", "MaxPool_12"), 0.03),
        ("QuantizeLinear_15", 0.02),
        ("a.weight + QuantizeLinear_20 + Conv_22 + Add_23", 0.03),
        ("b.weight + QuantizeLinear_30 + Conv_32", 0.02),
        ("GlobalAveragePool_40", 0.01),
        ("fc.weight + QuantizeLinear_45 + Gemm_47 + fc.bias + (Unnamed Layer* 3) [Shuffle]", 0.02),
    ]
    result = report("compare", engine(tmp_path / "a.json", half), engine(tmp_path / "b.json", int8))
    a, b = ([name for name, _ in side] for side in (half, int8))
    expected = [
        (a[:2], b[:2]),
        (a[2:3], b[2:4]),
        (a[3:4], b[4:6]),
        (a[4:5], b[6:7]),
        (a[5:6], b[7:8]),
        (a[6:], b[8:]),
    ]
    assert pairs(result) == sorted(expected)
    assert (result["matched_share"], result["whole"]["delta_ns"]) == (1, 120_000)
    assert_rows_add_up(result)


def test_unrelated_models_match_by_family_and_no_further(tmp_path):
    a = [(f"a{i}", "Conv", 100) for i in range(9)] + [("pool", "MaxPool", 50)]
    b = [(f"b{i}", "Conv", 30) for i in range(3)]
    result = report("compare", session(tmp_path / "a.json", a), session(tmp_path / "b.json", b))
    assert [(g["label"], g["matched_by"]) for g in result["groups"]] == [
        ("convolution", "family"),
        ("pool", None),
    ]
    assert result["matched_share"] == 0


def test_names_stay_text(tmp_path):
    name = "a|b`` <img src=x> @someone [c](d) \x1b[31m\n# e"
    a, b = (session(tmp_path / f"{time}.json", [(name, "Sin|*", time)]) for time in (10, 20))
    comment = text("compare", a, b, "--markdown")
    (row,) = (line for line in comment.splitlines() if "img" in line)
    assert row.count("|") == 6
    assert not re.search(r"[<@\[*#]", re.sub(r"(`+) .*? \1(?!`)", "", row))
    assert "\x1b" not in comment + text("compare", a, b)


def test_what_cannot_be_compared_says_why(model, tmp_path):
    assert "only " + str(model) + " is a model" in error("compare", FLOAT, model)
    assert "give two profiles" in error("compare", FLOAT)
    assert "no such file" in error("compare", model, tmp_path / "absent.json")
    assert "--b-threads is for models" in error("compare", FLOAT, INT8, "--b-threads", 1)
    assert "such as 3%" in error("compare", FLOAT, INT8, "--fail-if-slower", "0.03")
    (tmp_path / "mixed").mkdir()
    for path in (FLOAT, ORT / "plain_cls_1.24.json.gz"):
        shutil.copy(path, tmp_path / "mixed")
    assert "the profiles on one side must match" in error("compare", tmp_path / "mixed", INT8)
    averages = engine(tmp_path / "e.json", [("Conv_0", 1.0)])
    assert "do not give that percentile" in error("compare", averages, averages, "--metric", "p90")
