"""The bank's subscriptions, known only from a noisy report on each of six columns and each pair of them."""

import logging
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder

import meanmap
from benchmarks.accuracy.data import load
from benchmarks.accuracy.report import print_table
from harness.kinds import marginals
from meanmap.core.matrix import Floats

COLUMNS = ["job", "month", "poutcome", "contact", "housing", "age"]
KEYS = [*combinations(COLUMNS, 1), *combinations(COLUMNS, 2)]
SETTINGS = {"noise sd 5": (5, 1.0), "noise sd 20": (20, 1.0), "noise sd 5, a tenth of the rows": (5, 0.1)}
PRIOR_ROWS = (0, 30, 300)


def run(data: Path, seeds: int) -> None:
    logging.getLogger("meanmap").setLevel(logging.ERROR)  # or a rare age in the test rows is reported
    bank = load(data, "bank")
    frame = bank.assign(age="a" + (bank.age // 10).astype(str), y=(bank.iloc[:, -1] == "yes").astype(int))
    results = [result for seed in range(seeds) for result in compare(frame, seed)]
    print_table(f"Ad reports: {len(KEYS)} overlapping reports on bank", results, "method", "setting", "AUC")


def compare(frame: pd.DataFrame, seed: int) -> Iterator[dict[str, Any]]:
    shuffled, cut = frame.sample(frac=1, random_state=seed), int(0.8 * len(frame))
    train, test, y = shuffled[COLUMNS][:cut], shuffled[COLUMNS][cut:], shuffled.y[:cut].to_numpy()
    ceilings = {
        "true labels, logistic regression": [logistic(train, y, test)],
        "true labels, LightGBM": [boosted(train, y, test)],
    }
    for setting, (noise, sampled) in SETTINGS.items():
        supervision, rows = marginals(train, y, KEYS, noise, seed), train[: int(sampled * cut)]
        candidates = ceilings | {
            "**meanmap**": [meanmap.fit(rows, supervision).predict(test).scores],
            "soft-label LightGBM": [
                boosted(rows, soft_labels(rows, supervision["reports"], prior), test) for prior in PRIOR_ROWS
            ],
        }
        for method, scores in candidates.items():  # the peer gets its best setting, picked on the test rows
            best = max(roc_auc_score(shuffled.y[cut:], each) for each in scores)
            yield {"method": method, "setting": setting, "AUC": best}


def logistic(train: pd.DataFrame, y: Floats, test: pd.DataFrame) -> Floats:
    """On the reports' cells, which are our features too."""

    def crossed(rows: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({"|".join(key): rows[key[0]] + "|" + rows[key[-1]] for key in KEYS})

    encoder = OneHotEncoder(handle_unknown="ignore")
    model = LogisticRegression(C=0.05, max_iter=300).fit(encoder.fit_transform(crossed(train)), y)
    return model.decision_function(encoder.transform(crossed(test)))


def boosted(train: pd.DataFrame, chances: Floats, test: pd.DataFrame) -> Floats:
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    model = LGBMRegressor(objective="cross_entropy", n_jobs=1, verbose=-1)
    return model.fit(encoder.fit_transform(train), chances).predict(encoder.transform(test))


def soft_labels(rows: pd.DataFrame, reports: list[dict[str, Any]], prior: int) -> Floats:
    """The mean rate of each row's cells. Noise swamps a small cell, so each gets `prior` rows at the overall rate."""
    first, rates = reports[0]["dataset"], []
    overall = first["class_1"].sum() / first["size"].sum()
    for report in reports:
        cells = rows.merge(report["dataset"], how="left", on=report["key"])
        rates.append(((cells["class_1"] + prior * overall) / (cells["size"] + prior)).clip(0, 1))
    return np.mean(rates, axis=0)
