"""How much of a real model's resident memory do the parts of `--by memory` explain?

The growth is the peak of the runs, less about what a worker has before it loads a runtime.
"""

import sys
from pathlib import Path

from harness import describe_machine, opmeter

TARGET = 0.9
IDLE_BYTES = 4e6


def main(cache: Path) -> int:
    models = cache / "models"
    llama = "--runtime-lib", cache / "llama" / "new"
    cases: dict[str, list[object]] = {
        "MiniLM, 512 tokens": [models / "minilm.onnx", "--dim", "sequence_length=512"],
        "PP-OCR detector": [models / "ppocr_det.onnx", "--shape", "x=1x3x640x640"],
        "Pose landmarks, heavy": [models / "pose_landmark_heavy.tflite"],
        "SmolLM2, int4 ONNX": [models / "smollm_genai", "--context", 512],
        "SmolLM2, f16 GGUF": [models / "smollm_f16.gguf", "--context", 512, *llama],
    }
    print(describe_machine())
    missed = False
    for name, words in cases.items():
        result = opmeter("run", *words, "--by", "memory", "--runs", 3, "--warmup", 1)
        for phase in (result["generation"] or {"phases": [result]})["phases"]:
            memory = phase["memory"]
            explained = 1 - abs(memory["unexplained_bytes"]) / (
                memory["run_peak_bytes"] - IDLE_BYTES
            )
            missed |= explained < TARGET
            parts = ", ".join(f"{one['name']} {one['bytes'] / 1e6:.1f}" for one in memory["parts"])
            print(f"  {name} {phase.get('name', '')}: {explained:.1%} explained")
            print(f"    run peak {memory['run_peak_bytes'] / 1e6:.1f} MB: {parts}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
