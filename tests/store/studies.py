"""Made-up fits that together use every supervision, architecture and type of column, for `make_fixture`."""

import json

import numpy as np
import pandas as pd

from harness import kinds
from harness.processes import meanmap
from harness.service import ok
from tests.support.embedding import reviews
from tests.support.people import LABELS, customers, in_bags
from tests.support.pictures import file_of, in_base64, stripes

PINNED = {"method": "two_step", "l2": 0.01}  # one optimum, whatever later solvers and defaults do
QUICK = {"l2": 0.01}
NETWORKS = {
    "mlp": {"hidden": [4]},
    "resnet": {"channels": 4, "epochs": 1},
    "word_embedding": {"dimensions": 4, "epochs": 2},
    "lstm": {"dimensions": 4, "units": 4, "epochs": 2},
}

_Y = {"kind": "labels", "column": "y"}


def every_study(api, folder):
    """Each one's name, some rows to score, and the request for its model."""
    for name, (frame, supervision, recipe) in (_of_customers() | _of_features() | _of_architectures()).items():
        yield name, frame, {"dataset": api.upload(frame, supervision)} | recipe
    yield from _of_several_tables(api, folder)


def with_every_type(frame):
    random, count = np.random.default_rng(0), len(frame)
    return frame.assign(
        spend=frame.spend.mask(random.random(count) < 0.1),
        member=random.random(count) < 0.5,
        joined=(pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 700, count), "D")).astype(str),
        taste=[json.dumps(vector) for vector in random.normal(size=(count, 3)).round(2).tolist()],
        note=[" ".join(random.choice(["late", "bill", "happy", "slow", "call", "again"], 8)) for _ in range(count)],
    )


def _of_customers():
    frame = customers(300)
    bags, counts = in_bags(frame.sort_values("age", ignore_index=True))
    proportions = {"kind": "proportions", "bag_column": "bag", "counts": counts}
    matrix = {"basic": {"basic": 0.9, "plus": 0.1}, "plus": {"plus": 1}, "pro": {"pro": 0.8, "plus": 0.2}}
    rates = LABELS | {"kind": "noise_rates", "rates": {"yes": 0.1, "no": 0.05}}
    some_known = frame.assign(churned=frame.churned.where((frame.churned == "yes") & (frame.index % 2 == 0)))
    positives = LABELS | {
        "kind": "positive_unlabeled",
        "positive": "yes",
        "prior": 0.55,
        "design": "single_sample",
        "classes": ["no", "yes"],
    }
    released = {"kind": "mean_operator", "classes": [0, 1], "label_mean": 0.1, "mu": {"age": -3, "spend": -8}}
    x, y = frame[["age", "spend"]], (frame.churned == "yes").to_numpy().astype(int)
    votes, voted = kinds.annotators(x, y)
    soft, shares = kinds.soft_labels(((x - x.mean()) / x.std()).to_numpy(), y)
    return {
        "labels": (with_every_type(frame), LABELS, PINNED),
        "proportions": (bags, proportions | {"estimator": {"name": "mean_map"}}, PINNED),
        "noise_rates": (frame, rates, PINNED | {"loss": "square"}),
        "transition_matrix": (frame, {"kind": "transition_matrix", "column": "plan", "matrix": matrix}, PINNED),
        "positive_unlabeled": (some_known, positives, PINNED),
        "mean_operator": (x, released, PINNED),
        "unknown_noise": (frame, LABELS | {"kind": "unknown_noise"}, {}),
        "likelihood": (bags, proportions, {"method": "likelihood"}),
        "annotators": (x.assign(**voted), votes, QUICK),
        "soft_labels": (x.assign(**shares).round(4), soft, QUICK),
        "weights": (frame.assign(people=1 + frame.index % 3), LABELS | {"weight_column": "people"}, QUICK),
    }


