"""`opmeter show` on what TFLite's and LiteRT's benchmark_model writes."""

import csv
import io
import re

import pytest
from command import FIXTURES, call, codes, error, report, self_time

pytestmark = pytest.mark.sanitized
PROFILES = FIXTURES / "tflite"
EXPECTED = list(csv.reader((PROFILES / "expected.tsv").read_text().splitlines()[1:], "excel-tab"))
LOG = (PROFILES / "bench_conv_f32_xnnpack.stdout.txt").read_text()
LOOP_LOG = (PROFILES / "bench_while_f32.stdout.txt").read_text()
LOOP_CSV = (PROFILES / "bench_while_f32.csv").read_text()
TEXT_PROTO = (PROFILES / "bench_conv_f32_xnnpack.pbtxt").read_text()
RUNS = "Operator-wise Profiling Info for Regular Benchmark Runs:\n"
UNPROFILED = LOG[: LOG.index("INFO: Profiling Info")].replace(
    "INFO: Enable op profiling: [1]\n", ""
)


def saved(tmp_path, content):
    path = tmp_path / "profile"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def shown(tmp_path, content):
    return report("show", saved(tmp_path, content))


def figures(result):
    return [result[key] for key in ("runs", "latency_ns", "operators", "warnings")]


def by_type(result, *keys):
    return {op["type"]: tuple(op[key] for key in keys) for op in result["operators"]}


def table(*rows, heading="", runs=10):
    """A graph's table in the old layout, from each row's type, name, µs a call and calls a run."""
    total = sum(time * calls for _, _, time, calls in rows)
    lines = [
        heading,
        "====== Run Order ======",
        "\t[node type]\t[start]\t[first]\t[avg ms]\t[%]\t[cdf%]\t[mem KB]\t[times called]\t[Name]",
    ]
    for kind, name, time, calls in rows:
        share = f"{100 * time * calls / total:.3f}%"
        times = f"7.000\t9.000\t{time / 1000:.3f}"
        lines.append(f"\t{kind}\t{times}\t{share}\t{share}\t0.000\t{int(calls)}\t{name}")
    lines.append(f"Timings (microseconds): count={runs} first=1 curr=1 avg={total:g} std=1\n")
    return "\n".join(lines)


@pytest.mark.parametrize(("file", "figure", "value"), EXPECTED)
def test_figures_that_were_worked_out_independently(file, figure, value):
    result = report("show", PROFILES / file, "--warmup", 0)
    times = [op["self_ns"] for op in result["operators"]]
    found = {"largest": max(times), "sum": sum(times), "opens": 1}[figure]
    assert found == pytest.approx(int(value), rel=0.005)
    assert (result["source"]["format"], result["runs"]["used"]) == ("tflite", 20)
    assert codes(result) == ({"short_operators"} if "while" in file else set())


def test_latency_comes_from_the_logs_own_lines(tmp_path):
    result = shown(tmp_path, LOG)
    latency = [result["latency_ns"][key] for key in ("first", "mean", "median", "p90", "p99")]
    assert latency == [123_000, 98_300, 96_000, None, None]
    assert result["unattributed_ns"] == 6300
    assert result["source"]["model"] == "conv_f32.tflite"


@pytest.mark.parametrize("form", ["csv", "pb", "pbtxt"])
def test_files_have_the_logs_operators_and_no_latency(tmp_path, form):
    def operators(result):
        return sorted((op["name"], op["type"], op["backend"]) for op in result["operators"])

    result = report("show", PROFILES / f"bench_conv_f32_xnnpack.{form}")
    assert operators(result) == operators(shown(tmp_path, LOG))
    assert by_type(result, "backend")["Softmax (NC, F32)"] == ("XNNPACK",)
    assert (result["latency_ns"]["mean"], result["unattributed_ns"]) == (None, None)


