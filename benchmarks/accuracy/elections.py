"""Each group's vote from the totals of real elections, whose true tables are known. Nothing is drawn at random."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

from benchmarks.accuracy.data import load
from benchmarks.accuracy.report import print_table
from harness.arrays import frame_of, runtime
from meanmap import pipeline
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats
from meanmap.models.registry import Recipe
from meanmap.pipeline.group_estimates import estimate_groups
from meanmap.tables.datasets import Datasets

OURS = "**meanmap**"
SLACK = 1e-3  # so that a true share of exactly 0 or 1 can be held
LEAST_RATE = 0.01  # matching only multiplies, so it could never move a rate of 0
MOST_SWEEPS, TOLERANCE = 2000, 1e-6


@dataclass(frozen=True)
class District:
    people: Floats  # (bags, groups)
    votes: Floats  # (bags, classes)
    truth: Floats  # (groups, classes), as counts
    truth_by_bag: Floats | None = None  # (bags, groups, classes)

    @classmethod
    def of(cls, cells: Floats) -> "District":
        return cls(cells.sum(axis=2), cells.sum(axis=1), cells.sum(axis=0), cells)

    @property
    def results(self) -> Floats:
        """Each bag's shares of the classes."""
        return shares(self.votes)


def run(data: Path, seeds: int) -> None:
    elections = {
        "New Zealand 2020": list(new_zealand(data)),
        "North Carolina": [north_carolina(data)],
        "registration": [registration(data)],
    }
    errors, ranges = [], []
    for name, districts in elections.items():
        for district in districts:
            overall, by_bag = ours(district)
            errors += [each | {"election": name} for each in compare(district, overall["value"], by_bag)]
            ranges += [
                {"figure": figure, "election": name, "meanmap": value}
                for figure, value in judge_ranges(district, overall).items()
            ]
    print_table("Elections: points of the vote misallocated", errors, "method", "election", "points")
    known = [each for each in errors if "by bag" in each]
    print_table("Elections: points misallocated, precinct by precinct", known, "method", "election", "by bag")
    print_table("Elections: ranges and bounds", ranges, "figure", "election", "meanmap")


def new_zealand(data: Path) -> Iterator[District]:
    """The groups are the party votes, and the classes the candidate votes."""
    truths = load(data, "nz2020_truth").groupby("district")
    for number, units in load(data, "nz2020_units").groupby("district"):
        truth = truths.get_group(number).pivot(index="party", columns="candidate", values="votes")
        wide = units.pivot(index="unit", columns=["side", "option"], values="votes").fillna(0)
        people, votes = wide["party"][truth.index].to_numpy(float), wide["candidate"][truth.columns].to_numpy(float)
        used = people.any(axis=1) & votes.any(axis=1)
        yield District(people[used], votes[used], truth.to_numpy(float))


def north_carolina(data: Path) -> District:
    columns = [race + party for race in ("wh", "bl", "natam") for party in ("dem", "rep", "non")]
    return District.of(load(data, "north_carolina")[columns].to_numpy(float).reshape(-1, 3, 3))


def registration(data: Path) -> District:
    counties = load(data, "registration")
    people = np.c_[counties.X, 1 - counties.X] * counties[["N"]].to_numpy()
    registered = counties[["W1", "W2"]].to_numpy()
    return District.of((people[..., None] * np.stack([registered, 1 - registered], axis=2)).round())


