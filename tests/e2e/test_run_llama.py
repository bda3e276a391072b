"""What is particular to llama.cpp, on two releases whose parameters are laid out differently."""

import os
import shutil

import pytest
from command import error, execute, report, run
from decoders import LAYERS, LLAMAS, WEIGHTS, as_gguf, findings, phases

SHORT = "--context", 8
NEW = "--runtime-lib", LLAMAS["new"]


@pytest.fixture
def gguf(tmp_path):
    return as_gguf(tmp_path / "small.gguf")


def types(phase):
    return {op["type"] for op in phase["operators"]}


@pytest.mark.parametrize("build", LLAMAS)
def test_operators_have_the_file_s_own_names_and_options_take_effect(build, gguf):
    flags = "--runtime-lib", LLAMAS[build], *SHORT
    plain = phases(run(gguf, *flags, "--flash-attn", "off", "--cache-type", "f32"))["decode", 8]
    products = {op["name"] for op in plain["operators"] if op["type"] == "MUL_MAT"}
    own = {f"blk.{layer}.{name}" for layer in range(LAYERS) for name in ("kq", "kqv")}
    assert products == own | {f"{name}.weight" for name in WEIGHTS if name != "token_embd"}
    assert {op["calls"] for op in plain["operators"]} == {1}
    folded = {layer["pattern"]: layer["count"] for layer in plain["layers"]}
    assert folded["blk.*.ffn_down.weight"] == LAYERS

    fused = phases(run(gguf, *flags, "--cache-type", "q8_0", "--threads", 1))["decode", 8]
    assert ("FLASH_ATTN_EXT" in types(fused), "FLASH_ATTN_EXT" in types(plain)) == (True, False)
    assert fused["cache_bytes"] < plain["cache_bytes"] / 3
    assert fused["source"]["settings"]["threads"] == "1"
    with open("/proc/cpuinfo") as lines:
        has_avx2 = "avx2" in lines.read()
    if has_avx2:
        assert ("no_vector_instructions" in findings(fused)) == (build == "old")


def test_a_long_context_is_made_up_and_attended_to(gguf):
    decode = phases(run(gguf, *NEW, "--context", 600, "--flash-attn", "on"))["decode", 600]
    (flops,) = {
        op["flops"]
        for op in decode["operators"]
        if op["name"].startswith("blk.0.") and op["family"] == "attention"
    }
    assert 4 * 64 * 600 < flops <= 4 * 64 * 616


def test_a_model_in_parts_runs_through_another_agent(tmp_path, apart):
    as_gguf(tmp_path / "split.gguf", split_max_tensors=12)
    first, second, *_ = sorted(tmp_path.glob("split-*.gguf"))
    assert len(phases(run(first, *NEW, *SHORT, *apart))) == 2
    assert "give the first part" in error("run", second, *NEW)
    second.unlink()
    assert second.name in error("run", first, *NEW)


def test_the_library_is_found_beside_llama_cli(tmp_path):
    prefix = tmp_path / "prefix"
    shutil.copytree(LLAMAS["old"] / "llama_cpp" / "lib", prefix / "lib")
    (prefix / "lib" / "libllama.so").rename(prefix / "lib" / "libllama.v0.1.so")
    (prefix / "bin").mkdir()
    (prefix / "bin" / "llama-cli").touch()
    found = report("doctor", env=os.environ | {"PATH": f"{prefix}/bin:{os.environ['PATH']}"})
    (llama,) = (one for one in found["runtimes"] if one["name"] == "llamacpp")
    assert (llama["found_in"], llama["backends"]) == ("llama-cli on the PATH", ["cpu"])


def test_an_unknown_layout_is_refused(tmp_path, gguf):
    """This library is the real one, but for the defaults by which the layout is known."""
    source, library = tmp_path / "other.c", tmp_path / "libllama.so.9"
    source.write_text(
        "struct P { int n[60]; };\n"
        "struct P llama_context_default_params(void) { return (struct P){{512, 2048, 512, 1}}; }\n"
    )
    real = LLAMAS["new"] / "llama_cpp" / "lib"
    linking = "-Wl,--no-as-needed", f"-L{real}", "-lllama", f"-Wl,-rpath,{real}"
    execute("cc", "-shared", "-fPIC", source, "-o", library, *linking)
    message = error("run", gguf, "--runtime-lib", library)
    assert "does not know this llama.cpp's context parameters" in message


@pytest.mark.sanitized
def test_files_and_flags_that_cannot_run_are_refused(tmp_path, gguf):
    assert "takes only tokens" in error("run", gguf, *NEW, "--dim", "n=1")
    assert "no such device" in error("run", gguf, *NEW, "--gpu-layers", 2)
    assert "needs --flash-attn on" in error(
        "run", gguf, *NEW, "--cache-type", "q4_0", "--flash-attn", "off"
    )
    assert "no decoder" in error("run", as_gguf(tmp_path / "clip.gguf", architecture="clip"), *NEW)
    unknown = as_gguf(tmp_path / "new.gguf", architecture="unheard")
    assert "unknown model architecture" in error("run", unknown, *NEW, status=4)
    whole = gguf.read_bytes()
    for size in 6, 100, 20_000, len(whole) // 2:
        gguf.write_bytes(whole[:size])
        assert "cut short" in error("run", gguf, *NEW)
