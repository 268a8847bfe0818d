"""Writes the example files. Every row is made up, from the models below."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent


def coin(random, score):
    return random.random(len(score)) < 1 / (1 + np.exp(-score))


def election(random, precincts=80, size=25):
    """A voter file with no votes in it, and each precinct's result."""
    precinct = np.repeat(np.arange(precincts), size)
    age = (random.normal(46, 7, precincts)[precinct] + random.normal(0, 14, len(precinct))).clip(18, 95).round()
    income = np.exp(random.normal(10.7, 0.2, precincts)[precinct] + random.normal(0, 0.4, len(precinct))).round(-2)
    housing = np.where(coin(random, (age - 45) / 20), "owner", "renter")
    yes = coin(random, 0.09 * (44 - age) + (45_000 - income) / 25_000 + 1.4 * (housing == "renter"))
    names = [f"P{number + 1:02}" for number in precinct]
    voters = pd.DataFrame({"precinct": names, "age": age.astype(int), "income": income.astype(int), "housing": housing})
    results = pd.DataFrame({"precinct": names, "votes_for": yes, "votes_against": ~yes}).groupby("precinct").sum()
    voters.to_csv(HERE / "voters.csv", index=False)
    results.to_csv(HERE / "results.csv")


def churn(random, count=1500):
    """Labels of which 30% of the true `yes` and 10% of the true `no` are flipped. `checked` is the truth for a few."""
    months, tickets = random.integers(1, 60, count), random.poisson(1.5, count)
    plan = random.choice(["basic", "plus", "pro"], count)
    truth = coin(random, 0.14 * (20 - months) + 1.3 * (tickets - 1.5) + 1.8 * (plan == "basic"))
    given = truth ^ (random.random(count) < np.where(truth, 0.3, 0.1))
    customers = pd.DataFrame(
        {"months": months, "tickets": tickets, "plan": plan, "churned": np.where(given, "yes", "no")}
    )
    customers.to_csv(HERE / "customers.csv", index=False)
    checked = np.where(random.random(count) < 0.15, np.where(truth, "yes", "no"), "")
    customers.assign(checked=checked).to_csv(HERE / "customers_audited.csv", index=False)


def parts(random, count=1200):
    """A part is sound near its nominal size, which no line can say. 30% of `sound` and 10% of `faulty` flip."""
    length, width = random.normal(50, 1, count).round(2), random.normal(20, 1, count).round(2)
    sound = np.hypot(length - 50, width - 20) < 1.2
    given = sound ^ (random.random(count) < np.where(sound, 0.3, 0.1))
    inspected = pd.DataFrame({"length": length, "width": width, "verdict": np.where(given, "sound", "faulty")})
    inspected.to_csv(HERE / "parts.csv", index=False)


def parties(random, count=600):
    """A bank and a shop that know different things of the same people, in different orders and with no ids."""
    late = random.random(count) < 0.35
    people = pd.DataFrame(
        {
            "age": random.normal(46 - 5 * late, 12).clip(18, 90).astype(int),
            "balance": random.normal(3200 - 1300 * late, 1000).round(-1).astype(int),
            "job": np.where(random.random(count) < 0.2 + 0.35 * late, "temporary", "permanent"),
            "returns": random.poisson(1 + 1.8 * late),
            "instalments": random.poisson(0.8 + 1.2 * late),
            "paid_late": np.where(late, "yes", "no"),
        }
    )
    people[["age", "balance", "job", "paid_late"]].to_csv(HERE / "bank.csv", index=False)
    shuffled = people.iloc[random.permutation(count)]
    shuffled[["age", "returns", "instalments", "paid_late"]].to_csv(HERE / "shop.csv", index=False)


def claims(random, count=1000):
    """A fifth of the claims are fraudulent, and 40% of those were caught. Nothing is known of the others."""
    fraud = random.random(count) < 0.2
    amount, days = np.exp(random.normal(6.5 + 0.9 * fraud, 0.5)), random.gamma(4, np.where(fraud, 25, 110))
    caught = np.where(fraud & (random.random(count) < 0.4), "yes", "")
    made = pd.DataFrame({"amount": amount.astype(int), "days_insured": days.astype(int), "fraud": caught})
    made.to_csv(HERE / "claims.csv", index=False)


