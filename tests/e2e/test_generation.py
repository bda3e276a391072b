"""Decoders, measured phase by phase on ONNX Runtime and on llama.cpp."""

import json
import os
import shlex

import numpy as np
import pytest
from command import CACHE, QUICK, assert_times_add_up, call, codes, error, report, run, text
from decoders import (
    HEAD,
    HIDDEN,
    LAYERS,
    LLAMAS,
    TEXT,
    VOCABULARY,
    WIDE,
    as_genai,
    as_gguf,
    as_merged,
    as_optimum,
    findings,
    make_weights,
    one_pass,
    phases,
    tokenizer,
)
from models import FLOAT, INT64, node, save
from onnxruntime.quantization import quantize_dynamic

SHORT = "--context", 8, "--threads", 1
RACE = "--seconds", 0.1, *SHORT
NEW = "--runtime-lib", LLAMAS["new"]
KINDS = {
    "genai": lambda folder: [as_genai(folder / "genai")],
    "genai with copies": lambda folder: [as_genai(folder / "genai", shares_cache=False)],
    "optimum": lambda folder: [as_optimum(folder / "optimum")],
    "two files": lambda folder: [as_optimum(folder / "optimum", in_two_files=True)],
    "old llama": lambda folder: [as_gguf(folder / "m.gguf"), "--runtime-lib", LLAMAS["old"]],
    "new llama": lambda folder: [as_gguf(folder / "m.gguf"), *NEW],
}


@pytest.fixture
def words(tmp_path):
    path = tmp_path / "words.txt"
    path.write_text(TEXT, encoding="utf-8")
    return path


@pytest.mark.parametrize("kind", KINDS)
def test_stepping_through_the_cache_gives_the_logits_of_one_pass(kind, tmp_path, words):
    saved = tmp_path / "logits.npz"
    result = run(*KINDS[kind](tmp_path), *SHORT, "--text", words, "--save-outputs", saved)
    # llama.cpp keeps its cache in half floats.
    tolerance = 0.02 if "llama" in kind else 1e-3
    expected = one_pass(tokenizer().encode(TEXT).ids)
    np.testing.assert_allclose(np.load(saved)["logits"], expected, atol=tolerance)

    prefill, decode = result["generation"]["phases"]
    assert [(one["name"], one["context"], one["tokens"]) for one in (prefill, decode)] == [
        ("prefill", 8, 8),
        ("decode", 8, 16),
    ]
    assert (result["latency_ns"], result["operators"]) == (
        prefill["latency_ns"],
        prefill["operators"],
    )
    for phase, tokens in (prefill, 8), (decode, 1):
        assert phase["tokens_per_second"] == pytest.approx(
            tokens * 1e9 / phase["latency_ns"]["mean"]
        )
        assert phase["linked_share"] >= 0.99
        assert phase["roofline"]["modelled_share"] >= 0.95
        assert 0 < phase["attention_share"] < 1
        assert_times_add_up(phase)
    each_weight = 2 * (LAYERS * HIDDEN * (2 * HIDDEN + 2 * HEAD + 3 * WIDE) + HIDDEN * VOCABULARY)
    assert each_weight < decode["roofline"]["flops"] < 1.2 * each_weight
    assert decode["roofline"]["bandwidth_share"] > 0
    cache = 8 * LAYERS * 2 * HEAD * (2 if "llama" in kind else 4)
    assert decode["cache_bytes"] == pytest.approx(cache, rel=0.1)
    is_copied = kind in ("genai with copies", "optimum", "two files")
    assert decode["cache_in_place"] != is_copied
    if "disturbed_profile" not in codes(decode):
        assert ("cache_copied" in findings(decode)) == is_copied


def test_version_1_of_tokenizers_gives_the_same_tokens(tmp_path, words, monkeypatch):
    folder, saved = as_genai(tmp_path / "genai"), tmp_path / "logits.npz"
    cutting = tokenizer()
    cutting.enable_truncation(4)
    cutting.save(str(folder / "tokenizer.json"))
    assert (CACHE / "new-tokenizers" / "tokenizers").exists()
    monkeypatch.setenv("PYTHONPATH", str(CACHE / "new-tokenizers"))
    run(folder, *SHORT, "--text", words, "--save-outputs", saved)
    expected = one_pass(tokenizer().encode(TEXT).ids)
    np.testing.assert_allclose(np.load(saved)["logits"], expected, atol=1e-3)


def test_a_language_model_without_a_cache_is_told_to_get_one(tmp_path):
    inputs = {"input_ids": (INT64, [1, "sequence_length"])}
    nodes, table = [node("Gather", "table input_ids", "logits")], np.eye(64, dtype=np.float32)
    model = save(tmp_path / "model.onnx", nodes, inputs, "logits", {"table": table})
    assert "use --dim or --shape" in error("run", model, "--context", 8)
    assert "one_step" not in codes(run(model))
    (tmp_path / "config.json").write_text('{"architectures": ["GPT2LMHeadModel"]}')
    assert "text-generation-with-past" in error("run", model, "--context", 8)
    assert "one_step" in codes(run(model))