@pytest.mark.parametrize(
    ("form", "loop", "body", "less"),
    [
        ("stdout.txt", 48_000, 13_650, 1250),
        ("csv", 48_700, 12_800, 1100),
        ("pb", 49_400, 13_350, 1150),
    ],
)
def test_a_loop_and_its_subgraphs_count_once(form, loop, body, less):
    result = report("show", PROFILES / f"bench_while_f32.{form}")
    found = by_type(result, "backend", "calls", "self_ns", "total_ns")
    assert self_time(result) == pytest.approx(loop, abs=4)
    assert found["WHILE"] == ("CPU", 1, pytest.approx(loop - body, abs=2), loop)
    assert found["LESS"] == ("CPU", 5, less, less)
    assert found["Unary Elementwise (NC)"][:2] == ("XNNPACK", 4)


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


LOGCAT = "03-04 10:11:12.131  4242  4242 I tflite  : "
NOISE = "03-04 10:11:12.131   900   901 D power: load 3% 4% of 8\n"
LOG_FORMS = {
    "crlf": LOOP_LOG.replace("\n", "\r\n"),
    "powershell": LOOP_LOG.encode("utf-16"),
    "logcat": NOISE * 2000 + prefixed(NOISE + LOGCAT, LOOP_LOG),
    "logcat_spaces": prefixed(LOGCAT, LOOP_LOG).expandtabs(),
    "glog": prefixed("I0304 10:11:12.131415 4242 benchmark_model.cc:85] ", LOOP_LOG),
    "markdown": "It is slow:\n\n```\n" + prefixed("> ", re.sub(r"[ \t]+", " ", LOOP_LOG)) + "```\n",
    "colours": prefixed("\x1b[32m", LOOP_LOG.replace("\n", "\x1b[0m\n")),
    "exponents": LOOP_LOG.replace("avg=51.25", "avg=5.125e+01"),
}


@pytest.mark.parametrize("form", LOG_FORMS)
def test_logs_as_people_keep_them(tmp_path, form):
    assert figures(shown(tmp_path, LOG_FORMS[form])) == figures(shown(tmp_path, LOOP_LOG))


def as_spreadsheet(separator, point, quoting):
    def cell(text):
        if re.fullmatch(r" [\d.]+%", text):
            return f"{float(text[:-1]):.2f}%".replace(".", point)
        if re.fullmatch(r" [\d.]+", text):
            return text.strip().replace(".", point)
        return "#NAME?" if text.startswith("=") else text

    out = io.StringIO()
    for line in LOOP_CSV.splitlines():
        cells = [cell(text) for text in line.split(",")]
        csv.writer(out, delimiter=separator, quoting=quoting).writerow((cells + [""] * 9)[:9])
    return out.getvalue()


@pytest.mark.parametrize(
    "style",
    [(",", ".", csv.QUOTE_ALL), (";", ",", csv.QUOTE_MINIMAL), ("\t", ".", csv.QUOTE_MINIMAL)],
)
def test_csv_that_a_spreadsheet_saved_again(tmp_path, style):
    assert figures(shown(tmp_path, as_spreadsheet(*style))) == figures(shown(tmp_path, LOOP_CSV))


def test_a_column_of_notes_is_no_part_of_the_name(tmp_path):
    noted = LOOP_CSV.replace(", name\n", ", name,notes\n").replace("]:0\n", "]:0,slow\n")
    assert figures(shown(tmp_path, noted)) == figures(shown(tmp_path, LOOP_CSV))


def test_moved_columns_are_refused(tmp_path):
    moved = LOOP_CSV.replace("first, avg_ms", "avg_ms, first")
    assert "does not have the columns" in error("show", saved(tmp_path, moved))


@pytest.mark.parametrize(
    "proto",
    [
        "INFO: " + TEXT_PROTO,
        prefixed("INFO: ", TEXT_PROTO),
        prefixed(LOGCAT, TEXT_PROTO).replace(".131", ".132", 150).replace("\n", "\r\n"),
        prefixed("> ", TEXT_PROTO),
    ],
    ids=["first_line", "every_line", "logcat", "quoted"],
)
def test_a_text_proto_in_the_log(tmp_path, proto):
    result = shown(tmp_path, UNPROFILED + proto)
    assert (
        result["operators"] == report("show", PROFILES / "bench_conv_f32_xnnpack.pb")["operators"]
    )
    assert result["latency_ns"]["mean"] == 98_300


