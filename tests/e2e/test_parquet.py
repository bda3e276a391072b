"""`export --to parquet`, read back with pyarrow. tests/python has opmeter.fleet."""

import os
import re
import shutil

import pyarrow.parquet as pq
import pytest
from command import FIXTURES, ROOT, call, error, report, run, self_time

TABLES = "sessions", "runs", "operators"
RECORDINGS = FIXTURES / "fleet" / "old"
PROFILE = FIXTURES / "onnxruntime" / "plain_cls_1.30.json.gz"


def export(folder, *sources):
    done = call("export", *sources, "--to", "parquet", "-o", folder)
    assert done.returncode == 0, done.stderr
    return [pq.read_table(folder / f"{name}.parquet").to_pylist() for name in TABLES]


@pytest.mark.sanitized
def test_each_recording_is_a_session_with_the_figures_of_show(tmp_path):
    sessions, runs, operators = export(tmp_path / "out", RECORDINGS)
    assert len({one["session"] for one in sessions}) == 6
    for session in sessions:
        shown = report("show", session["file"])
        own_runs, own_operators = (
            [row for row in rows if row["session"] == session["session"]]
            for rows in (runs, operators)
        )
        assert sum(row["count"] for row in own_runs) == session["runs"] == 600
        assert session["p99_ns"] == shown["latency_ns"]["p99"]
        assert {row["name"]: row["self_ns"] for row in own_operators} == {
            row["name"]: row["self_ns"] for row in shown["operators"]
        }


def test_profiles_and_measurements_have_a_row_for_each_run(model, tmp_path):
    shown = report("show", PROFILE)
    (session,), runs, operators = export(tmp_path / "profile", PROFILE)
    assert [row["kind"] for row in runs] == ["warmup"] + ["profiled"] * shown["runs"]["used"]
    assert (session["recorded"], runs[0]["low_ns"]) == (False, shown["latency_ns"]["first"])
    assert sum(row["self_ns"] for row in operators) == self_time(shown)

    measured = run(model, "-o", tmp_path / "saved.opm")
    _, runs, _ = export(tmp_path / "run", tmp_path / "saved.opm")
    timed = sorted(row["low_ns"] for row in runs if row["kind"] == "timed")
    assert (len(timed), timed[1]) == (3, measured["latency_ns"]["median"])


def test_a_copy_counts_once_and_a_bad_file_is_named(tmp_path):
    folder = shutil.copytree(RECORDINGS, tmp_path / "in")
    shutil.copy(folder / "0.opr.zst", folder / "copy.opr.zst")
    (folder / "cut.opr.zst").write_bytes((folder / "0.opr.zst").read_bytes()[:300])
    done = call("export", folder, "--to", "parquet", "-o", tmp_path / "out")
    assert (done.returncode, "6 sessions" in done.stderr, "cut.opr" in done.stderr) == (0, 1, 1)


def test_it_replaces_only_its_own_tables(tmp_path):
    export(tmp_path, RECORDINGS)
    assert len(export(tmp_path, PROFILE)[0]) == 1
    (tmp_path / "runs.parquet").write_text("mine")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    words = "export", RECORDINGS, "--to", "parquet", "-o"
    assert "not opmeter's table" in error(*words, tmp_path)
    assert "not a folder" in error(*words, tmp_path / "runs.parquet")
    assert "name a folder" in error(*words, "-")
    assert "leave out --run-range" in error(*words, tmp_path, "--run-range", "1:2")
    absent = os.environ | {"OPMETER_PYTHON": "/absent"}
    assert "pyarrow, which is not in /absent" in error(*words, tmp_path / "new", env=absent)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", TABLES)
def test_the_columns_are_documented_and_keep_those_of_version_1(name, tmp_path):
    export(tmp_path, RECORDINGS)
    schema = pq.read_schema(tmp_path / f"{name}.parquet")
    assert schema.metadata[b"opmeter.version"] == b"1"
    assert set(pq.read_schema(FIXTURES / "parquet" / "v1" / f"{name}.parquet")) <= set(schema)
    section = (ROOT / "docs" / "fleet.md").read_text().split(f"### `{name}`")[1].split("\n#")[0]
    assert set(schema.names) <= set(re.findall(r"`(\w+)`", section))