def test_a_merged_decoder_takes_each_branch_in_its_phase(tmp_path, words):
    saved = tmp_path / "logits.npz"
    result = run(as_merged(tmp_path / "merged"), *SHORT, "--text", words, "--save-outputs", saved)
    expected = one_pass(tokenizer().encode(TEXT).ids)
    np.testing.assert_allclose(np.load(saved)["logits"], expected, atol=1e-3)
    for phase, is_first in zip(result["generation"]["phases"], (True, False), strict=True):
        assert ("/cross/Unsqueeze" in {op["name"] for op in phase["operators"]}) == is_first
        assert phase["cache_bytes"] == 4 * (8 * LAYERS * 2 * HEAD + 128 * HIDDEN)
    assert "encoder_left_out" in codes(result)


def test_with_no_flags_a_decoder_has_a_prefill_and_a_decode(tmp_path):
    saved, page = tmp_path / "saved.opm", tmp_path / "page.html"
    printed = text("run", as_genai(tmp_path / "genai"), *QUICK, "-o", saved, "--html", page)
    assert "prefill  128 tokens · first token after " in printed
    assert "decode   16 tokens after 128 · " in printed
    assert "layers.*/attn/GroupQueryAttention ×3" in printed
    assert printed.splitlines()[-1].split()[0] == "128"
    assert max(map(len, printed.splitlines())) <= 80
    assert text("show", saved) == printed
    assert "model.onnx, decode at 128" in page.read_text()


def test_attention_s_work_and_the_cache_grow_with_the_context(tmp_path):
    model = as_genai(tmp_path / "genai") / "model.onnx"
    found = phases(run(model, "--context", "1000,10", "--new-tokens", 3))
    assert list(found) == [("prefill", 10), ("decode", 10), ("prefill", 1000), ("decode", 1000)]
    for context in 10, 1000:
        decode = found["decode", context]
        assert decode["cache_bytes"] == context * LAYERS * 2 * HEAD * 4
        flops = {op["flops"] for op in decode["operators"] if op["family"] == "attention"}
        assert flops == {4 * HIDDEN * (context + 2)}


def test_sizes_ask_for_one_step(tmp_path):
    sizes = "sequence_length=1", "past_sequence_length=7", "total_length=8", "kv_cache_dim=32"
    flags = [word for size in sizes for word in ("--dim", size)]
    folder = as_genai(tmp_path / "genai")
    result = run(folder, *flags)
    assert result["generation"] is None
    assert result["source"]["dims"]["past_sequence_length"] == 7
    assert "the other input flags ask for a single step" in error(
        "run", folder, *flags, "--context", 8
    )


def test_findings_name_what_an_export_wastes(tmp_path):
    found = phases(run(as_optimum(tmp_path / "optimum"), "--threads", 1, "--context", 64))
    prefill, decode = found["prefill", 64], found["decode", 64]
    if "disturbed_profile" in codes(prefill) | codes(decode):
        pytest.skip("the machine is too busy for findings")
    assert "all 64 positions" in findings(prefill)["prompt_logits"]["message"]
    assert "unfused_attention" in findings(prefill)
    copies = [decode["operators"][row] for row in findings(decode)["cache_copied"]["operators"]]
    assert [op["type"] for op in copies] == ["Concat"] * 2 * LAYERS


def test_the_advice_to_share_the_cache_can_be_followed(tmp_path):
    folder = as_genai(tmp_path / "genai", shares_cache=False)
    decode = phases(run(folder, *SHORT))["decode", 8]
    if "disturbed_profile" in codes(decode):
        pytest.skip("the machine is too busy for findings")
    result = report(*shlex.split(findings(decode)["cache_copied"]["command"])[1:], "--seconds", 0.1)
    assert result["b"]["source"]["settings"]["share-cache"] == "on"
    assert result["outputs"]["shared"][0]["largest_error"] < 1e-4
    assert "GroupQueryAttention" in error("run", as_optimum(tmp_path / "o"), "--share-cache", "on")


def test_only_decode_says_which_layers_to_leave_unquantised(tmp_path):
    plain, int8 = as_optimum(tmp_path / "plain"), as_optimum(tmp_path / "int8")
    quantize_dynamic(
        plain / "model.onnx", int8 / "model.onnx", extra_options={"DefaultTensorType": FLOAT}
    )
    prefill, decode = report("compare", plain, int8, *RACE)["generation"]["phases"]
    assert (prefill["quantisation"], decode["quantisation"] is None) == (None, False)


