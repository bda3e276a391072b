"""Exports real decoders as their users would: export_decoders.py FOLDER LLAMA_QUANTIZE

It runs in an environment with requirements/export.txt, whose folder `genai` has export-genai.txt.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
WHISPER = "openai/whisper-tiny"


def run(*words: object) -> None:
    done = subprocess.run(
        [str(word) for word in words], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise SystemExit(done.stdout + done.stderr)


def smollm() -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(SMOLLM, allow_patterns=["*.json", "*.txt", "*.safetensors"]))


def with_genai(result: Path) -> None:
    python = "env", f"PYTHONPATH={Path(sys.prefix, 'genai')}", sys.executable
    builder = *python, "-m", "onnxruntime_genai.models.builder"
    run(*builder, "-i", smollm(), "-o", result, "-p", "int4", "-e", "cpu", "-c", f"{result}.cache")


def with_optimum(model: object, task: str, result: Path) -> None:
    command = Path(sys.executable).with_name("optimum-cli")
    run(command, "export", "onnx", "--model", model, "--task", task, result)


def describe_llama(writer: Any, source: Path, config: Any) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    special = {one["id"] for one in tokenizer["added_tokens"]}
    normal, control = 1, 3
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(ids, key=ids.get))
    writer.add_token_types([control if one in special else normal for one in range(len(ids))])
    writer.add_token_merges(
        [one if isinstance(one, str) else " ".join(one) for one in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def as_gguf(result: Path) -> None:
    import gguf
    from safetensors.torch import load_file

    source = smollm()
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(result, "llama")
    describe_llama(writer, source, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in load_file(source / "model.safetensors").items():
        array = tensor.float().numpy()
        # llama.cpp rotates neighbouring elements of a head, and the checkpoint its two halves.
        if count := heads.get(name.split(".")[-2]):
            array = array.reshape(count, 2, -1, array.shape[1]).swapaxes(1, 2).reshape(array.shape)
        own_name = names.get_name(name, try_suffixes=(".weight",))
        assert own_name is not None
        writer.add_tensor(own_name, array.astype("float16") if array.ndim > 1 else array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def export_missing(folder: Path, exports: dict[str, Callable[[Path], None]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, export in exports.items():
        if (folder / name).exists():
            continue
        print(f"dev: exporting {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            export(Path(scratch, name))
            Path(scratch, name).replace(folder / name)


def main(folder: Path, quantize: Path) -> None:
    exports: dict[str, Callable[[Path], None]] = {
        "smollm_genai": with_genai,
        "smollm_optimum": lambda to: with_optimum(smollm(), "text-generation-with-past", to),
        "whisper": lambda to: with_optimum(WHISPER, "automatic-speech-recognition-with-past", to),
        "smollm_f16.gguf": as_gguf,
        "smollm_q4_0.gguf": lambda to: run(quantize, folder / "smollm_f16.gguf", to, "Q4_0"),
    }
    export_missing(folder, exports)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
