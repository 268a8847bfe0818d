"""A made-up table that no line fits, with a column of each common type."""

import numpy as np
import pandas as pd
from scipy.special import expit

LABELS = {"kind": "labels", "column": "y"}


def claims(count, seed=0):
    """The score is U-shaped in `age`, and a missing `income` counts for `plan` a or c and against the others."""
    random = np.random.default_rng(seed)
    age, plan = random.uniform(20, 80, count).round(1), random.choice(list("abcde"), count)
    income = np.where(random.random(count) < 0.3, np.nan, random.lognormal(10, 0.5, count).round())
    notes = np.char.add(random.choice(["urgent call about it", "routine call about it"], count), " number ")
    numbers = random.integers(30, size=count).astype(str)
    frame = pd.DataFrame({"age": age, "income": income, "plan": plan, "note": np.char.add(notes, numbers)})
    frame["idle"] = random.normal(size=count).round(3)
    return frame.assign(y=(random.random(count) < expit(true_scores(frame))).astype(int))


def true_scores(frame):
    by_plan = np.where(frame.plan.isin(["a", "c"]), 3, -3) * frame.income.isna()
    return (((frame.age - 50) / 12) ** 2 - 2 + by_plan + frame.note.str.startswith("urgent") - 0.5).to_numpy()