def test_an_old_log_with_no_banner(tmp_path):
    result = shown(
        tmp_path,
        "count=3 first=900 curr=700 min=700 max=900 avg=800 std=9\n"
        "count=10 first=510 curr=500 min=490 max=530 avg=505 std=9\n"
        + table(("CONV_2D", "[a, b]", 400, 1), ("ADD", "[c]", 100, 1))
        + "Average inference timings in us: Warmup: 800, Init: 5, no stats: 505\n",
    )
    assert by_type(result, "name", "self_ns") == {
        "CONV_2D": ("[a, b]", 400_000),
        "ADD": ("[c]", 100_000),
    }
    assert [result["latency_ns"][key] for key in ("first", "mean", "median")] == [
        900_000,
        505_000,
        None,
    ]


@pytest.mark.parametrize(("runs", "expected"), [(10, set()), (13, {"includes_warmup"})])
def test_operator_times_over_more_runs_than_the_latency(tmp_path, runs, expected):
    result = shown(
        tmp_path,
        "count=3 first=900 curr=700 min=700 max=900 avg=800 std=9\n"
        "count=10 first=510 curr=500 min=490 max=530 avg=505 std=9\n"
        + table(("CONV_2D", "[a]:0", 400, 1), runs=runs),
    )
    assert (codes(result), result["runs"]["used"]) == (expected, runs)
    assert (self_time(result), result["latency_ns"]["mean"]) == (400_000, 505_000)


def test_calls_that_were_rounded_down(tmp_path):
    result = shown(tmp_path, table(("ADD", "[a]:0", 100, 1.5), ("MUL", "[b]:1", 100, 0.5)))
    assert by_type(result, "calls", "self_ns") == {"ADD": (1.5, 150_000), "MUL": (0.5, 50_000)}


def test_branches_that_ran_in_some_of_the_runs(tmp_path):
    result = shown(
        tmp_path,
        table(("IF", "[a]:0", 100, 1))
        + table(("ADD", "[b]:0", 200, 1), heading="Subgraph (index: 1) profile:", runs=2)
        + table(("MUL", "[c]:0", 50, 1), heading="Subgraph (index: 2) profile:", runs=8),
    )
    found = by_type(result, "calls", "self_ns")
    assert found == {"IF": (1, 20_000), "ADD": (0.2, 40_000), "MUL": (0.8, 40_000)}


def test_nested_control_flow_is_right_in_sum(tmp_path):
    result = shown(
        tmp_path,
        table(("WHILE", "[a]:0", 100, 1))
        + table(("IF", "[b]:0", 20, 4), heading="Subgraph (index: 1) profile:")
        + table(("MUL", "[c]:0", 15, 4), heading="Subgraph (index: 2) profile:"),
    )
    assert (self_time(result), self_time(result, "MUL")) == (100_000, 60_000)
    assert codes(result) == {"nesting_unsure"}


@pytest.mark.parametrize("heading", ["Subgraph (index: 1) profile:", "Delegate internal: "])
def test_operators_with_no_known_container_are_left_out(tmp_path, heading):
    inner = table(("MUL", "[c]:0", 15, 4), heading=heading)
    result = shown(tmp_path, table(("MyLoop", "[a]:0", 100, 1)) + inner)
    assert (self_time(result), codes(result)) == (100_000, {"operators_left_out"})


def test_a_signature_that_starts_in_a_subgraph(tmp_path):
    result = shown(
        tmp_path,
        RUNS
        + table(heading="Primary graph profile:", runs=0)
        + table(("MUL", "[c]:0", 15, 4), heading="Subgraph (index: 1) profile:")
        + table(("WHILE", "[a]:0", 100, 1), heading="Subgraph (index: 2) profile:"),
    )
    assert by_type(result, "self_ns") == {"MUL": (60_000,), "WHILE": (40_000,)}


