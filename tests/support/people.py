"""Made-up customers whose labels follow a known logistic model."""

import numpy as np
import pandas as pd

LABELS = {"kind": "labels", "column": "churned"}


def customers(count=400, seed=0):
    random = np.random.default_rng(seed)
    age, spend = random.integers(18, 80, count), random.gamma(2, 40, count).round(2)
    plan = random.choice(["basic", "plus", "pro"], count)
    score = 0.09 * (45 - age) + 0.03 * (80 - spend) + 1.5 * (plan == "basic")
    churned = np.where(random.random(count) < 1 / (1 + np.exp(-score)), "yes", "no")
    return pd.DataFrame({"age": age, "spend": spend, "plan": plan, "churned": churned})


def in_bags(frame, size=10):
    """Swap the labels for a bag column, and give each bag's counts."""
    bags = pd.Series(np.arange(len(frame)) // size, index=frame.index).map("b{}".format)
    counts = pd.crosstab(bags, frame.churned).to_dict("index")
    return frame.drop(columns="churned").assign(bag=bags), counts
