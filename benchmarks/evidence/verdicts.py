"""The verdict as a classifier of failure, on public data whose true labels are known.

A model *keeps* a share of the log-loss, on test rows, that the same architecture gains over a constant from true
labels. Under half is bad, and over 0.9 is good.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

import meanmap
from benchmarks.accuracy import elections
from benchmarks.accuracy.data import load
from benchmarks.evidence.report import Targets, table
from benchmarks.evidence.situations import ACCIDENTS, LABELS, ORDINARY, REPORTS, bags_by
from meanmap.client import MeanmapError

BAD, GOOD, LEAST_SOUND = 0.5, 0.9, 0.8
LEVELS = ("sound", "unchecked", "caution", "unreliable")
# The situations whose supervision is biased in a way that need leave no trace, each with the note that must say so.
UNTESTABLE = {
    "noise of 0.35, taken as none": "taken_on_trust",
    "noise of 0.1, stated as 0.35": "taken_on_trust",
    "timid soft labels": "taken_on_trust",
    "their votes": "taken_on_trust",
    "a row per vote": "taken_on_trust",
    "real totals": "bags_differ",
}

SMALL, LARGE = ("german", "diabetes", "vehicle"), ("adult", "bank", "magic", "phoneme")
# Each architecture's tables, its training rows, and how many of the ordinary situations and the accidents it meets.
ARCHITECTURES = {
    "linear": ((*LARGE, *SMALL), 4000, None, None),
    "additive": (("magic", "diabetes"), 2000, 5, 4),
    "trees": (("magic", "diabetes"), 2000, 5, 4),
    "auto": (("phoneme",), 2000, 4, 3),
    "mlp": (("phoneme",), 2000, 3, 2),
    "word_embedding": (("imdb_train",), 1000, 2, 1),
    "lstm": (("imdb_train",), 1000, 2, 1),
    "resnet": (("cifar10_train",), 600, 2, 1),
}
NATURAL_BAGS = {
    "bank": (["month", "day"], ["month"], ["campaign"], ["job", "education"], ["age"]),
    "adult": (["occupation", "workclass"], ["native_country"], ["age"], ["education"]),
}
VOTES = ("music", "weather", "agnews", "youtube", "trec")


@dataclass(frozen=True)
class Problem:
    """True labels, in `y`, to train on and to test by; and the other ways to supervise the training rows."""

    name: str
    train: pd.DataFrame
    test: pd.DataFrame
    situations: dict[str, tuple[str, Callable]]  # each with its line in the table
    weight_column: str | None = None

    def gain(self, model):
        weights = self.test[self.weight_column] if self.weight_column else np.ones(len(self.test))
        own = self.train[self.weight_column] if self.weight_column else pd.Series(1, self.train.index)
        constant = self.test.y.map(own.groupby(self.train.y).sum() / own.sum()).to_numpy()
        answer = model.predict(self.test.drop(columns="y"))
        columns = pd.Index(map(str, answer.classes)).get_indexer(self.test.y.astype(str))
        chances = np.where(columns < 0, 0, np.array(answer.probabilities)[np.arange(len(columns)), columns])
        return np.average(np.log(chances.clip(1e-4) / constant.clip(1e-4)), weights=weights)


def run(data, seeds, architectures):
    logging.getLogger("meanmap").setLevel(logging.ERROR)
    results = [
        result
        for seed in seeds
        for architecture in architectures or ARCHITECTURES
        for problem in problems(data, architecture, seed)
        for result in judge(problem, architecture, seed)
    ]
    return tabulate(pd.DataFrame(results))


def problems(data, architecture, seed):
    names, most, ordinary, accidents = ARCHITECTURES[architecture]
    situations = {name: ("no accident", each) for name, each in islice(ORDINARY.items(), ordinary)}
    situations |= {name: ("a planted accident", each) for name, each in islice(ACCIDENTS.items(), accidents)}
    for name in names:
        yield Problem(name, *split(labelled(data, name), most, seed), situations)
    if architecture == "linear":
        yield from real_bags(data, seed)
        yield from precincts(data)
        yield from real_votes(data)


def labelled(data, name):
    path = data / f"{name}.parquet"
    frame = pd.read_parquet(path).query("label in label.unique()[:3]") if path.exists() else load(data, name)
    return frame.iloc[:, :-1].assign(y=np.unique(frame.iloc[:, -1], return_inverse=True)[1])


def split(frame, most, seed):
    shuffled, cut = frame.sample(frac=1, random_state=seed).reset_index(drop=True), int(0.7 * len(frame))
    return shuffled[:cut].head(most), shuffled[cut:].head(min(most, 3000))


def real_bags(data, seed):
    """Totals by the days and groups of a real campaign or census, and reports on four of its categories."""
    line = "campaigns and censuses"
    for name, keys in NATURAL_BAGS.items():
        train, test = split(labelled(data, name), 12_000, seed)
        yield Problem(name, train, test, {f"real totals by {' and '.join(key)}": (line, bags_by(key)) for key in keys})
        few = [*train.select_dtypes(exclude="number").nunique().loc[lambda counts: counts < 16].index[-4:], "y"]
        yield Problem(name, train[few], test[few], {title: (line, each) for title, each in REPORTS.items()})


def precincts(data):
    """The truth is each group's vote, which is both the training and the test table."""
    districts = {f"New Zealand {at}": each for at, each in enumerate(elections.new_zealand(data)) if at % 6 == 0}
    districts |= {"North Carolina": elections.north_carolina(data), "registration": elections.registration(data)}
    for name, district in districts.items():
        (groups, choices), (bags, members) = (
            np.indices(each.shape).reshape(2, -1) for each in (district.truth, district.people)
        )
        truth = pd.DataFrame({"group": groups, "y": choices, "people": district.truth.ravel()})
        rows = pd.DataFrame({"group": members, "bag": bags, "people": district.people.ravel()})
        truth["group"], rows["group"] = "g" + truth.group.astype(str), "g" + rows.group.astype(str)
        counts = pd.DataFrame(district.votes).rename(index=str, columns=str).to_dict("index")
        given = rows, {"kind": "proportions", "bag_column": "bag", "weight_column": "people", "counts": counts}
        yield Problem(name, truth, truth, {"real totals": ("real precincts", lambda *_, given=given: given)}, "people")


