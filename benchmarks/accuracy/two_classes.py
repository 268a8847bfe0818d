"""Two classes, with each flipped at its own rate (p₋, p₊)."""

from benchmarks.accuracy.noise import measure, report
from harness.labels import flip_rates

DATASETS = ("australian", "breast-cancer", "diabetes", "german", "heart", "ionosphere", "adult", "bank", "mushroom")
RATES = {"no noise": (0, 0), "(0.2, 0.2)": (0.2, 0.2), "(0.2, 0.4)": (0.2, 0.4), "(0.3, 0.1)": (0.3, 0.1)}


def run(data, seeds):
    settings = {name: lambda classes, rates=rates: flip_rates(*rates) for name, rates in RATES.items()}
    report("Two classes", measure(data, seeds, DATASETS, settings))
