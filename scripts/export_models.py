"""Exports the models and the samples of the optimize benchmark: export_models.py FOLDER

It runs in an environment with requirements/export.txt.
"""

import sys
from pathlib import Path

import numpy as np
from export_decoders import export_missing, with_optimum

DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SAMPLES = 2000
PHOTOGRAPHS = [
    *("astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg"),
    *("camera.png", "coins.png", "clock_motion.png"),
]


def with_torch(name: str, result: Path, dynamo: bool) -> None:
    import torch

    if name.startswith("timm/"):
        import timm

        model = timm.create_model(name.removeprefix("timm/"), pretrained=True)
    else:
        from transformers import AutoModel

        model = AutoModel.from_pretrained(name)
    torch.onnx.export(
        model.eval(),
        (torch.zeros(1, 3, 224, 224),),
        result,
        input_names=["image"],
        dynamo=dynamo,
        external_data=False,
        opset_version=18,
    )


def sentences(result: Path) -> None:
    from transformers import AutoTokenizer

    texts = {
        " ".join(text.split())
        for index in Path("/usr/share/games/fortunes").glob("*.dat")
        for text in index.with_suffix("").read_text(errors="replace").split("\n%\n")
    }
    whole = sorted(text for text in texts if 40 <= len(text) <= 400)
    tokenizer = AutoTokenizer.from_pretrained(DISTILBERT)
    order = np.random.default_rng(0).permutation(len(whole))
    for number, place in enumerate(order[: 2 * SAMPLES]):
        folder = result / ("given" if number < SAMPLES else "unseen")
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / f"{number}.npz", **tokenizer(whole[place], return_tensors="np"))


def crops(result: Path) -> None:
    import skimage
    from PIL import Image

    random = np.random.default_rng(0)
    images = [Image.open(Path(skimage.data_dir, name)).convert("RGB") for name in PHOTOGRAPHS]
    for number in range(SAMPLES):
        image = images[number % len(images)]
        side = int(min(image.size) * random.uniform(0.5, 1))
        left, top = (int(random.integers(size - side + 1)) for size in image.size)
        crop = image.resize((224, 224), box=(left, top, left + side, top + side))
        values = (np.asarray(crop) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        folder = result / ("given" if number < 0.6 * SAMPLES else "unseen")
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{number}.npy", values.transpose(2, 0, 1)[None].astype(np.float32))


if __name__ == "__main__":
    export_missing(
        Path(sys.argv[1]),
        {
            "distilbert": lambda to: with_optimum(DISTILBERT, "text-classification", to),
            "distilgpt2": lambda to: with_optimum("distilbert/distilgpt2", "text-generation", to),
            "resnet18.onnx": lambda to: with_torch("timm/resnet18.a1_in1k", to, dynamo=False),
            "dinov2.onnx": lambda to: with_torch("facebook/dinov2-small", to, dynamo=True),
            "sentences": sentences,
            "crops": crops,
        },
    )
