"""Accuracy against label noise for the four networks: uncorrected, with T known and with T estimated.

    python -m benchmarks.accuracy.four_networks --data DIR [--rows 2000 --epochs 4 --images mnist5k]

This is the figure of G. Patrini's talk on weakly supervised learning. It redraws docs/four-networks.svg, which needs
`pip install matplotlib`. At full size it takes well over half an hour of one core for each seed.
"""

import argparse
import io
import logging
from itertools import chain, product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from PIL import Image

import meanmap
from benchmarks.accuracy.chart import line_charts
from benchmarks.accuracy.data import load
from benchmarks.accuracy.fitting import LABELS, UNKNOWN
from benchmarks.accuracy.report import print_table
from harness.labels import corrupt, flip_rates, pair_flip, stated

CHART = Path(__file__).parents[2] / "docs/four-networks.svg"
TEST_ROWS = 1000


def as_png(pixels):
    Image.fromarray(pixels.reshape(28, 28).astype(np.uint8)).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def examples(data, name, architecture):
    """The one column `x` in the form that this architecture reads, and the true class `y` as 0..K−1."""
    if name == "mnist5k":
        table = load(data, name)
        x = list(map(as_png if architecture == "resnet" else list, table.iloc[:, :-1].to_numpy(float)))
    else:
        table = pd.read_parquet(data / "cifar10_train.parquet") if name == "cifar10" else load(data, f"{name}_train")
        x = table.iloc[:, 0]
    return pd.DataFrame({"x": x, "y": pd.factorize(table.iloc[:, -1], sort=True)[0]})


def noise(rate, classes):
    """Two classes flip unequally, since equal rates would leave the best classifier as it is."""
    return flip_rates(rate / 8, rate) if classes == 2 else pair_flip(rate, classes)


def accuracies(train, test, rate, request):
    transition = noise(rate, train.y.nunique())
    noisy = train.assign(y=corrupt(train.y.to_numpy(), transition, request["seed"]))

    def accuracy(supervision):
        return np.mean(meanmap.fit(noisy, supervision, **request).predict(test[["x"]]).labels == test.y)

    plain = accuracy(LABELS)
    known = accuracy(stated(transition)) if rate else plain
    return {"no correction": plain, "known T": known, "estimated T": accuracy(UNKNOWN)}


def measure(arguments, architecture, name, seed, rate):
    logging.getLogger("meanmap").setLevel(logging.ERROR)
    shuffled = examples(arguments.data, name, architecture).sample(frac=1, random_state=seed)
    test, train = shuffled[:TEST_ROWS], shuffled[TEST_ROWS:][: arguments.rows]
    chosen = {"name": architecture} | ({"epochs": arguments.epochs} if arguments.epochs else {})
    found = accuracies(train, test, rate, {"architecture": chosen, "seed": seed})
    shared = {"network": f"{architecture}, {name}", "rate": rate}
    return [shared | {"method": method, "accuracy": value} for method, value in found.items()]


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.accuracy.four_networks", description=__doc__.splitlines()[0]
    )
    parser.add_argument("--data", type=Path, required=True, help="the folder of datasets")
    parser.add_argument("--seeds", type=int, default=3, help="how many splits to average over")
    parser.add_argument("--rows", type=int, help="the most training rows; all by default")
    parser.add_argument("--epochs", type=int, help="the most epochs; each architecture's own by default")
    parser.add_argument("--rates", type=float, nargs="+", default=[0, 0.2, 0.4], help="the noise rates")
    parser.add_argument("--images", choices=["cifar10", "mnist5k"], default="cifar10", help="what the ResNet reads")
    parser.add_argument("--processes", type=int, default=1, help="how many cases to run side by side")
    arguments = parser.parse_args()

    datasets = {"mlp": "mnist5k", "resnet": arguments.images, "word_embedding": "imdb", "lstm": "imdb"}
    cases = product(datasets.items(), range(arguments.seeds), arguments.rates)
    found = Parallel(arguments.processes)(delayed(measure)(arguments, *pair, seed, rate) for pair, seed, rate in cases)
    results = list(chain.from_iterable(found))
    rows = [result | {"case": f"rate {result['rate']:g}, {result['method']}"} for result in results]
    print_table("The four networks", rows, "case", "network", "accuracy")

    means = pd.DataFrame(results).groupby(["network", "method", "rate"], sort=False, as_index=False).mean()
    chart = line_charts(means, panel="network", line="method", x="rate", y="accuracy", x_title="noise rate")
    CHART.write_text(chart, encoding="utf-8")


if __name__ == "__main__":
    main()
