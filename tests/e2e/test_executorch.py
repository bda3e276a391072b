"""`opmeter show` on ETDump files. Those that `etdump` makes are constructed."""

import json
import statistics

import flatbuffers
import pytest
from command import FIXTURES, call, codes, error, report, self_time

pytestmark = pytest.mark.sanitized
ASSUMED = {"assumed_time_unit"}


def event(name, instruction, start, end, inner=None):
    """`inner` is a delegate's name or number for an event of its own."""
    return name, instruction, start, end, inner


def operator(name, instruction, start, end):
    return [
        event(f"native_call_{name}", instruction, start + 1, end - 1),
        event("OPERATOR_CALL", instruction, start, end),
    ]


def execute(start, end, *events):
    return "Execute", [*events, event("Method::execute", 0, start, end)]


def etdump(*blocks):
    builder = flatbuffers.Builder()

    def table(offsets, numbers=()):
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for prepend, slot, number in numbers:
            prepend(slot, number, 0 if slot > 3 else -1)
        return builder.EndObject()

    def vector(offsets):
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    def timing(name, instruction, start, end, inner):
        texts = {0: name, 4: inner}
        strings = {k: builder.CreateString(v) for k, v in texts.items() if isinstance(v, str)}
        numbers = [
            (builder.PrependInt32Slot, 2, instruction),
            (builder.PrependInt32Slot, 3, inner if isinstance(inner, int) else -1),
            (builder.PrependUint64Slot, 6, start),
            (builder.PrependUint64Slot, 7, end),
        ]
        return table({0: table(strings, numbers)})

    def block(name, events):
        return table({0: builder.CreateString(name), 3: vector([timing(*e) for e in events])})

    builder.FinishSizePrefixed(table({1: vector([block(*b) for b in blocks])}), b"ED00")
    return bytes(builder.Output())


def three_operators(start, slow=0):
    return execute(
        start,
        start + 1000 + slow,
        *operator("addmm.out", 0, start + 10, start + 310),
        *operator("relu.out", 1, start + 320, start + 370),
        *operator("addmm.out", 2, start + 400, start + 900 + slow),
    )


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "profile").write_bytes(content)
        return tmp_path / "profile"

    return save


@pytest.fixture
def show(saved):
    return lambda *blocks: report("show", saved(etdump(*blocks)), "--warmup", 0)


def figures(result, key="self_ns"):
    return {op["name"]: op[key] for op in result["operators"]}


@pytest.mark.parametrize("name", ["portable", "xnnpack"])
def test_a_recording_has_the_inspectors_figures(name):
    result = report("show", FIXTURES / "executorch" / f"{name}.etdp", "--warmup", 0)
    *events, whole = json.loads((FIXTURES / "executorch" / f"{name}.inspector.json").read_text())
    means = {(e["name"], e["instruction"]): statistics.mean(e["ns"]) for e in events}
    totals = {
        f"{kind.removeprefix('native_call_')}@{at}": means.get(("OPERATOR_CALL", at), mean)
        for (kind, at), mean in means.items()
        if kind != "OPERATOR_CALL"
    }
    assert figures(result, "total_ns") == pytest.approx(totals, abs=0.5)
    calls = sum(mean for (kind, _), mean in means.items() if kind.endswith("_CALL"))
    assert self_time(result) == pytest.approx(calls, abs=len(totals) / 2)
    assert result["latency_ns"]["mean"] == round(statistics.mean(whole["ns"]))
    assert (result["runs"]["used"], codes(result)) == (3, ASSUMED)


def test_each_execute_block_is_a_run_and_each_instruction_counts_once(show):
    loading = "Default", [event("Program::load_method", 0, 0, 900)]
    result = show(loading, three_operators(1000), three_operators(3000, slow=200))
    assert (result["source"]["format"], result["runs"]["total"]) == ("executorch", 2)
    assert figures(result) == {"addmm.out@0": 300, "relu.out@1": 50, "addmm.out@2": 600}
    assert set(figures(result, "calls").values()) == {1}
    assert self_time(result, "addmm") == 900
    assert (result["latency_ns"]["mean"], result["unattributed_ns"]) == (1100, 150)
    assert codes(result) == ASSUMED


def test_either_event_alone_is_an_operator_and_a_loop_repeats_it(show):
    alone = event("OPERATOR_CALL", 0, 0, 10), event("native_call_add.out", 1, 10, 30)
    loop = *operator("mul.out", 2, 30, 40), *operator("mul.out", 2, 40, 60)
    result = show(execute(0, 100, *alone, *loop))
    assert figures(result) == {"OPERATOR_CALL@0": 10, "add.out@1": 20, "mul.out@2": 30}
    assert figures(result, "calls")["mul.out@2"] == 2


def test_a_delegate_gives_up_the_time_of_its_events(show):
    inner = event(None, 0, 110, 400, "Add (ND, F32) #1"), event(None, 0, 400, 550, 7)
    result = show(execute(0, 1000, *inner, event("DELEGATE_CALL", 0, 100, 600)))
    assert figures(result) == {
        "Add (ND, F32) #1@0": 290,
        "delegate event #7@0": 150,
        "DELEGATE_CALL@0": 60,
    }
    assert figures(result, "total_ns")["DELEGATE_CALL@0"] == self_time(result) == 500
    assert (self_time(result, "Add (ND, F32)"), codes(result)) == (290, ASSUMED)


def test_delegate_events_on_another_clock_or_in_parallel_are_left_out(show):
    times = {"cycles": (0, 90_000), "first": (100, 400), "beside": (300, 600)}
    inner = [event(None, 0, *time, name) for name, time in times.items()]
    result = show(execute(0, 1000, *inner, event("DELEGATE_CALL", 0, 100, 600)))
    assert figures(result) == {"first@0": 300, "DELEGATE_CALL@0": 200}
    assert codes(result) == ASSUMED | {"delegate_events_left_out"}


def test_bad_records_and_unfinished_runs_are_counted(show):
    bad = event("OPERATOR_CALL", 1, 50, 40), event("OPERATOR_CALL", 2, 50, 2**64 - 1)
    failed = "Execute", operator("add.out", 0, 200, 290)
    result = show(execute(0, 100, *operator("add.out", 0, 10, 30), *bad), failed)
    assert (figures(result), result["runs"]["total"]) == ({"add.out@0": 20}, 1)
    assert codes(result) == ASSUMED | {"bad_records", "unfinished_run"}


def test_runs_of_different_methods_are_noted(show):
    other = execute(2000, 2100, *operator("add.out", 0, 2010, 2020))
    assert "several_methods" in codes(show(three_operators(0), other))


def test_files_with_nothing_to_show_say_why(saved):
    assert "no finished run" in error("show", saved(etdump()))
    assert "no operator times" in error("show", saved(etdump(execute(0, 10))))
    assert "cut short" in error("show", saved(etdump(three_operators(0))[:-9]))


def test_damage_gives_a_result_or_an_error(saved):
    whole = etdump(three_operators(0))
    assert "damaged" in error("show", saved(bytes(4) + whole[4:]))
    for at in range(4, len(whole), 23):
        assert call("show", saved(whole[:at] + b"\xfe" + whole[at + 1 :])).returncode in (0, 2)
