"""A model to import, for tests that need one and no worker."""


def made_up_export(features=2):
    """Its score is the sum of its inputs, x0, x1 and so on."""
    inputs = [{"type": "number", "name": f"x{number}", "centre": 0, "scale": 1} for number in range(features)]
    return {
        "format": "meanmap-model",
        "version": 1,
        "classes": ["no", "yes"],
        "link": "logistic",
        "encoder": {"version": 1, "inputs": inputs},
        "layers": [{"weights": [[1.0]] * features, "bias": [0.0]}],
    }