def _of_features():
    frame, numbers = customers(120), np.arange(2200)
    shops = pd.DataFrame({"shop": [f"s{number // 2}" for number in numbers], "y": numbers // 2 % 2})
    crossed = {"features": {"crosses": [["plan", "side"]]}}
    return {
        "wild": (frame.assign(spend=frame.spend.mask(frame.index == 3, -666666666)), LABELS, QUICK),
        "crosses": (frame.assign(side=["left", "right"] * 60), LABELS, QUICK | crossed),
        "many_levels": (shops, _Y, QUICK),
        "embedded": (reviews(60), _Y | {"column": "happy"}, QUICK | {"features": {"embed": ["review"]}}),
    }


def _of_architectures():
    frame, y = with_every_type(customers(300)), np.arange(40) % 2
    texts = reviews(60).rename(columns={"happy": "y"})
    photos = pd.DataFrame({"photo": [in_base64(file_of(each)) for each in stripes(y)], "y": y})
    read = {"mlp": (customers(120), LABELS), "resnet": (photos, _Y), "word_embedding": (texts, _Y), "lstm": (texts, _Y)}
    return {
        "additive": (frame, LABELS, {"architecture": {"name": "additive"}}),
        "trees": (frame, LABELS, {"architecture": {"name": "trees", "rounds": 5}}),
        "auto": (customers(300), LABELS, {"architecture": {"name": "auto"}}),
    } | {name: (*read[name], {"architecture": {"name": name, **own}}) for name, own in NETWORKS.items()}


def _of_several_tables(api, folder):
    y = np.arange(120) % 2
    x = (np.random.default_rng(0).normal(size=(120, 2)) + y[:, None]).round(2)
    bands, reported = kinds.banded(x), kinds.marginals(kinds.banded(x), y, [["x0"], ["x1"]])
    reports = [each | {"dataset": api.upload(each["dataset"])} for each in reported["reports"]]
    yield "marginals", bands, QUICK | {"dataset": api.upload(bands, reported | {"reports": reports})}

    rows = pd.DataFrame(x, columns=["bank", "shop"]).assign(y=y, region=np.array([*"nsw"])[np.arange(120) % 3])
    for estimator, flags in {"moment_completion": (), "rados": ("--shared", "region")}.items():
        summaries = []
        for party in ("bank", "shop"):
            rows[[party, "region", "y"]].to_csv(file := folder / f"{party}.csv", index=False)
            summary = meanmap("summarize", file, "--column", "y", "--estimator", estimator, *flags)
            summaries.append(json.loads(summary.stdout))
        peers = {"kind": "peers", "column": "y", "shared": ["region"], "estimator": {"name": estimator}}
        yield estimator, rows, {"supervision": peers | {"summaries": summaries}}

    frame = customers(120).assign(bag=[f"b{row % 12}" for row in range(120)])
    totals = {"kind": "proportions", "bag_column": "bag", "totals": {"key": "bag", "counts": ["no", "yes"]}}
    files = {
        "file": ("people.csv", frame.drop(columns="churned").to_csv(index=False)),
        "totals": ("totals.csv", pd.crosstab(frame.bag, frame.churned).to_csv()),
    }
    both = ok(api.post("/v1/datasets", data={"supervision": json.dumps(totals)}, files=files))
    yield "totals_file", frame, QUICK | {"dataset": both["id"]}

    capped = pd.DataFrame({"income": ["250,000+", "2,500-", *(f"{30 + row},500" for row in range(118))], "y": y})
    described = {"bounds": True, "supervision": json.dumps(_Y)}
    bounded = ok(api.post("/v1/datasets", params=described, content=capped.to_csv(index=False)))
    yield "bounds", capped, QUICK | {"dataset": bounded["id"]}

    lines = "".join(f"{label} {1 + label}:0.5 {3 + row % 5}:2\n" for row, label in enumerate(y))
    described = {"supervision": json.dumps(_Y | {"column": "label"})}
    sparse = ok(api.post("/v1/datasets", data=described, files={"file": ("rows.svm", lines)}))
    scored = pd.DataFrame({sparse["columns"][-1]["name"]: ["1:0.5 3:2", "2:0.5 4:2"]})
    yield "sparse", scored, QUICK | {"dataset": sparse["id"]}
