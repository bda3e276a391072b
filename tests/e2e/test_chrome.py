"""`opmeter show` on Chrome traces from no known runtime."""

import json

import pytest
from command import FIXTURES, codes, error, report

pytestmark = pytest.mark.sanitized
TRACE = (FIXTURES / "chrome" / "two_threads.json").read_text()
EVENTS = json.loads(TRACE)["traceEvents"]
SELF = {"frame": 40_000, "infer": 29_500, "layer": 30_500, "decode": 30_000}


def shown(content, command=report):
    return command("show", "-", input=content if isinstance(content, str) else json.dumps(content))


def self_times(result):
    return {op["name"]: op["self_ns"] for op in result["operators"]}


def event(phase, name, ts, **more):
    return {"ph": phase, "name": name, "ts": ts, **more}


def test_complete_events_and_pairs_nest():
    result = shown(TRACE)
    assert self_times(result) == SELF
    assert (result["source"]["format"], result["runs"]["total"]) == ("chrome", 1)
    assert result["latency_ns"]["mean"] is None
    layer = next(op for op in result["operators"] if op["name"] == "layer")
    assert (layer["type"], layer["calls"]) == ("model", 2)
    assert codes(result) == {"operators_overlap"}


@pytest.mark.parametrize(
    "content",
    [
        EVENTS[::-1],
        [*EVENTS, {}],
        [{**one, "ts": one.get("ts", 0) - 50} for one in EVENTS],
        [{**one, "ts": str(one.get("ts", 0))} for one in EVENTS],
        f"```json\n{TRACE}```\n",
    ],
    ids=["reversed", "empty last event", "negative times", "quoted times", "markdown"],
)
def test_other_spellings(content):
    result = shown(content)
    assert (self_times(result), codes(result)) == (SELF, {"operators_overlap"})


def test_an_array_that_was_never_closed():
    result = shown(json.dumps(EVENTS)[:-1] + ",")
    assert self_times(result) == SELF
    assert "truncated" in codes(result)


def test_epoch_times_keep_their_nanoseconds():
    result = shown(
        '[{"ph": "B", "name": "\\u5377", "ts": 1700000000000000.001},'
        '{"ph": "E", "ts": 1700000000000000.008}]'
    )
    assert self_times(result) == {"卷": 7}


def test_marks_with_no_partner():
    result = shown([event("E", "a", 0), event("B", "b", 1), event("B", "c", 2), event("E", "c", 5)])
    assert (self_times(result), codes(result)) == ({"c": 3000}, {"unpaired_events"})


def test_events_that_do_not_nest():
    result = shown([event("X", "a", 0, dur=10), event("X", "b", 5, dur=10)])
    assert "overlapping_events" in codes(result)


def test_files_with_nothing_to_show():
    assert "no events with a duration" in shown([event("i", "a", 0)], error)
    assert "no events with a duration" in shown({"traceEvents": []}, error)
    assert "not a profile" in shown({"ph": 7}, error)
