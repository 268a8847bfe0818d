"""Labels flipped at a known rate for each true class.

With two classes the target is (ỹ − (p₋ − p₊)) / (1 − p₋ − p₊), the unbiased label of Natarajan et al. 2013.
"""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import ConfigDict, Field

from meanmap.core.classes import ClassIndex
from meanmap.core.matrix import Floats
from meanmap.core.names import listing
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.supervision.labels.noise.transition import SINGULAR
from meanmap.supervision.labels.stated_noise import StatedNoise


class NoiseRates(StatedNoise):
    """Each row has a label that was flipped with a known probability, which depends on its true class alone."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"kind": "noise_rates", "column": "churned", "rates": {"no": 0.1, "yes": 0.2}}]}
    )
    in_words = "labels with known noise rates"

    kind: Literal["noise_rates"]
    rates: Annotated[dict[str, Annotated[float, Field(ge=0, le=1)]], Field(min_length=1)]
    """By true class, the probability that its label was flipped. With more than two classes, flips spread evenly.
    A class that is left out is taken never to flip."""

    place: ClassVar[Place] = pointer("supervision", "rates")

    def _stated(self, index: ClassIndex) -> Floats:
        given = index.match(self.rates, "supervision", "rates")
        return _spread_evenly(np.array([given.get(at, 0.0) for at in range(len(index.keys))]))

    def _assumptions(self, index: ClassIndex) -> tuple[Notice, ...]:
        given = index.match(self.rates, "supervision", "rates")
        unstated = [key for at, key in enumerate(index.keys) if at not in given]
        detail = f"No rate is given for {listing(unstated)}, so it is taken as 0."
        return (Notice(code="rate_taken_as_zero", detail=detail),) if unstated else ()


def _spread_evenly(rates: Floats) -> Floats:
    others = len(rates) - 1
    if rates.sum() >= others - SINGULAR:
        raise Refusal(
            "rates_too_high",
            f"The rates sum to {rates.sum():g}, and must sum to less than {others}: at that, a label says nothing "
            "about its class. Give the probability that each true class is mislabelled, not that it is kept.",
            pointer("supervision", "rates"),
        )
    transition = np.repeat(rates[:, None] / others, len(rates), axis=1)
    np.fill_diagonal(transition, 1 - rates)
    return transition
