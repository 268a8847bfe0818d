"""Ways to supervise a table whose true labels are known, with and without an accident.

Each takes the training rows, whose class is in `y` as 0..K−1, and a random generator. It gives the rows and the
supervision to fit, or None if it does not suit the table.
"""

from itertools import combinations

import numpy as np
import pandas as pd

from harness import kinds
from harness.labels import corrupt, pair_flip, stated
from harness.parties import summary_of

LABELS = {"kind": "labels", "column": "y"}
MISSING_CODE = -666666666  # as in the American Community Survey


def classes(rows):
    return rows.y.max() + 1


def numbers(rows):
    """The columns of measurements, the one that tells most of the class first."""
    measured = rows.drop(columns="y").select_dtypes("number").loc[:, lambda each: each.nunique() > 10]
    return list(measured.corrwith(rows.y == 1).abs().sort_values(ascending=False).index)


def flipped(rows, random, rate):
    return rows.assign(y=corrupt(rows.y.to_numpy(), pair_flip(rate, classes(rows)), random.integers(2**32)))


def bagged(rows, bags):
    counts = pd.crosstab(np.asarray(bags).astype(str), rows.y.to_numpy().astype(str)).to_dict("index")
    return rows.drop(columns="y").assign(bag=bags), {"kind": "proportions", "bag_column": "bag", "counts": counts}


def clean(rows, random):
    return rows, LABELS


def stated_noise(rate):
    return lambda rows, random: (flipped(rows, random, rate), stated(pair_flip(rate, classes(rows))))


def noise_rates(rows, random):
    if classes(rows) > 2:
        return None
    supervision, columns = kinds.noise_rates(None, rows.y.to_numpy())
    return rows.assign(**columns), supervision


def unknown_noise(audited):
    def supervise(rows, random):
        checked = {"checked": rows.y.astype("Int64").head(audited)} if audited else {}
        audit = {"audit_column": "checked"} if audited else {}
        return flipped(rows, random, 0.2).assign(**checked), {"kind": "unknown_noise", "column": "y", **audit}

    return supervise


def positives(found, prior_given=True):
    def supervise(rows, random):
        if classes(rows) > 2:
            return None
        supervision = {"kind": "positive_unlabeled", "column": "y", "positive": 1, "design": "single_sample"}
        prior = {"prior": rows.y.mean()} if prior_given else {}
        return rows.assign(y=rows.y * (random.random(len(rows)) < found)), supervision | prior

    return supervise


def annotators(*error_rates):
    def supervise(rows, random):
        votes = {f"source {at}": flipped(rows, random, rate).y for at, rate in enumerate(error_rates)}
        return rows.drop(columns="y").assign(**votes), {"kind": "annotators", "columns": list(votes)}

    return supervise


def soft_labels(rows, random):
    """From a source that sees the class through Gaussian noise. It cannot see the features, so it is too timid."""
    one_hot = np.eye(classes(rows))[rows.y]
    odds = one_hot.mean(axis=0) * np.exp(1.5 * (1.5 * one_hot + random.normal(size=one_hot.shape)))
    shares = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), rows.index).add_prefix("p")
    return rows.drop(columns="y").join(shares), {"kind": "soft_labels", "columns": {name[1:]: name for name in shares}}


