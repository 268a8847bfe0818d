"""Whether the parties look like samples of one population, judged by the classes and the shared columns."""

import numpy as np
from scipy.special import ndtri

from meanmap.core.names import listing
from meanmap.core.problems import Notice
from meanmap.supervision.parties.alignment import Alignment
from meanmap.supervision.parties.columns import positions

_FALSE_ALARMS = 0.001  # over all the comparisons, if the parties' rows are independent draws
_GAP_THAT_MATTERS = 0.1  # in standard deviations, from the mean of all the parties


def disagreements(alignment: Alignment, label_column: str) -> tuple[Notice, ...]:
    parties, features = alignment.parties, list(positions(alignment.columns))
    shared = [features[place] for place in alignment.shared[:-1]]
    counts = np.array([[party.rows] for party in parties])
    sums = np.array(
        [
            np.r_[party.sums.sum(axis=0)[np.isin(party.places, alignment.shared)][:-1], party.by_class()[:, -1]]
            for party in parties
        ]
    )
    classes, means = sums.shape[1] - len(shared), sums.sum(axis=0) / counts.sum()
    standardised = [feature.role == "value" for feature in shared] + [False] * classes
    spreads = np.where(standardised, 1, np.sqrt(np.clip(means * (1 - means), 1e-12, None)))
    gaps = np.abs(sums / counts - means) / spreads
    by_chance = -ndtri(_FALSE_ALARMS / 2 / gaps.size) * np.sqrt(1 / counts - 1 / counts.sum())
    odd = (gaps > np.maximum(by_chance, _GAP_THAT_MATTERS)).any(axis=0)
    names = [feature.column for feature in shared] + [label_column] * classes
    if not (differing := dict.fromkeys(name for name, is_odd in zip(names, odd, strict=True) if is_odd)):
        return ()
    detail = (
        f"The parties differ in {listing(differing)} by more than chance. The method assumes that they sample one "
        "population. Check that they use the same units, spellings and kind of rows."
    )
    return (Notice(code="parties_differ", detail=detail),)
