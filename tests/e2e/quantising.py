"""Models for the tests of `optimize` and of `compare --layers`."""

import numpy as np
from models import node, save, weights

WIDTH = 512
BAD = "P2"


def stack(path, is_bad=True, **options):
    """Five layers. In the third, huge weights that meet only zeros leave no bits for the rest."""
    nodes, constants, x = [], {}, "x"
    for layer in range(5):
        matrix = np.roll(weights(WIDTH, WIDTH), layer, 0) * np.float32(1.4 / WIDTH**0.5)
        if layer == 1:
            matrix[:, 0] = 0
        if layer == 2 and is_bad:
            matrix[0] = 30
        constants[f"w{layer}"] = matrix
        nodes += [
            node("MatMul", f"{x} w{layer}", f"p{layer}"),
            node("Tanh", f"p{layer}", f"a{layer}"),
        ]
        x = f"a{layer}"
    nodes[-1] = node("Identity", "p4", "hidden")
    return save(path, nodes, {"x": [1, "rows", WIDTH]}, "hidden", constants, **options)


def samples(folder, count, rows=64):
    folder.mkdir()
    for number in range(count):
        values = np.random.default_rng(number).standard_normal((1, rows, WIDTH), np.float32)
        np.save(folder / f"{number}.npy", values)
    return folder


def lookup(path, depth=2000, **options):
    """A one-hot product, which takes many times as long as the Gather that it stands for."""
    constants = {"depth": np.array(depth), "values": np.float32([0, 1]), "w": weights(depth, 128)}
    nodes = [node("OneHot", "ids depth values", "rows"), node("MatMul", "rows w", "y")]
    return save(path, nodes, {"ids": (7, ["batch", "length"])}, "y", constants, **options)
