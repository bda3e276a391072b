"""`opmeter show` on benchmark_app's reports."""

import csv
import io
import json
import statistics

import pytest
from command import FIXTURES, codes, error, report, self_time

pytestmark = pytest.mark.sanitized
FILES = FIXTURES / "openvino"
COUNTERS = FILES / "average_csv" / "benchmark_average_counters_report.csv"
SUMMARY = FILES / "average_csv" / "benchmark_report.csv"
TEXT = COUNTERS.read_text()


def shown(content, *more):
    return report("show", "-", *more, input=content)


def rows(result, *keys):
    return [tuple(op[key] for key in keys) for op in result["operators"]]


def latency(result):
    return [result["latency_ns"][key] for key in ("first", "mean", "median", "p90", "p99")]


def own_totals(path):
    if path.suffix == ".json":
        report_ = json.loads(path.read_text())
        tables = report_.get("detailed_performance") or [report_["avg_performance"]]
        return [float(table["total_real_time"]) for table in tables]
    cells = csv.reader(path.read_text().splitlines(), delimiter=";")
    return [float(row[4]) for row in cells if row[:1] == ["Total"]]


def resaved(content, separator, decimal=".", **options):
    """As a spreadsheet saves it: every row as wide as the widest."""
    table = list(csv.reader(content.splitlines(), delimiter=";"))
    width = max(map(len, table))
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **options).writerows(
        [cell.replace(".", decimal) if cell[:1].isdigit() else cell for cell in row]
        + [""] * (width - len(row))
        for row in table
    )
    return out.getvalue()


@pytest.mark.parametrize("folder", ["average_csv", "detailed_csv", "detailed_json", "cpp_json"])
def test_operators_add_up_to_the_tools_own_total(folder):
    (path,) = (FILES / folder).glob("*counters*")
    result = report("show", path)
    assert self_time(result) == round(statistics.mean(own_totals(path)) * 1e6)
    assert result["runs"]["used"] is None
    assert codes(result) == set()


def test_layers_that_ran_with_their_summary():
    result = report("show", FILES / "average_csv")
    assert result["source"]["format"] == "openvino"
    assert rows(result, "name", "type", "self_ns", "precision", "inserted") == [
        ("conv1", "Convolution", 112_000, "fp32", False),
        ("conv2", "Convolution", 99_000, "fp32", False),
        ("dense", "FullyConnected", 78_000, "fp32", False),
        ("conv2_acdb_abcd_flatten", "Reorder", 55_000, "fp32", True),
        ("pool", "MaxPool", 18_000, "fp32", False),
        ("Convert_21", "Subgraph", 17_000, "int8", False),
        ("Convert_21_abcd_acdb_conv1", "Reorder", 17_000, "fp32", True),
        ("y", "Softmax", 5_000, "fp32", False),
    ]
    assert set(rows(result, "backend", "calls", "device_ns")) == {("CPU", 1, None)}
    assert result["runs"]["used"] == 6
    assert latency(result) == [1_100_000, 870_000, 350_000, None, None]
    assert result["unattributed_ns"] == 870_000 - 401_000
    assert codes(result) == set()


def test_another_percentile_is_not_the_median():
    python, cpp = (report("show", FILES / name) for name in ("detailed_json", "cpp_json"))
    assert latency(python) == [1_030_000, 860_000, None, 1_420_000, None]
    assert latency(cpp) == [9_500_000, 2_000_000, None, None, 2_500_000]
    assert cpp["runs"]["used"] == 500
    assert rows(cpp, "backend", "precision") == [(None, "fp32"), (None, None)]


def test_requests_that_ran_are_averaged():
    result = report("show", FILES / "cpp_csv")
    assert rows(result, "name", "self_ns", "calls", "backend", "precision") == [
        ("conv", 1_500_000, 1, "GPU", "fp16"),
        ("pool", 300_000, 1, "GPU", None),
    ]
    assert latency(result) == [9_500_000, 2_000_000, 2_600_000, None, None]
    assert codes(result) == set()


def test_the_sorted_report():
    result = report("show", FILES / "sorted_csv")
    assert (self_time(result), codes(result)) == (627_000, set())


def test_a_summary_from_another_folder():
    other = FILES / "detailed_csv" / "benchmark_report.csv"
    assert codes(report("show", COUNTERS, other)) == {"summary_apart"}
    for summaries in ((SUMMARY, other), (other, SUMMARY)):
        result = report("show", COUNTERS, *summaries)
        assert result["latency_ns"]["mean"] == 870_000
        assert "summary_apart" not in codes(result)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: resaved(text, ","),
        lambda text: resaved(text, ",", ","),
        lambda text: resaved(text, ";", ","),
        lambda text: resaved(text, "\t", quoting=csv.QUOTE_ALL),
        lambda text: f"Our results\n```\n{text}```\n",
        lambda text: text.replace("Status.", ""),
        lambda text: text.replace("layerName", "Layer Name").replace("execS", "exec_s"),
    ],
    ids=[
        "commas",
        "quoted_decimals",
        "decimal_commas",
        "tabs",
        "markdown",
        "old_statuses",
        "titles",
    ],
)
def test_files_as_people_keep_them(change, tmp_path):
    for path in (COUNTERS, SUMMARY):
        (tmp_path / path.name).write_text(change(path.read_text()))
    result, clean = report("show", tmp_path), report("show", COUNTERS.parent)
    for key in ("operators", "runs", "latency_ns", "warnings"):
        assert result[key] == clean[key]


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        ("a;b", "a;b"),
        ('"a;""b"""', 'a;"b"'),
        ("Total", "Total"),
        ("conv2", "conv2"),
        ('"a\nb;""\n"" c"', 'a\nb;"\n" c'),
        ('"a', '"a'),
    ],
)
def test_awkward_names(cell, name):
    result = shown(TEXT.replace("\nconv1;", f"\n{cell};"))
    assert rows(result, "name", "self_ns")[0] == (name, 112_000)
    assert (self_time(result), codes(result)) == (401_000, set())


@pytest.mark.parametrize("time", ["-1", "1e300", "nan", "#####"])
def test_a_bad_row_is_counted(time):
    result = shown(TEXT.replace("0.112;", f"{time};"))
    assert (self_time(result), codes(result)) == (289_000, {"bad_records", "total_differs"})


def test_a_time_that_is_cut_short_is_not_used():
    result = shown(TEXT[: TEXT.index("0.112") + 3])
    assert (self_time(result), codes(result)) == (34_000, {"bad_records", "truncated"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (next((FILES / "average_json").iterdir()).read_text(), "only the first layer"),
        (next((FILES / "cpp_json").glob("*counters*")).read_text()[:200], "cut short"),
        (SUMMARY.read_text(), "no operator times"),
        (TEXT.replace("0.112", "0,112"), "decimal points and commas"),
        (TEXT.replace(";", ",").replace("0.", "0,"), "semicolons"),
        (TEXT.replace("realTime", "time"), 'no column "realTime (ms)"'),
        (TEXT.replace("layerName", "node"), 'no column "layerName"'),
        (SUMMARY.read_text()[:30], "summary with no results"),
        (TEXT.splitlines()[0], "no layer ran"),
        ("[Step 1/11] Parsing and validating input arguments\n", "-report_type"),
    ],
    ids=lambda value: value[:20],
)
def test_files_that_are_refused(content, cause):
    assert cause in error("show", "-", input=content)