def random_bags(size):
    return lambda rows, random: bagged(rows, np.arange(len(rows)) // size)


def varied_bags(rows, random):
    """Filled by class, so that their shares differ and nothing else does."""
    return bagged(rows, corrupt(rows.y.to_numpy(), random.dirichlet(np.ones(len(rows) // 16), classes(rows))))


def bags_along_a_feature(rows, random):
    strongest = rows[numbers(rows)[0]]
    return bagged(rows, (strongest + random.normal(0, strongest.std(), len(rows))).rank().astype(int) // 16)


def bags_by(key):
    return lambda rows, random: bagged(rows, rows.groupby(key).ngroup())


def reports(noise):
    def supervise(rows, random):
        """On every column and pair of columns, which must be categories."""
        bands = rows.drop(columns="y")
        keys = [*combinations(bands, 1), *combinations(bands, 2)]
        return bands, kinds.marginals(bands, rows.y.to_numpy(), keys, noise, random.integers(2**32))

    return supervise


def is_plain(rows):
    """Two classes, and nothing but numbers."""
    return classes(rows) == 2 and rows.shape == rows.select_dtypes("number").shape


def supplied_mu(rows, random):
    if not is_plain(rows):
        return None
    x, signs = rows.drop(columns="y"), 2 * rows.y - 1
    mu = x.mul(signs, axis=0).mean().to_dict()
    return x, {"kind": "mean_operator", "classes": [0, 1], "label_mean": signs.mean(), "mu": mu}


def parties(rows, random):
    """Each has half of the rows, and the other half of the columns."""
    if not is_plain(rows):
        return None
    halves = (rows[half::2][[*rows.columns.drop("y")[half::2], "y"]] for half in (0, 1))
    return None, {"kind": "peers", "column": "y", "summaries": [summary_of(each).model_dump() for each in halves]}


def repeated(supervise, items=None):
    def with_copies(rows, random):
        rows, supervision = supervise(rows.head(items or len(rows) // 2), random)
        return pd.concat([rows] * 5).sample(frac=1, random_state=0), supervision

    return with_copies


def shuffled(supervise):
    return lambda rows, random: supervise(rows.assign(y=random.permutation(rows.y)), random)


def missing_code(rows, random):
    names = numbers(rows)[:2]
    marked = rows.astype(dict.fromkeys(names, float))
    marked.loc[marked.index[:2], names] = MISSING_CODE
    return marked, LABELS


def low_totals_dropped(rows, random):
    rows, supervision = random_bags(8)(rows, random)
    middle = np.median([total["1"] for total in supervision["counts"].values()])
    counts = {bag: total for bag, total in supervision["counts"].items() if total["1"] > middle}
    return rows, supervision | {"counts": counts}


def labels_dropped(by_class):
    def supervise(rows, random):
        rate = np.where(rows.y == 1, 0.1, 0.9) if by_class else 0.6
        return rows.assign(y=rows.y.astype("Int64").where(random.random(len(rows)) < rate)), LABELS

    return supervise


def misjoined_totals(rows, random):
    rows, supervision = varied_bags(rows, random)
    totals = random.permutation(list(supervision["counts"].values()))
    shares = [{name: count / sum(total.values()) for name, count in total.items()} for total in totals]
    by_bag = dict(zip(supervision.pop("counts"), shares, strict=True))
    return rows, supervision | {"proportions": by_bag}


def unstated_noise(rows, random):
    return flipped(rows, random, 0.35), LABELS


def overstated_noise(rows, random):
    return flipped(rows, random, 0.1), stated(pair_flip(0.35, classes(rows)))


# Every architecture meets the first few of each. The linear model meets them all.
ORDINARY = {
    "clean labels": clean,
    "noise of 0.2, stated": stated_noise(0.2),
    "bags whose shares vary": varied_bags,
    "random bags of 8": random_bags(8),
    "noise of 0.4, stated": stated_noise(0.4),
    "three annotators": annotators(0.1, 0.25, 0.35),
    "noise rates": noise_rates,
    "unknown noise": unknown_noise(0),
    "unknown noise, 200 rows audited": unknown_noise(200),
    "half the positives": positives(0.5),
    "a tenth of the positives": positives(0.1),
    "half the positives, no prior": positives(0.5, prior_given=False),
    "timid soft labels": soft_labels,
    "random bags of 64": random_bags(64),
    "bags that follow a feature": bags_along_a_feature,
    "a supplied μ": supplied_mu,
    "two parties": parties,
}
ACCIDENTS = {
    "shuffled labels, each row five times": repeated(shuffled(stated_noise(0.1)), items=120),
    "totals joined to the wrong bags": misjoined_totals,
    "a code for missing in two rows": missing_code,
    "low totals dropped": low_totals_dropped,
    "noisy labels, each row five times": repeated(stated_noise(0.1)),
    "annotators who guess": shuffled(annotators(0.3, 0.3, 0.3)),
    "one class's labels mostly dropped": labels_dropped(by_class=True),
    "labels dropped at random": labels_dropped(by_class=False),
    "noise of 0.35, taken as none": unstated_noise,
    "noise of 0.1, stated as 0.35": overstated_noise,
}
REPORTS = {f"reports with noise of sd {noise}": reports(noise) for noise in (2, 20, 200)}
