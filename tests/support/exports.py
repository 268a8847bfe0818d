"""A model to import, for tests that need one and no worker."""

from harness.exports import linear_export


def made_up_export(features=2):
    """Its score is the sum of its inputs, x0, x1 and so on."""
    layers = [{"weights": [[1.0]] * features, "bias": [0.0]}]
    return linear_export(features, 2) | {"classes": ["no", "yes"], "layers": layers}