def ours(district: District) -> tuple[dict[str, Floats], Floats]:
    """Each figure of the estimate as (groups, classes), and the shares as (bags, groups, classes)."""
    bags, groups = np.indices(district.people.shape).reshape(2, -1)
    names = [f"g{at}" for at in range(district.people.shape[1])]
    classes = [f"c{at}" for at in range(district.votes.shape[1])]
    frame = frame_of({"bag": bags, "group": [names[at] for at in groups], "people": district.people.ravel()})
    counts = {str(bag): dict(zip(classes, each, strict=True)) for bag, each in enumerate(district.votes.tolist())}
    supervision = {"kind": "proportions", "bag_column": "bag", "weight_column": "people", "counts": counts}
    datasets = Datasets(lambda name, place: frame, Limits())
    sources = pipeline.Sources(dataset="rows", supervision=supervision)
    outcome = pipeline.fit(datasets, sources, Recipe(), runtime())
    found = estimate_groups(datasets, sources, outcome.model, ["group"], runtime(), outcome.statistic.study.estimate)

    by_name = {group["values"]["group"]: group["shares"] for group in found.fields["groups"]}
    overall = {
        figure: np.array([[by_name[name][each][figure] for each in classes] for name in names])
        for figure in ("value", "low", "high", "least", "most")
    }
    cells, by_bag = found.by_bag.to_pandas(), np.zeros((*district.people.shape, len(classes)))
    by_bag[cells.bag.astype(int), pd.Index(names).get_indexer(cells.group)] = cells[[f"share_{c}" for c in classes]]
    return overall, by_bag


def compare(district: District, overall: Floats, by_bag: Floats) -> Iterator[dict[str, Any]]:
    yield {"method": OURS, **judge(district, overall, by_bag)}
    peers = {"neighbourhood model": district.results[:, None]}  # which matches the totals as it is
    for name, peer in {
        "Goodman's regression": partial(goodman, weighted=False),
        "Goodman's, weighted by size": partial(goodman, weighted=True),
        "soft-label LightGBM": soft_labels,
    }.items():
        rates = peer(district)
        peers |= {name: rates[None], f"{name}, matched to totals": matched(district, rates)}
    for name, rates in peers.items():
        yield {"method": name, **judge(district, shares((district.people[..., None] * rates).sum(axis=0)), rates)}


def goodman(district: District, *, weighted: bool) -> Floats:
    """Least squares of the bags' results on their groups' shares. Impossible rates are clipped."""
    roots = np.sqrt(district.people.sum(axis=1, keepdims=True)) if weighted else 1
    rates = np.linalg.lstsq(roots * shares(district.people), roots * district.results)[0]
    return shares(rates.clip(1e-9, 1))


def soft_labels(district: District) -> Floats:
    """Each bag's group appears once for each class, weighted by its people and that class's share of the bag."""
    weights = district.people[..., None] * district.results[:, None]
    _, groups, labels = np.indices(weights.shape).reshape(3, -1)
    one_hot = np.eye(weights.shape[1])
    model = LGBMClassifier(min_child_samples=1, n_jobs=1, verbose=-1)  # a row stands for many people
    return model.fit(one_hot[groups], labels, sample_weight=weights.ravel()).predict_proba(one_hot)


def matched(district: District, rates: Floats) -> Floats:
    """The rates in each bag, scaled by iterative proportional fitting until they give its result."""
    mixes, results = shares(district.people)[..., None], district.results[:, None]
    local = np.tile(shares(rates.clip(LEAST_RATE)), (len(mixes), 1, 1))
    for _ in range(MOST_SWEEPS):
        expected = (mixes * local).sum(axis=1, keepdims=True)
        if np.abs(expected - results).max() < TOLERANCE:
            break
        local = shares(local * results / expected.clip(1e-300))
    return local


def judge(district: District, overall: Floats, by_bag: Floats) -> dict[str, float]:
    figures = {"points": misallocated(overall, district.truth)}
    return (
        figures if district.truth_by_bag is None else figures | {"by bag": misallocated(by_bag, district.truth_by_bag)}
    )


def misallocated(rates: Floats, truth: Floats) -> float:
    """The percentage of people who would have to move to another class to make the table true."""
    return 50 * np.abs(rates * truth.sum(axis=-1, keepdims=True) - truth).sum() / truth.sum()


def judge_ranges(district: District, overall: dict[str, Floats]) -> dict[str, float]:
    true = shares(district.truth)

    def held(low: str, high: str) -> float:
        return np.mean((overall[low] - SLACK <= true) & (true <= overall[high] + SLACK))

    return {
        "share of ranges that hold the truth": held("low", "high"),
        "mean width of a range": np.mean(overall["high"] - overall["low"]),
        "share of bounds that hold the truth": held("least", "most"),
        "mean width of the bounds": np.mean(overall["most"] - overall["least"]),
    }


def shares(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)
