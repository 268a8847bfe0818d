"""Made-up elections, whose true tables are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from meanmap.core.matrix import Floats, Ints


@dataclass(frozen=True)
class Election:
    votes: Ints  # (bags, groups, classes)

    @property
    def rows(self) -> dict[str, Any]:
        bags, groups, _ = self.votes.shape
        names = [f"g{number}" for number in range(groups)] * bags
        return {"bag": np.arange(bags).repeat(groups), "group": names, "people": self.votes.sum(axis=2).ravel()}

    @property
    def supervision(self) -> dict[str, Any]:
        totals = self.votes.sum(axis=1).tolist()
        counts = {str(bag): {f"c{at}": count for at, count in enumerate(each)} for bag, each in enumerate(totals)}
        return {"kind": "proportions", "bag_column": "bag", "weight_column": "people", "counts": counts}

    @property
    def shares(self) -> Floats:
        """(groups, classes)."""
        table = self.votes.sum(axis=0)
        shares: Floats = table / table.sum(axis=1, keepdims=True)
        return shares


def election(
    rates: Floats, bags: int, size: int = 1000, *, correlation: float = 0, segregated: bool = True, seed: int = 0
) -> Election:
    """Groups vote at `rates`, (groups, classes). Any two people in a bag have about that `correlation`."""
    random, (groups, classes) = np.random.default_rng(seed), rates.shape
    mixes = random.dirichlet(np.ones(groups), bags) if segregated else np.full((bags, groups), 1 / groups)
    people = random.multinomial(size, mixes)
    local = np.tile(rates, (bags, 1, 1))
    if correlation:  # every group in a bag moves by the same amount
        expected = mixes @ rates
        moves = np.array([random.dirichlet(each * (1 / correlation - 1)) for each in expected]) - expected
        local = np.maximum(local + moves.reshape(bags, 1, classes), 0)
    return Election(random.multinomial(people, local / local.sum(axis=2, keepdims=True)))
