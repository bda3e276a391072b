"""Another optimiser's exact result, with its defaults: peers.py PEER KIND MODEL OUT

It runs in an environment with requirements/export.txt, and writes in the working folder.
"""

import os
import shutil
import sys
from pathlib import Path


def main(peer: str, kind: str, model: str, out: str) -> None:
    # Unless it is in CI, Olive reports its start before it reads its own switch.
    os.environ |= {"CI": "1", "OLIVE_DISABLE_TELEMETRY": "1", "ORT_DISABLE_TELEMETRY": "1"}
    if peer == "onnxslim":
        import onnxslim

        onnxslim.slim(model, out)
    elif peer == "transformers":
        from onnxruntime.transformers.optimizer import optimize_model

        optimize_model(model, kind).save_model_to_file(out)
    else:
        from olive.workflows import run

        passes = {
            "peephole": {"type": "OnnxPeepholeOptimizer"},
            "fusions": {"type": "OrtTransformersOptimization", "model_type": kind},
        }
        source = {"type": "ONNXModel", "model_path": model}
        run({"input_model": source, "passes": passes, "output_dir": "olive"})
        shutil.move(next(Path("olive").rglob("*.onnx")), out)


if __name__ == "__main__":
    main(*sys.argv[1:])