def real_votes(data):
    for name in VOTES:
        frame = load(data, f"votes_{name}").rename(columns={"gold": "y"})
        features, sources = list(frame.filter(regex=r"^(text|f\d+)$")), list(frame.filter(regex="^v_"))
        train, test = (frame[frame.split == part].dropna(subset="y") for part in ("train", "test"))
        votes = train[features + sources], {"kind": "annotators", "columns": sources}
        long = train.melt(features, sources, value_name="vote").dropna(subset="vote")[[*features, "vote"]]
        situations = {
            "their votes": lambda *_, votes=votes: votes,
            "a row per vote": lambda *_, long=long: (long, {"kind": "labels", "column": "vote"}),
        }
        lines = {title: ("real votes", each) for title, each in situations.items()}
        yield Problem(name, train[[*features, "y"]], test[[*features, "y"]], lines)


def judge(problem, architecture, seed):
    request = {"architecture": {"name": architecture}}
    true_model = meanmap.fit(problem.train, LABELS | {"weight_column": problem.weight_column}, **request)
    best = problem.gain(true_model)
    for number, (situation, (line, supervise)) in enumerate(problem.situations.items()):
        if (given := supervise(problem.train, np.random.default_rng([seed, number]))) is None:
            continue
        try:
            model = true_model if given[0] is problem.train else meanmap.fit(*given, **request)
        except MeanmapError as refusal:
            print(f"    {architecture}, {problem.name}, {situation}: refused, {refusal.code}")
            continue
        kept, level, found = problem.gain(model) / best, model.verdict["level"], model.verdict["findings"]
        faults = [each["code"] for each in found if each["level"] in LEVELS]
        print(f"    {architecture}, {problem.name}, {situation}: keeps {kept:.2f}, {level}", *faults, flush=True)
        yield {
            "architecture": architecture,
            "data": line,
            "supervision": given[1]["kind"],
            "case": f"{architecture}, {problem.name}, {situation}",
            "kept": kept,
            "level": level,
            "caveat": UNTESTABLE.get(situation.partition(" by ")[0]) in [each["code"] for each in found],
            "verdict": model.verdict,
        }


def tabulate(results):
    results["quality"] = np.select([results.kept < BAD, results.kept > GOOD], ["bad", "good"], "middling")
    row, titles = table("the model keeps", *LEVELS), {"good": "over 0.9", "middling": "0.5 to 0.9", "bad": "under 0.5"}
    for quality, title in titles.items():
        row(title, *(((results.quality == quality) & (results.level == level)).sum() for level in LEVELS))

    good, bad, sound = results.quality == "good", results.quality == "bad", results.level == "sound"
    for by in ("data", "supervision", "architecture"):
        row = table(by, "fits", "good, and `sound`", "bad, and `sound`", "of those, with a note that says why")
        for name, own in results.groupby(by, sort=False).groups.items():
            shares = (f"{(each & sound)[own].sum()} of {each[own].sum()}" for each in (good, bad))
            row(name, len(own), *shares, (bad & sound & results.caveat)[own].sum())

    targets, missed = Targets(), results.case[bad & sound & ~results.caveat]
    print("\nGood models called sound:", targets.cell(f"{sound[good].mean():.0%}", sound[good].mean() >= LEAST_SOUND))
    print("Bad models called sound with no such note:", targets.cell(str(len(missed)), missed.empty), *missed, sep="\n")
    return targets.met
