"""Profiles saved with -o."""

import json

import pytest
from command import FIXTURES, error, report, run, text

pytestmark = pytest.mark.sanitized
PROFILE = FIXTURES / "onnxruntime" / "failed_midway_1.26.json"


def without_file(result):
    return result | {"source": result["source"] | {"file": None}}


def test_a_measurement_shows_as_it_ran(model, tmp_path):
    saved = tmp_path / "保存 é.opm"
    sweep = run(model, "--dim", "batch=1,3", "-o", saved)
    assert [without_file(result) for result in report("show", saved)] == sweep
    assert report("show", saved, "--model", model) == report("show", saved)
    assert "a different model" in error("show", saved, "--model", PROFILE.with_name("fail.onnx"))


def test_a_file_keeps_every_run_and_its_links(tmp_path):
    flags = ["--model", PROFILE.with_name("fail.onnx")]
    text("show", PROFILE, *flags, "--warmup", 2, "-o", tmp_path / "p.opm")
    direct = report("show", PROFILE, *flags, "--warmup", 0)
    assert without_file(report("show", tmp_path / "p.opm", "--warmup", 0)) == without_file(direct)


def holds(new, old):
    """Later releases may add keys, reword messages, and give other advice."""
    if isinstance(old, dict):
        return all(
            holds(new[key], value)
            for key, value in old.items()
            if key not in ("message", "findings")
        )
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    if isinstance(old, float):
        return new == pytest.approx(old)
    # Another processor may round a time the other way.
    return abs(new - old) <= 9 if type(old) is int and old > 99 else new == old


@pytest.mark.parametrize("saved", sorted((FIXTURES / "opm").glob("*.opm")), ids=lambda p: p.name)
def test_every_released_version_opens_whole(saved):
    recorded = json.loads(saved.with_suffix(".json").read_text())
    assert holds(report("show", saved.name, cwd=saved.parent), recorded)


def test_a_failure_leaves_the_old_file_alone(model, tmp_path):
    saved = tmp_path / "out" / "p.opm"
    assert "cannot write there" in error("run", model, "-o", saved)
    saved.parent.mkdir()
    saved.write_bytes(b"old")
    error("run", model, "--dim", "absent=1", "-o", saved)
    assert [(path.name, path.read_bytes()) for path in saved.parent.iterdir()] == [
        ("p.opm", b"old")
    ]


def test_an_input_is_never_overwritten(model, tmp_path):
    assert "overwrite" in error("run", model, "-o", model)
    assert "must end in .opm" in error("run", model, "-o", tmp_path / "other.onnx")
