"""`--html`: which of a recording's runs failed."""

import sys
import time
from datetime import UTC, datetime

import pages
import pytest
from command import text
from in_app import OrtSession
from models import weights
from pages import PHONE, sections
from playwright.sync_api import expect

browser, visit, opened = pages.browser, pages.visit, pages.opened

# The model takes 64 columns, so a run with 63 fails.
PROGRAM = """
import sys, numpy, onnxruntime
model, runs, *failing = sys.argv[1:]
session = onnxruntime.InferenceSession(model)
for run in range(1, int(runs) + 1):
    try:
        session.run(None, {"x": numpy.ones((2, 63 if str(run) in failing else 64), "f")})
    except Exception:
        pass
"""


def record(folder, model, runs, failing, *flags):
    text("record", "-o", folder, *flags, "--", sys.executable, "-c", PROGRAM, model, runs, *failing)
    return folder


def column(page, place):
    return page.locator(f"#failures tbody td:nth-child({place})")


def test_each_failed_run_has_its_number_shape_time_and_error(opened, model, tmp_path):
    began = time.time()
    folder = record(tmp_path / "recordings", model, 30, [7, 21])
    ended = time.time()
    page = opened("show", folder, **PHONE)
    expect(page.locator("#headline")).to_contain_text("runs 7, 21 failed")
    expect(column(page, 1)).to_have_text(["7", "21"])
    expect(column(page, 2)).to_have_text(["2x63", "2x63"])
    for moment in column(page, 3).all_inner_texts():
        assert began < datetime.fromisoformat(moment).replace(tzinfo=UTC).timestamp() < ended
    for words in ("2x63: 2 of 2 runs failed", "INVALID_ARGUMENT, 2 times", "invalid dimensions"):
        expect(page.locator("#failures")).to_contain_text(words)
    expect(page.locator("#failures")).not_to_contain_text("cannot be listed")


def test_an_apps_own_recording_names_the_run_that_failed(opened, recording, model):
    session = OrtSession(model)
    session.run(x=weights(1, 64))
    assert "failures" not in sections(opened("show", recording.file))
    with pytest.raises(RuntimeError, match="invalid dimensions"):
        session.run(x=weights(2, 3))
    page = opened("show", recording.file)
    expect(page.locator("#headline")).to_contain_text("run 2 failed")
    expect(column(page, 2)).to_have_text("2x3")


def test_runs_of_several_processes_name_their_process(opened, model, tmp_path):
    for failing in (4, 2):
        folder = record(tmp_path / "recordings", model, 5, [failing])
    page = opened("show", folder)
    expect(page.locator("#headline")).to_contain_text("2 runs failed")
    cells = [cell.split() for cell in column(page, 1).all_inner_texts()]
    assert [cell[0] for cell in cells] == ["4", "2"]
    pids = {str(one["pid"]) for one in page.result["recording"]["sessions"]}
    assert {cell[-1] for cell in cells} == pids


def test_many_failures_open_to_the_latest_hundred(opened, model, tmp_path):
    page = opened("show", record(tmp_path / "recordings", model, 130, range(11, 131)))
    expect(page.locator("#headline")).to_contain_text("130 and 115 more failed")
    expect(column(page, 1)).to_have_text([str(run) for run in range(123, 131)])
    page.get_by_role("button", name="Show 92 earlier runs").click()
    expect(column(page, 1)).to_have_text([str(run) for run in range(31, 131)])
    expect(page.locator("#failures")).to_contain_text("the latest 100 of 120")


def test_a_failed_run_that_was_overwritten_is_still_counted(opened, model, tmp_path):
    failing = range(2000, 40_001, 2000)
    folder = record(tmp_path / "recordings", model, failing[-1], failing, "--max-file-size", 1)
    page = opened("show", folder)
    expect(column(page, 1).last).to_have_text("40,000")
    # An old failure survives if it is stored beside one of the slowest runs.
    lost = len(failing) - column(page, 1).count()
    for words in (f"{lost} failed runs cannot be listed", "2x63: 20 of 20 runs failed"):
        expect(page.locator("#failures")).to_contain_text(words)
