"""Writes the example files. Every row is made up, from the logistic models below."""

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


if __name__ == "__main__":
    election(np.random.default_rng(1))
    churn(np.random.default_rng(2))
