"""`opmeter optimize` beside other optimisers, and under budgets: optimize.py CACHE [PART...]

The parts are classifier, exact, distilbert and resnet.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
from harness import describe_machine, opmeter

MOST_SLOWER = 1.03
PEERS = "onnxslim", "transformers", "olive"
# By file: its exporter, its kind for the transformer optimiser, and its input flags.
MODELS: dict[str, tuple[str, str, list[str]]] = {
    "ppocr_cls.onnx": ("Paddle2ONNX", "bert", ["--shape", "x=1x3x48x192"]),
    "ppocr_rec.onnx": ("Paddle2ONNX", "bert", ["--shape", "x=1x3x48x320"]),
    "ppocr_det.onnx": ("Paddle2ONNX", "bert", ["--shape", "x=1x3x320x320"]),
    "magika.onnx": ("tf2onnx", "bert", []),
    "silero.onnx": ("TorchScript", "bert", ["--shape", "input=1x576"]),
    "minilm.onnx": ("TorchScript", "bert", ["--dim", "sequence_length=32"]),
    "resnet18.onnx": ("TorchScript", "bert", []),
    "distilbert/model.onnx": ("Optimum", "bert", ["--dim", "sequence_length=32"]),
    "distilgpt2/model.onnx": ("Optimum", "gpt2", ["--dim", "sequence_length=32"]),
    "dinov2.onnx": ("torch.export", "vit", []),
}


def interval(ratio: Any) -> str:
    return f"{ratio['estimate']:.2f} ({ratio['low']:.2f} to {ratio['high']:.2f})"


def optimize(model: Path, out: Path, *flags: object) -> tuple[Any, Path, float]:
    """The report, the model to deploy, and the seconds that it took."""
    start = time.monotonic()
    result = opmeter("optimize", model, "-o", out, *flags)
    return result, out if result["written"] else model, time.monotonic() - start


def kept(result: Any) -> str:
    names = [step["name"] for step in result["steps"] if step["kept"] and step["value"] is None]
    return "; ".join(names) or "nothing"


def against_peer(cache: Path, peer: str, name: str, ours: Path, scratch: Path) -> tuple[str, bool]:
    """The cell of the table, and whether the target holds."""
    _, kind, flags = MODELS[name]
    model, theirs = cache / "models" / name, scratch / f"{peer}.onnx"
    python, script = cache / "export-environment/bin/python", Path(__file__).with_name("peers.py")
    words = [str(word) for word in (python, script, peer, kind, model, theirs)]
    if subprocess.run(words, cwd=scratch, capture_output=True, check=False).returncode != 0:
        return "failed", True
    try:
        race = opmeter("compare", theirs, ours, *flags, "--seconds", 8)
    except SystemExit:
        return "does not run", True
    if not race["outputs"] or not race["outputs"]["equal"]:
        return "other outputs", True
    return interval(race["ratio"]), race["ratio"]["low"] <= MOST_SLOWER


def exact(cache: Path) -> bool:
    holds = True
    print("| Model | Exporter | Kept | Seconds | Original |", " | ".join(PEERS), "|")
    for name, (exporter, _, flags) in MODELS.items():
        with tempfile.TemporaryDirectory() as folder:
            model, scratch = cache / "models" / name, Path(folder)
            # Two of the peers use the runtime's own operators, so that is the equal setting.
            result, ours, seconds = optimize(
                model, scratch / "ours.onnx", *flags, "--allow-runtime-ops"
            )
            cells = [against_peer(cache, peer, name, ours, scratch) for peer in PEERS]
        own = interval(result["ratio"]) if result["written"] else "1"
        holds &= all(is_met for _, is_met in cells)
        row = name, exporter, kept(result), f"{seconds:.0f}", own, *(text for text, _ in cells)
        print("|", " | ".join(row), "|", flush=True)
    return holds


def classifier(cache: Path) -> bool:
    name = "ppocr_cls.onnx"
    with tempfile.TemporaryDirectory() as folder:
        result, _, seconds = optimize(cache / "models" / name, Path(folder, name), *MODELS[name][2])
    error = result["outputs"]["shared"][0]["largest_error"]
    print(f"{name}: {interval(result['ratio'])}, largest error {error:.1e}, in {seconds:.0f} s")
    return bool(1 / result["ratio"]["estimate"] >= 1.5 and error <= 1e-5 and seconds <= 120)


def choices(model: Path, samples: Path) -> np.ndarray:
    """From the runtime's own Python API."""
    session = ort.InferenceSession(model)
    first = onnx.load(model).graph.input[0].name
    loaded = (np.load(file) for file in sorted(samples.iterdir()))
    feeds = ({first: one} if isinstance(one, np.ndarray) else dict(one) for one in loaded)
    return np.array([session.run(None, feed)[0].argmax() for feed in feeds])


def lossy(model: Path, samples: Path, budgets: list[int], *flags: object) -> list[float]:
    """The gain at each budget, which is 0 where samples that opmeter never had fall short of it."""
    truth, gains = choices(model, samples / "unseen"), []
    print("| Budget | Kept | Seconds | Time over the original's | Judged | Bound | Never given |")
    for budget in budgets:
        with tempfile.TemporaryDirectory() as folder:
            given = "--inputs", samples / "given", "--min-agreement", f"{budget}%", *flags
            result, ours, seconds = optimize(model, Path(folder, "ours.onnx"), *given)
            row = [f"{budget}%", kept(result), f"{seconds:.0f}"]
            gains.append(1 / result["ratio"]["estimate"] if result["written"] else 1)
            if result["lossy"]:
                agreement = np.mean(choices(ours, samples / "unseen") == truth)
                judged = result["outputs"]["shared"][0]["top1_agreement"]
                shares = judged, result["least_agreement"], agreement
                row += [interval(result["ratio"]), *(f"{share:.1%}" for share in shares)]
                gains[-1] *= 100 * agreement >= budget
        print("|", " | ".join(row), "|", flush=True)
    return gains


def main(cache: Path, parts: list[str]) -> bool:
    models = cache / "models"
    print(describe_machine())
    targets = {
        "classifier": lambda: classifier(cache),
        "exact": lambda: exact(cache),
        "distilbert": lambda: (
            lossy(models / "distilbert/model.onnx", models / "sentences", [97])[0] >= 1.4
        ),
        "resnet": lambda: (
            max(
                lossy(
                    models / "resnet18.onnx", models / "crops", [99, 95, 90, 80], "--seconds", 120
                )
            )
            > 1
        ),
    }
    missed = [name for name in parts or targets if not targets[name]()]
    print(f"MISSED: {', '.join(missed)}" if missed else "Every target is met.")
    return not missed


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), sys.argv[2:]))
