"""`opmeter show` on files as the runtime writes them, and as people keep them."""

import csv
import gzip
import json
import subprocess

import pytest
from command import FIXTURES, call, codes, error, report, self_time
from models import profile_of, weights

pytestmark = pytest.mark.sanitized
PROFILES = FIXTURES / "onnxruntime"
LOOP = gzip.decompress((PROFILES / "controlflow_loop_if_unnamed_1.26.json.gz").read_bytes())
EXPECTED = list(csv.reader((PROFILES / "expected.tsv").read_text().splitlines()[1:], "excel-tab"))


def shown(tmp_path, content, *flags):
    (tmp_path / "profile").write_bytes(content)
    return report("show", tmp_path / "profile", *flags)


@pytest.mark.parametrize(("file", "figure", "value"), EXPECTED)
def test_figures_that_were_worked_out_independently(file, figure, value):
    result = report("show", PROFILES / file, "--warmup", 0)
    found = {
        "runs": result["runs"]["used"],
        "sum": self_time(result),
        "opens": bool(result["operators"]),
    }.get(figure, self_time(result, figure.removeprefix("type:")))
    assert found == pytest.approx(int(value), rel=0.005)


NAMES = [
    'say "hi"',
    "dir\\path\\x",
    "tab\\tok",
    "卷积/é✓",
    "new\nline",
    'a","x":"b',
    "foo_kernel_time",
]


def test_names_that_an_old_runtime_did_not_escape():
    result = report(
        "show", PROFILES / "names_unescaped_1.26.json", "--model", PROFILES / "names.onnx"
    )
    assert sorted(op["name"] for op in result["operators"]) == sorted(NAMES)
    assert all(op["source_nodes"] == [op["name"]] for op in result["operators"])
    assert codes(result) == {"unescaped_names"}


def test_the_same_names_from_a_runtime_that_escapes_them(tmp_path):
    result = report("show", profile_of(PROFILES / "names.onnx", {"x": weights(64, 64)}, tmp_path))
    assert sorted(op["name"] for op in result["operators"]) == sorted(NAMES)
    assert codes(result) == set()


def test_a_failed_run_is_left_out():
    result = report("show", PROFILES / "failed_midway_1.26.json", "--warmup", 0)
    assert result["runs"] == {"total": 3, "used": 2, "failed": 1}
    assert self_time(result, "Reshape") == 8500
    assert result["latency_ns"]["mean"] == 187_000


def test_queueing_times_are_labelled():
    path = PROFILES / "async_webgpu_magika_1.32.json.gz"
    assert "async_backend" in codes(report("show", path))
    done = call("show", path)
    assert "WebGpu (queueing only)" in done.stdout
    assert "only the time to queue" in done.stderr


def test_operators_and_the_rest_are_the_run(tmp_path):
    result = shown(tmp_path, LOOP)
    assert self_time(result) + result["unattributed_ns"] == result["latency_ns"]["mean"]


def as_doubles(events):
    return [event | {key: float(event[key]) for key in ("ts", "dur", "tid")} for event in events]


EVENTS = json.loads(LOOP)
FORMS = {
    "pretty": json.dumps(EVENTS, indent=2, sort_keys=True).encode(),
    "minified": json.dumps(EVENTS, separators=(",", ":")).encode(),
    "spaced": json.dumps(EVENTS, separators=(",", " : ")).encode(),
    "reversed": json.dumps(EVENTS[::-1]).encode(),
    "doubles": json.dumps(as_doubles(EVENTS)).encode(),
    "wrapped": json.dumps(
        {"a": {"traceEvents": []}, "traceEvents": [{"ph": "M"}, *EVENTS], "z": 1}
    ).encode(),
    "crlf": LOOP.replace(b"\n", b"\r\n"),
    "one line": LOOP.replace(b"\n", b""),
    "markdown": b"The profile:\n```json\n" + LOOP + b"```\n",
    "bom": LOOP.decode().encode("utf-8-sig"),
    "utf-16": LOOP.decode().encode("utf-16"),
    "gzip members": gzip.compress(LOOP[:999]) + gzip.compress(LOOP[999:]),
    "zstd": subprocess.check_output(["zstd", "-c"], input=LOOP),
}