def test_a_delegates_internal_operators_count_once(tmp_path):
    result = shown(
        tmp_path,
        table(("TfLiteFlexDelegate", "[a]:7", 100, 1), ("ADD", "[b]:1", 5, 1))
        + table(("DelegateOpInvoke", "Delegate/Erf:0", 70, 1), heading="Delegate internal: "),
    )
    assert by_type(result, "backend", "self_ns", "total_ns") == {
        "TfLiteFlexDelegate": ("Flex", 30_000, 100_000),
        "Erf": ("Flex", 70_000, 70_000),
        "ADD": ("CPU", 5000, 5000),
    }


def test_an_opaque_delegate_beside_one_that_times_its_operators(tmp_path):
    copy = "Copy (NC, X32)"
    rows = ("TfLiteGpuDelegateV2", "[a]:7", 100, 1), (copy, f"Delegate/{copy}:0", 70, 1)
    assert by_type(shown(tmp_path, table(*rows)), "backend", "self_ns") == {
        "TfLiteGpuDelegateV2": ("GPU", 100_000),
        copy: ("XNNPACK", 70_000),
    }


def test_the_log_names_the_delegate_that_timed_an_operator(tmp_path):
    rows = table(("convolution_2d 0", "Delegate/convolution_2d 0:0", 70, 1))
    result = shown(tmp_path, "INFO: Created TensorFlow Lite delegate for GPU.\n" + rows)
    assert by_type(result, "backend", "self_ns") == {"convolution_2d 0": ("GPU", 70_000)}


def test_several_benchmarks_are_several_profiles(tmp_path):
    results = shown(tmp_path, LOG + UNPROFILED + LOOP_LOG + LOOP_CSV)
    assert [result["latency_ns"]["mean"] for result in results] == [98_300, 51_250, None]
    assert [codes(result) for result in results] == [
        {"benchmarks_skipped"},
        *[{"short_operators"}] * 2,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (UNPROFILED, "--enable_op_profiling=true"),
        (LOG[: LOG.index("INFO: Profiling Info")], "--op_profiling_output_file"),
        (LOG[: LOG.index("INFO: Operator-wise")], "no operator of the regular runs"),
        ((PROFILES / "bench_while_f32.pb").read_bytes()[:-9], "cut short"),
        (TEXT_PROTO[:-9], "cut short"),
        (prefixed(LOGCAT, TEXT_PROTO).replace("\n", "\n" + NOISE), "is not part of its text proto"),
    ],
    ids=["unprofiled", "elsewhere", "initialisation", "proto", "text_proto", "interleaved"],
)
def test_output_with_no_operator_times_says_why(tmp_path, content, message):
    assert message in error("show", saved(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "count", "code"),
    [
        (LOG.replace("    0.030", "   1e+300", 1), 6, "rows_missing"),
        (LOG.replace("    0.030", "    0.003", 1), 7, "times_disagree"),
        (LOG[: LOG.index("Mean (ND) Mean")], 4, "truncated"),
    ],
    ids=["range", "edited", "cut"],
)
def test_damage_is_reported_and_the_rest_read(tmp_path, content, count, code):
    result = shown(tmp_path, content)
    assert (len(result["operators"]), codes(result)) == (count, {code})


def test_a_named_proto_is_known_at_any_size_and_when_cut(tmp_path):
    proto = b"\x0a\x08m.tflite" + (PROFILES / "bench_while_f32.pb").read_bytes()
    unknown_field = b"\x7a\x80\x80\x80\x08" + bytes(16 << 20)
    assert self_time(shown(tmp_path, proto + unknown_field)) == pytest.approx(49_400, abs=4)
    assert "proto that is cut short" in error("show", saved(tmp_path, proto[:-9]))


def test_tensorflows_summary_is_not_taken_for_it():
    done = call("show", PROFILES / "not_tflite.txt", "--json")
    assert '"format": "tflite"' not in done.stdout
    assert "benchmark_model" not in done.stderr
