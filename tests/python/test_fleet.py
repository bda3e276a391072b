"""opmeter.fleet on DuckDB. tests/e2e/test_wheel.py runs these."""

import shutil
import subprocess
import sys

import opmeter
import pytest
from opmeter.fleet import Fleet
from opmeter.fleet._cohorts import Side
from opmeter.fleet._confounders import mix_of
from recordings import FIXTURES, OPERATORS, REAL, RUNS, generate

OLD, NEW = {"runtime_version": "1.32.0"}, {"runtime_version": "1.33.0"}


def codes(result):
    return {one["code"] for one in result["warnings"]}


def compare_folders(a, b):
    with Fleet(a, b) as fleet:
        return fleet.compare({"source": a}, {"source": b})


def compare_versions(folder, **options):
    with Fleet(folder) as fleet:
        return fleet.compare(OLD, NEW, **options)


def test_latency_is_what_show_gives():
    shown = opmeter.load(REAL / "old")
    with Fleet(REAL / "old") as fleet:
        (group,) = fleet.latency()["groups"]
        shapes = fleet.latency(by=["shape"])["groups"]
    assert (group["processes"], group["runs"]) == (6, 6 * RUNS)
    assert (group["runtime_version"], group["used_runs"]) == ("1.32.0", shown["runs"]["used"])
    for name in ("median", "p90", "p99", "max"):
        assert group[f"{name}_ns"] == pytest.approx(shown["latency_ns"][name], abs=2)
    assert {row["shape"]: row["median_ns"] for row in shapes} == pytest.approx(
        {row["shape"]: row["latency_ns"]["median"] for row in shown["recording"]["shapes"]}, abs=2
    )


def test_latency_by_version_and_hardware(tmp_path):
    generate(tmp_path, 4, 1)
    generate(tmp_path, 3, 2, version="1.33.0")
    generate(tmp_path, 2, 3, version="1.33.0", processor="Neoverse")
    with Fleet(tmp_path) as fleet:
        groups = fleet.latency()["groups"]
        (chosen,) = fleet.latency(by=[], where=NEW | {"host": ["0", "2"]})["groups"]
    assert [(one["runtime_version"], one["hardware"][:8], one["runs"]) for one in groups] == [
        ("1.32.0", "AMD EPYC", 4 * RUNS),
        ("1.33.0", "AMD EPYC", 3 * RUNS),
        ("1.33.0", "Neoverse", 2 * RUNS),
    ]
    assert chosen["processes"] == 3


def test_real_recordings_name_the_operator_that_grew():
    changed = compare_folders(REAL / "old", REAL / "new")
    assert changed["named"] == ["second"]
    assert changed["operators"][0]["ratio"]["low"] > 2
    assert "setup_differs" in codes(changed)
    assert "second" in repr(changed)
    assert compare_folders(REAL / "old", REAL / "again")["named"] == []


def test_a_planted_slowdown_is_named_with_its_size(tmp_path):
    generate(tmp_path, 100, 1)
    generate(tmp_path, 100, 2, version="1.33.0", slower={"second": 1.25})
    result = compare_versions(tmp_path)
    row = result["operators"][0]
    assert (result["named"], row["verdict"], row["b_processes"]) == (["second"], "slower", 100)
    assert row["ratio"]["low"] < 1.25 < row["ratio"]["high"]
    assert sorted(result.to_pandas()["name"]) == sorted(OPERATORS)


def test_operators_that_were_renamed_come_with_a_warning(tmp_path):
    generate(tmp_path, 6, 1)
    generate(tmp_path, 6, 2, version="1.33.0", renamed=("squash", "squish"))
    result = compare_versions(tmp_path)
    verdicts = {row["name"]: row["verdict"] for row in result["operators"]}
    assert (verdicts["squash"], verdicts["squish"]) == ("only_a", "only_b")
    assert "operators_renamed" in codes(result)


def test_many_runs_of_few_processes_prove_nothing(tmp_path):
    generate(tmp_path, 4, 1)
    generate(tmp_path, 4, 2, version="1.33.0", slower={"squash": 3})
    result = compare_versions(tmp_path)
    assert {row["verdict"] for row in result["operators"]} == {"unsure"}
    assert "too_few_processes" in codes(result)