@pytest.mark.parametrize("form", FORMS)
def test_another_form_gives_the_same_result(form, tmp_path):
    assert shown(tmp_path, FORMS[form]) == shown(tmp_path, LOOP)


def test_stdin(tmp_path):
    assert (
        report("show", "-", input=LOOP.decode())["operators"] == shown(tmp_path, LOOP)["operators"]
    )


@pytest.mark.parametrize("pack", [bytes, lambda text: gzip.compress(text + b" " * 9, 0)[:-17]])
def test_a_file_cut_short_keeps_its_whole_runs(pack, tmp_path):
    second_end = [i for i, event in enumerate(EVENTS) if event["name"] == "model_run"][1]
    two_runs = shown(tmp_path, json.dumps(EVENTS[: second_end + 1]).encode())
    result = shown(tmp_path, pack(LOOP[:-1000]))
    assert codes(result) == {"truncated", "unfinished_run"}
    assert (result["runs"], result["operators"]) == (two_runs["runs"], two_runs["operators"])


def test_joined_files_say_what_was_not_read(tmp_path):
    assert codes(shown(tmp_path, LOOP + LOOP)) == {"trailing_data"}


def test_several_files(tmp_path):
    single = [
        PROFILES / f"runlevel_{kind}magika_1.26.json.gz" for kind in ("", "stale_threadstats_")
    ]
    merged = report("show", *single, "--warmup", 0)
    assert (merged["runs"]["used"], codes(merged)) == (2, {"files_joined"})
    assert self_time(merged, "Conv") == (4_214_000 + 1_624_000) / 2
    apart = report("show", single[0], PROFILES / "plain_cls_1.24.json.gz")
    assert [result["runs"]["total"] for result in apart] == [1, 2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "killed"),
        (b"[\n]\n", "no events"),
        (b'{"hello": 1}', "not a profile"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        ((PROFILES / "loop.onnx").read_bytes(), "opmeter run"),
        (b"\n".join(LOOP.split(b"\n")[:3]) + b"]", "no operator events"),
        (LOOP[:300], "cut short"),
        (
            b"".join(
                b"I0101 app: " + line for line in LOOP.replace(b',"', b',\n"').splitlines(True)
            ),
            "added text",
        ),
        (gzip.compress(LOOP)[:-8] + bytes(8), "gzip data is damaged"),
    ],
    ids=range(9),
)
def test_what_is_no_profile_says_so(content, cause, tmp_path):
    (tmp_path / "file").write_bytes(content)
    assert cause in error("show", tmp_path / "file")


def test_a_missing_file(tmp_path):
    assert "absent.json: cannot open it: No such file" in error("show", tmp_path / "absent.json")


def test_a_folder_joins_its_runs_in_order_and_names_what_it_skips(tmp_path):
    (tmp_path / "logs").mkdir()
    for name, kind in (("run10.gz", "stale_threadstats_"), ("run9.gz", "")):
        (tmp_path / "logs" / name).write_bytes(
            (PROFILES / f"runlevel_{kind}magika_1.26.json.gz").read_bytes()
        )
    (tmp_path / ".hidden").write_text("unseen")
    (tmp_path / "notes.txt").write_text("hello")
    result = report("show", tmp_path)
    assert self_time(result, "Conv") == 1_624_000
    assert [warning["code"] for warning in result["warnings"]] == ["files_joined", "file_skipped"]
    assert "notes.txt" in result["warnings"][1]["message"]
    (tmp_path / "empty").mkdir()
    assert "holds no profile" in error("show", tmp_path / "empty")


def test_families():
    result = report("show", PROFILES / "quant_magika_int8_1.26.json.gz")
    families = {op["type"]: op["family"] for op in result["operators"]}
    assert (families["ConvInteger"], families["DynamicQuantizeLinear"]) == (
        "convolution",
        "quantisation",
    )
    assert "other" not in families.values()


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.log").open("wb") as file:
        file.write(b"INFO: STARTING!\n" * 100)
        file.truncate(1 << 40)
    assert "over 2000 MiB" in error("show", tmp_path / "huge.log")