def visitors(random, count=600):
    """Rows with no labels, and what the partner that holds the labels would send: mean(y·x) by feature."""
    pages, minutes = random.poisson(4, count), random.gamma(2, 3, count).round(1)
    device = random.choice(["desktop", "phone"], count)
    y = np.where(coin(random, 0.7 * (pages - 5) + 0.25 * (minutes - 6) + 1.0 * (device == "desktop")), 1, -1)
    rows = pd.DataFrame({"pages": pages, "minutes": minutes, "device": device})
    rows.to_csv(HERE / "visitors.csv", index=False)
    mu = pd.get_dummies(rows, prefix_sep="=").mul(y, axis=0).mean().round(9).to_dict()
    sent = {"kind": "mean_operator", "classes": ["left", "bought"], "label_mean": round(y.mean(), 9), "mu": mu}
    (HERE / "visitors_mu.json").write_text(json.dumps(sent, indent=2) + "\n")


def ads(random, count=40_000, sample=3000):
    """A sample of a log of clicks, and three noisy reports of the conversions among all of them."""
    clicks = pd.DataFrame(
        {
            "campaign": random.choice(["brand", "retarget", "sale", "video"], count, p=[0.3, 0.15, 0.35, 0.2]),
            "device": random.choice(["desktop", "phone", "tablet"], count, p=[0.35, 0.55, 0.1]),
            "region": random.choice(["east", "north", "south", "west"], count),
        }
    )
    sale_on_phone = (clicks.campaign == "sale") & (clicks.device == "phone")
    score = -3.2 + 1.2 * (clicks.campaign == "retarget") + 0.9 * sale_on_phone + 0.5 * (clicks.region == "west")
    converted = pd.Series(coin(random, score))
    clicks[:sample].to_csv(HERE / "clicks.csv", index=False)
    for key in (["campaign", "device"], ["campaign", "region"], ["device", "region"]):
        report = converted.groupby([clicks[column] for column in key]).agg(clicks="size", conversions="sum")
        report["conversions"] += random.normal(0, 5, len(report)).round().astype(int)
        report.to_csv(HERE / f"by_{'_'.join(key)}.csv")


def referendum(random, precincts=120):
    """A row for each precinct. Of the young, the middle-aged and the old, about 75%, 50% and 30% vote yes."""
    people = random.multinomial(random.integers(300, 1500, precincts), random.dirichlet([2, 3, 2], precincts))
    scores = np.log([3, 1, 3 / 7]) + random.normal(0, 0.2, (precincts, 1))
    yes = random.binomial(people, 1 / (1 + np.exp(-scores))).sum(axis=1)
    names = pd.Index([f"P{number + 1:03}" for number in range(precincts)], name="precinct")
    table = pd.DataFrame(people, names, ["young", "middle", "old"])
    table.assign(yes=yes, no=people.sum(axis=1) - yes).to_csv(HERE / "precincts.csv")


TOPICS = {
    "billing": "invoice refund payment receipt overcharged price tax subscription discount card",
    "delivery": "parcel courier late tracking address missing shipped doorstep delayed customs",
    "repair": "charger charger charger broken screen battery cracked leaking restart faulty",
}
FILLER = "hello please my the order help again today thanks about still with is not our new urgent question"


def tickets(random, count=500):
    """A labelling tool's export, and each ticket's true topic in a random order.

    Two of six annotators label each ticket. Annotator 6 mostly guesses, and all of them take a charger for a
    matter of billing.
    """
    names, accuracies, tasks, answers = list(TOPICS), [0.93, 0.9, 0.9, 0.85, 0.8, 0.4], [], []
    for number in range(1, count + 1):
        topic = random.choice(names)
        words = [*random.choice(TOPICS[topic].split(), 2), *random.choice(FILLER.split(), 4)]
        seems = "billing" if "charger" in words else topic
        annotations = []
        for who in random.choice(len(accuracies), 2, replace=False):
            label = seems if random.random() < accuracies[who] else random.choice([*sorted({*names} - {seems})])
            result = [{"from_name": "topic", "type": "choices", "value": {"choices": [label]}}]
            seconds = round(random.gamma(4, 2), 1)
            annotations.append({"completed_by": int(who) + 1, "lead_time": seconds, "result": result})
        tasks.append({"id": number, "data": {"text": " ".join(random.permutation(words))}, "annotations": annotations})
        answers.append({"id": number, "correct_label": topic})
    lines = (json.dumps(task, separators=(",", ":")) for task in tasks)
    (HERE / "tickets.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
    pd.DataFrame(answers).iloc[random.permutation(count)].to_csv(HERE / "tickets_answers.csv", index=False)


if __name__ == "__main__":
    election(np.random.default_rng(1))
    churn(np.random.default_rng(2))
    parts(np.random.default_rng(3))
    parties(np.random.default_rng(4))
    claims(np.random.default_rng(5))
    visitors(np.random.default_rng(6))
    referendum(np.random.default_rng(7))
    ads(np.random.default_rng(9))
    tickets(np.random.default_rng(10))
