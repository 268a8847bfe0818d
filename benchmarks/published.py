"""Test error under label noise beside the published table, and the time of a small fit. Everything goes over HTTP.

The table is from Giorgio Patrini's talk on Patrini, Nielsen, Nock and Carioni, ICML 2016. Its splits and preprocessing
are unknown, so it is a reference point and no like-for-like comparison.

`--data` names a folder with published_noise_table.csv (dataset, p_minus, p_plus, sgd_error, musgd_error) and a CSV for
each dataset in it, whose column `label` is 0 or 1.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.service import temporary_service
from benchmarks.speed import problems

STOCHASTIC = {"method": "two_step", "solver": "mu_sgd"}


def with_noise(frame, p_minus, p_plus, seed):
    """The rows with flipped labels, and the supervision that states the rates."""
    flipped = np.random.default_rng([seed, 1]).random(len(frame)) < np.where(frame.label == 1, p_plus, p_minus)
    supervision = {"kind": "noise_rates", "column": "label", "rates": {"0": p_minus, "1": p_plus}}
    return frame.assign(label=np.where(flipped, 1 - frame.label, frame.label)), supervision


def errors(api, frame, cell, seed):
    """Of each way to fit, on one 80/20 split whose test labels are clean."""
    shuffled, cut = frame.sample(frac=1, random_state=seed), int(0.8 * len(frame))
    test = shuffled.iloc[cut:]
    dataset = api.upload(*with_noise(shuffled.iloc[:cut], cell.p_minus, cell.p_plus, seed))
    as_if_clean = {"supervision": {"kind": "labels", "column": "label"}}
    found = {}
    for name, request in {"our SGD": STOCHASTIC | as_if_clean, "our μSGD": STOCHASTIC, "our default": {}}.items():
        model = api.create("models", dataset=dataset, **request)
        found[name] = np.mean(api.predict(model["id"], test.drop(columns="label"))["labels"] != test.label.to_numpy())
    return found


def noise_table(api, data, seeds):
    results = []
    for cell in pd.read_csv(data / "published_noise_table.csv").itertuples():
        frame = pd.read_csv(data / f"{cell.dataset}.csv")
        published = {"published SGD": cell.sgd_error, "published μSGD": cell.musgd_error}
        place = {"dataset": cell.dataset, "p₋, p₊": f"{cell.p_minus:g}, {cell.p_plus:g}"}
        results += [place | published | errors(api, frame, cell, seed) for seed in range(seeds)]
    return pd.DataFrame(results)


def markdown(results, *by):
    means = results.groupby(list(by), sort=False).mean(numeric_only=True)
    lines = [[*by, *means.columns], ["---"] * (len(by) + len(means.columns))]
    lines += [[*np.atleast_1d(key), *(f"{value:.3f}" for value in row)] for key, row in means.iterrows()]
    lines.append(["**mean**", *[""] * (len(by) - 1), *(f"**{value:.3f}**" for value in means.mean())])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) + "\n"


def small_fit_seconds(api, repeats=11):
    """A default fit to 1,000 made-up rows with noisy labels. The first, which warms the service, is left out."""
    problem = problems.dense(1000, 20)
    dataset = api.upload(*with_noise(pd.DataFrame(problem.x).add_prefix("x").assign(label=problem.y), 0.2, 0.3, 0))
    seconds = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        api.create("models", dataset=dataset)
        seconds.append(time.perf_counter() - start)
    return seconds[1:]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.published", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="without it, only the small fit is timed")
    parser.add_argument("--seeds", type=int, default=5, help="splits a cell (default 5)")
    arguments = parser.parse_args()
    with temporary_service() as api:
        seconds = small_fit_seconds(api)
        if arguments.data:
            results = noise_table(api, arguments.data, arguments.seeds)
            print(markdown(results, "dataset", "p₋, p₊"), markdown(results, "p₋, p₊"), sep="\n")
    print(f"1,000 × 20, request to succeeded: median {np.median(seconds):.2f} s, slowest {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
