"""Made-up linear models, written as exports, so that a model of any size needs no fit."""

import numpy as np


def linear_export(columns, classes, *, vector=0, mean=0.0, scale=1.0):
    """Of the numbers x0, x1, ..., and of a `vector` v of that length."""
    inputs = [{"type": "number", "name": f"x{at}", "centre": mean, "scale": scale} for at in range(columns)]
    if vector:
        inputs.append({"type": "vector", "name": "v", "centres": [mean] * vector, "scales": [scale] * vector})
    weights = np.random.default_rng(0).normal(size=(columns + vector + 1, 1 if classes == 2 else classes)).round(6)
    return {
        "format": "meanmap-model",
        "version": 1,
        "classes": list(range(classes)),
        "link": "logistic",
        "encoder": {"version": 1, "inputs": inputs},
        "layers": [{"weights": weights[:-1].tolist(), "bias": weights[-1].tolist()}],
    }
