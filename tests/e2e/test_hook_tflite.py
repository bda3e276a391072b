"""The in-app hooks on the real LiteRT, and on callbacks that the real classic TFLite made."""

import ctypes as c
from collections import Counter

import pytest
from command import CACHE, FIXTURES, run
from in_app import LiteRtModel, api, check, invoke, options_for, result_of

MODELS = FIXTURES / "tflite_models"
OLDEST = CACHE / "runtimes" / "litert-2.2.0" / "libLiteRt.so"


def calls(result):
    return sorted(
        (op["name"], op["type"], op["backend"], op["calls"]) for op in result["operators"]
    )


@pytest.mark.parametrize(
    ("path", "runtime"),
    [
        (MODELS / "conv_f32.tflite", OLDEST),
        (MODELS / "while_f32.tflite", None),
        (CACHE / "models" / "face_detection_short_range.tflite", None),
    ],
    ids=["oldest", "loop", "face"],
)
def test_litert_gives_the_operators_that_run_does(path, runtime, recording):
    model = LiteRtModel(path, runtime, budget=1)
    assert [model.run() for _ in range(60)] == [0] * 60
    assert model.run(signature=9) != 0
    result = recording.shown()
    measured = run(path, *(("--runtime-lib", runtime) if runtime else ()))
    assert calls(result) == calls(measured)
    own = result["recording"]
    assert (result["runs"]["total"], result["runs"]["failed"], sum(own["errors"].values())) == (
        61,
        1,
        1,
    )
    assert own["shapes"][0]["shape"] == "x".join(map(str, measured["source"]["inputs"][0]["shape"]))
    facts = {key: own["model"][key] for key in ("hash", "ir_version", "providers", "uses_fp16")}
    assert facts == {
        "hash": measured["source"]["model_hash"],
        "ir_version": 3,
        "providers": ["CPU"],
        "uses_fp16": "face" in path.name,
    }


class Interpreter:
    """It makes the calls in a file, through the struct that the hook fills in."""

    def __init__(self, name):
        self.profiler = (c.c_void_p * 7)()
        options = options_for(MODELS / f"{name}.tflite")
        self.hook = result_of(
            check, "tflite_prepare", self.profiler, c.sizeof(self.profiler), options
        )
        lines = (FIXTURES / "tflite_callbacks" / f"{name}.tsv").read_text().splitlines()
        self.rows = [line.split("\t") for line in lines]
        self.start = (
            max(i for i, row in enumerate(self.rows) if "ModifyGraphWithDelegate" in row) + 1
        )
        self.replay(self.rows[: self.start])

    def call(self, field, *arguments):
        return invoke(self.profiler[field], self.profiler, *arguments)

    def replay(self, rows):
        handles = {}
        for kind, *words in rows:
            name = words[0].encode()
            number = {
                key: int(value)
                for key, _, value in (word.partition("=") for word in words)
                if value
            }
            if kind == "settings":
                self.call(3, name, None)
            elif kind == "event":
                self.call(1, name, int(words[1]))
            elif kind == "begin":
                handles[number["handle"]] = self.call(4, name, number["op"], number["subgraph"])
            elif kind == "end":
                self.call(5, handles.pop(number["handle"]))
            else:
                self.call(6, name, number["us"], number["op"], number["subgraph"])

    def invoke(self, status=0):
        memory = (c.c_uint64 * 32)()
        api("run_begin", self.hook, None, memory)
        if status:
            self.call(2, b"GATHER", 3, 0, 1 << 32 | status)
        else:
            self.replay(self.rows[self.start :])
        api("tflite_run_end", memory, status)


@pytest.mark.parametrize("name", ["conv_f32", "while_f32"])
def test_classic_tflite_gives_every_runs_operators(name, recording):
    interpreter = Interpreter(name)
    for _ in range(5):
        interpreter.invoke()
    result = recording.shown()
    counts, lengths = Counter(), Counter()
    for kind, tag, *words in interpreter.rows:
        counts[tag] += kind in ("begin", "duration")
        lengths[tag] += 1000 * int(words[2][3:]) if kind == "duration" else 0
    for op in result["operators"]:
        counts[op["type"]] -= op["calls"]
        lengths[op["type"]] -= op["self_ns"] if op["backend"] == "XNNPACK" else 0
    assert set(counts.values()) == {0}
    assert max(map(abs, lengths.values())) < 100
    assert result["runs"] == {"total": 5, "used": 5, "failed": 0}
    slowest = result["recording"]["slowest"][0]
    assert (slowest["whole"], len(slowest["events"])) == (
        True,
        sum(op["calls"] for op in result["operators"]),
    )


def test_classic_tflite_names_the_operator_that_failed(recording):
    interpreter = Interpreter("conv_f32")
    interpreter.invoke(status=1)
    interpreter.call(1, b"ModifyGraphWithDelegate", 1 << 32 | 2)
    assert [(line["type"], line["message"]) for line in recording.told("error")] == [
        ("kTfLiteError", "Invoke failed: GATHER at node 3 of subgraph 0"),
        ("kTfLiteDelegateError", "ModifyGraphWithDelegate failed"),
    ]
    with pytest.raises(RuntimeError, match="not the struct"):
        result_of(check, "tflite_prepare", interpreter.profiler, 48, None)