def test_a_move_to_slower_machines_is_not_blamed_on_the_version(tmp_path):
    slow = {"processor": "Neoverse", "speed": 2}
    generate(tmp_path, 50, 1), generate(tmp_path, 10, 2, **slow)
    generate(tmp_path, 10, 3, "1.33.0"), generate(tmp_path, 50, 4, "1.33.0", **slow)
    assert compare_versions(tmp_path)["named"] == []
    pooled = compare_versions(tmp_path, within=[])
    # The other two take less than the profiler's cost, so their corrected times vary widely.
    assert set(pooled["named"]) >= set(OPERATORS) - {"squash", "share"}
    assert "hardware" in [one["name"] for one in pooled["changes"]]


def test_cohorts_with_no_hardware_in_common_are_not_judged(tmp_path):
    generate(tmp_path, 8, 1)
    generate(tmp_path, 8, 2, "1.33.0", "Neoverse", speed=2)
    result = compare_versions(tmp_path)
    assert (result["named"], "not_alike" in codes(result)) == ([], True)


def test_copies_count_once_and_bad_files_are_named(tmp_path):
    generate(tmp_path, 3, 1)
    shutil.copy(tmp_path / "1-0.opr.zst", tmp_path / "copy")
    (tmp_path / "notes.txt").write_text("not a recording")
    (tmp_path / "cut.opr.zst").write_bytes((tmp_path / "copy").read_bytes()[:300])
    (tmp_path / "empty.opr").touch()
    with Fleet(tmp_path) as fleet:
        result = fleet.latency()
    assert (fleet.processes, result["groups"][0]["runs"]) == (3, 3 * RUNS)
    assert codes(result) == {"copies", "file_skipped"}
    assert list(fleet.skipped) == [
        str(tmp_path / name) for name in ("cut.opr.zst", "empty.opr", "notes.txt")
    ]


def test_a_users_text_is_never_part_of_a_query(tmp_path):
    folder = generate(tmp_path / "it's {a}; :v0 -- *", 2, 1)
    with Fleet(folder) as fleet:
        assert fleet.latency(where={"source": str(folder)})["groups"][0]["processes"] == 2
        assert codes(fleet.latency(where={"model": "' OR 1=1 --"})) == {"no_match"}
        with pytest.raises(ValueError, match="not one of the columns"):
            fleet.latency(by=["model; DROP TABLE runs"])
        with pytest.raises(opmeter.Error, match="no session with operators is in B"):
            fleet.compare(OLD, NEW)


def test_nothing_to_read_is_an_error(tmp_path):
    with pytest.raises(opmeter.Error, match="no model is recorded"):
        Fleet(tmp_path)
    with pytest.raises(opmeter.Error, match="no such file"):
        Fleet(tmp_path / "missing")


def test_exported_tables_answer_as_their_recordings_do(tmp_path):
    for name in ("old", "new"):
        command = sys.executable, "-m", "opmeter", "export", REAL / name, "--to", "parquet", "-o"
        subprocess.run([*command, tmp_path / name], check=True, env={"PATH": "/nowhere"})
    from_tables = compare_folders(tmp_path / "old", tmp_path / "new")
    from_files = compare_folders(REAL / "old", REAL / "new")
    for ours, theirs in zip(from_tables["operators"], from_files["operators"], strict=True):
        assert (ours["name"], ours["verdict"]) == (theirs["name"], theirs["verdict"])
        assert ours["ratio"] == pytest.approx(theirs["ratio"])

    # The stored export is of `old`, in version 1 of the tables, which have only raw times.
    stored = FIXTURES / "parquet" / "v1"
    assert compare_folders(stored, tmp_path / "new")["named"] == from_files["named"]
    with Fleet(stored) as first, Fleet(tmp_path / "old") as latest:
        assert first.latency()["groups"] == latest.latency()["groups"]
    assert compare_folders(stored, REAL / "again")["named"] == []

    (tmp_path / "new" / "runs.parquet").unlink()
    with pytest.raises(opmeter.Error, match="other tables of its export"):
        Fleet(tmp_path / "new")


def test_size_classes_with_other_names_are_the_same_mix():
    def side(*shapes):
        rows = [{"stratum": (), "shape": one, "share": 0.5, "mean_ns": 9.0} for one in shapes]
        return Side(shapes=rows)

    first = side("1x8", "(like 1x900)")
    assert mix_of((first, side("1x8", "(like 1x1000)")), {(): 1}).moved == 0
    assert mix_of((first, side("1x8", "(like 1x1100)")), {(): 1}).moved == 0.5
