"""opmeter.fleet on real Spark, against DuckDB. `./dev test --full` runs these."""

import os
import sys

import pytest
from opmeter.fleet import Fleet
from recordings import RUNS, generate

OLD, NEW = {"runtime_version": "1.32.0"}, {"runtime_version": "1.33.0"}


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "4",
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
        yield session


def close_to(value):
    """The engines add up in different orders."""
    if isinstance(value, dict):
        return {key: close_to(one) for key, one in value.items()}
    if isinstance(value, list):
        return [close_to(one) for one in value]
    return pytest.approx(value, rel=1e-6) if isinstance(value, float) else value


def test_both_engines_name_the_planted_operator(spark, tmp_path):
    folder = tmp_path / "it's [a] {fleet}*"
    slow = {"processor": "Neoverse", "speed": 1.5}
    planted = {"version": "1.33.0", "slower": {"third": 1.08}}
    generate(folder / "a", 700, 1), generate(folder / "b", 300, 2, **slow)
    generate(folder / "a", 400, 3, **planted), generate(folder / "b", 600, 4, **planted, **slow)

    answers = []
    for session in (None, spark):
        with Fleet(folder, spark=session) as fleet:
            assert (fleet.processes, fleet.skipped) == (2000, {})
            answers.append([dict(fleet.latency()), dict(fleet.compare(OLD, NEW))])
    assert answers[1] == close_to(answers[0])
    latency, differences = answers[1]
    assert [one["runs"] // RUNS for one in latency["groups"]] == [700, 600, 400, 300]
    assert differences["named"] == ["third"]
    ratio = differences["operators"][0]["ratio"]
    assert ratio["low"] < 1.08 < ratio["high"]
    assert spark.catalog.listTables() == []


def test_a_bad_file_is_named_and_a_value_stays_text(spark, tmp_path):
    generate(tmp_path, 2, 1)
    (tmp_path / "notes.txt").write_text("not a recording")
    with Fleet(tmp_path, spark=spark) as fleet:
        assert (fleet.processes, list(fleet.skipped.values())) == (2, ["it is not a recording"])
        assert fleet.latency(where={"model": "' OR 1=1 -- ${a}"})["groups"] == []