def test_two_runtimes_are_compared_on_real_text(tmp_path, words):
    noisy = make_weights(noise=0.3)
    sides = as_genai(tmp_path / "genai"), as_gguf(tmp_path / "noisy.gguf", noisy)
    result = report("compare", *sides, "--b-runtime-lib", LLAMAS["new"], *RACE, "--text", words)
    ids = tokenizer().encode(TEXT).ids
    a, b = (
        x - np.log(np.exp(x).sum(1, keepdims=True)) for x in (one_pass(ids), one_pass(ids, noisy))
    )
    (logits,) = result["outputs"]["shared"]
    assert (result["outputs"]["samples"], result["outputs"]["generated_inputs"]) == (
        len(ids),
        False,
    )
    assert logits["kl_divergence"] == pytest.approx((np.exp(a) * (a - b)).sum(1).mean(), rel=0.01)
    assert logits["top1_agreement"] == pytest.approx((a.argmax(1) == b.argmax(1)).mean(), abs=0.04)
    assert list(phases(result)) == [("prefill", 8), ("decode", 8)]


def test_a_gate_fails_if_only_decode_is_slower(tmp_path):
    a, b = (as_optimum(tmp_path / name, in_two_files=True) for name in "ab")
    wider = as_optimum(tmp_path / "wider", make_weights(wide=(WIDE, 64 * WIDE, WIDE)))
    (wider / "model.onnx").replace(b / "decoder_with_past_model.onnx")
    saved = tmp_path / "both.opm"
    done = call("compare", a, b, *RACE, "--fail-if-slower", "50%", "--json", "-o", saved)
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    prefill, decode = result["generation"]["phases"]
    assert (result["gate"], decode["gate"], decode["verdict"]) == ("failed", "failed", "slower")
    assert prefill["gate"] != "failed"
    assert decode["layers"][0]["pattern"].startswith("/model/layers.1/mlp/")
    assert list(phases(report("compare", saved))) == [("prefill", 8), ("decode", 8)]


def test_logits_that_differ_on_generated_ids_are_not_scored(tmp_path):
    sides = as_genai(tmp_path / "a"), as_genai(tmp_path / "b", make_weights(noise=0.3))
    result = report("compare", *sides, *RACE)
    assert result["outputs"] is None
    assert "outputs_need_text" in codes(result)


def test_tune_races_each_phase(tmp_path):
    result = report("tune", as_gguf(tmp_path / "m.gguf"), *NEW, *RACE)
    assert [(one["name"], one["value"]) for one in result["trials"]] == [
        ("flash-attn", "on"),
        ("flash-attn", "off"),
    ]
    for trial in result["trials"]:
        assert [phase["name"] for phase in trial["phases"]] == ["prefill", "decode"]


def test_a_text_gives_the_same_tokens_however_it_was_saved(tmp_path):
    folder, saved = as_genai(tmp_path / "genai"), tmp_path / "logits.npz"
    path = tmp_path / "windows.txt"
    path.write_bytes(TEXT.replace("\n", "\r\n").encode("utf-16"))
    run(folder, *SHORT, "--text", path, "--save-outputs", saved)
    assert len(np.load(saved)["logits"]) == len(tokenizer().encode(TEXT).ids)
    path.write_bytes("façade".encode("latin-1"))
    assert "not UTF-8 text" in error("run", folder, "--text", path)
    path.write_bytes(b"")
    assert "the file is empty" in error("run", folder, "--text", path)


def test_bad_requests_are_refused_with_their_cause(tmp_path, model, words):
    folder = as_genai(tmp_path / "genai")
    assert "limit of 4096" in error("run", folder, "--context", 4090)
    assert "each from 1" in error("run", folder, "--context", "0,8")
    assert "no KV cache" in error("run", model, "--context", 8)
    assert "not decoders with a phase in common" in error("compare", folder, model)
    (folder / "tokenizer.json").unlink()
    assert "no tokenizer.json" in error("run", folder, "--text", words)
    (folder / "genai_config.json").unlink()
    assert "no genai_config.json" in error("run", folder / "model.onnx", "--context", 8)


@pytest.mark.skipif("OPMETER_DECODERS" not in os.environ, reason="./dev test --full exports them")
@pytest.mark.parametrize("name", ["smollm_genai", "smollm_optimum", "smollm_q4_0.gguf", "whisper"])
def test_real_decoders_are_linked_and_counted(name):
    flags = ["--runtime-lib", CACHE / "llama" / "fast"] if name.endswith(".gguf") else []
    found = phases(report("run", CACHE / "models" / name, *flags))
    assert list(found) == [("prefill", 128), ("decode", 128)]
    for phase in found.values():
        assert phase["linked_share"] >= 0.99
        assert phase["roofline"]["modelled_share"] >= 0.95
