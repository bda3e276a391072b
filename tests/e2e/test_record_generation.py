"""A decoder's recording is split into prefill and decode."""

import json
import sys

import pytest
from command import assert_times_add_up, call, report
from decoders import (
    LAYERS,
    LLAMAS,
    WIDE,
    as_genai,
    as_gguf,
    as_optimum,
    findings,
    make_weights,
    phases,
)

PROMPTS, REPLY = [40, 30, 50, 40], 20
GENAI = f"""
import sys, onnxruntime_genai as og
model = og.Model(sys.argv[1])
for length in {PROMPTS}:
    parameters = og.GeneratorParams(model)
    parameters.set_search_options(max_length=128, min_length=128)
    generator = og.Generator(model, parameters)
    generator.append_tokens(list(range(length)))
    # The first token comes from the prefill's logits.
    for _ in range({REPLY} + 1):
        generator.generate_next_token()
"""
BY_HAND = f"""
import sys, numpy as np, onnxruntime as ort
session = ort.InferenceSession(sys.argv[1] + "/model.onnx")
names = [one.name for one in session.get_inputs() if one.name.startswith("past")]
for length in {PROMPTS}:
    cache, done = [np.zeros((1, 1, 0, 32), "f")] * len(names), 0
    for count in [length] + [1] * {REPLY}:
        ids = np.arange(done, done := done + count)[None]
        feed = dict(input_ids=ids, position_ids=ids, attention_mask=np.ones((1, done), int))
        _, *cache = session.run(None, feed | dict(zip(names, cache)))
"""
LLAMA = f"""
import sys
sys.path.insert(0, sys.argv[2])
from llama_cpp import Llama
model = Llama(sys.argv[1], n_threads=1, n_threads_batch=1, verbose=False)
for length in {PROMPTS}:
    model.reset()
    for count in [length] + [1] * {REPLY}:
        model.eval(list(range(count)))
assert not model.context_params.cb_eval
"""
PROGRAMS = {
    "genai": lambda folder: (GENAI, as_genai(folder / "genai")),
    "by hand": lambda folder: (BY_HAND, as_optimum(folder / "optimum")),
    "old llama": lambda folder: (LLAMA, as_gguf(folder / "m.gguf"), LLAMAS["old"]),
    "new llama": lambda folder: (LLAMA, as_gguf(folder / "m.gguf"), LLAMAS["new"]),
}


def record(kind, tmp_path, folder):
    done = call("record", "-o", folder, "--", sys.executable, "-c", *PROGRAMS[kind](tmp_path))
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize("kind", PROGRAMS)
def test_each_phase_has_its_own_runs_and_operators(kind, tmp_path):
    printed = record(kind, tmp_path, tmp_path / "recordings")
    assert f"prefill  {sum(PROMPTS)} tokens in total" in printed
    result = report("show", tmp_path / "recordings")
    prefill, decode = (phases(result)[name, None] for name in ("prefill", "decode"))
    steps = len(PROMPTS) * REPLY
    assert (prefill["runs"]["total"], prefill["tokens"]) == (len(PROMPTS), sum(PROMPTS))
    assert (decode["runs"]["total"], decode["tokens"]) == (steps, steps)
    assert result["runs"]["total"] == len(PROMPTS) + steps
    assert decode["linked_share"] >= 0.99
    assert_times_add_up(decode)
    pattern = "blk.*.ffn_up.weight" if "llama" in kind else "/model/layers.*/mlp/up_proj/MatMul"
    assert {layer["pattern"]: layer["count"] for layer in decode["layers"]}[pattern] == LAYERS
    assert prefill["operators"]
    assert "tail_large_inputs" not in findings(result)


def test_recordings_are_compared_in_each_phase(tmp_path):
    weights = {"a": make_weights(), "b": make_weights(wide=(WIDE, 256 * WIDE, WIDE))}
    models = {side: as_optimum(tmp_path / side, own) for side, own in weights.items()}
    program = sys.executable, "-c", BY_HAND.replace(str(PROMPTS), str([40] * 12))
    for _ in range(5):
        for model in models.values():
            assert call("record", "-o", model / "r", "--", *program, model).returncode == 0
    page = tmp_path / "page.html"
    sides = (model / "r" for model in models.values())
    done = call("compare", *sides, "--fail-if-slower", "10%", "--json", "--html", page)
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    assert [(one["name"], one["gate"]) for one in result["generation"]["phases"]] == [
        ("prefill", "failed"),
        ("decode", "failed"),
    ]
    prefill, decode = result["generation"]["phases"]
    assert {one["shape"].split(",")[0] for one in prefill["mix"]["shapes"]} == {"1x40"}
    assert "/model/layers.1/mlp/" in decode["groups"][0]["a_nodes"][0]


def test_serve_exports_each_phase(tmp_path, site):
    record("new llama", tmp_path, site.folder)
    server = site.serve()
    steps = len(PROMPTS) * REPLY
    for phase, runs, tokens in ("prefill", len(PROMPTS), sum(PROMPTS)), ("decode", steps, steps):
        assert server.total("opmeter_generation_duration_seconds_count", phase=phase) == runs
        assert server.total("opmeter_generation_tokens_total", phase=phase) == tokens
        name = "opmeter_generation_operator_time_seconds_total"
        assert server.total(name, phase=phase, operator_type="MUL_MAT") > 0
