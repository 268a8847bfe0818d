"""Predictions as the columns of a table, the same from a batch prediction and from `meanmap predict`."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from meanmap.core.classes import class_key
from meanmap.core.matrix import Floats
from meanmap.core.names import fold
from meanmap.core.tally import ClassValue

Labels = TypeVar("Labels")


def prediction_columns(
    classes: Sequence[ClassValue],
    labels: Labels,
    scores: ArrayLike,
    probabilities: ArrayLike | None,
    kept: Collection[str],
) -> dict[str, Labels | Floats]:
    """`scores` has shape (m,) for two classes and otherwise (m, K), like `probabilities`.

    The user's `kept` columns keep their names, so ours give way.
    """
    free = partial(free_name, taken=kept)

    def columns(field: str, given: ArrayLike) -> dict[str, Floats]:
        values = np.asarray(given)
        if values.ndim == 1:
            return {free(field): values}
        return {free(f"{field}_{class_key(each)}"): column for each, column in zip(classes, values.T, strict=True)}

    found: dict[str, Labels | Floats] = {free("label"): labels, **columns("score", scores)}
    return found if probabilities is None else found | columns("probability", probabilities)


def free_name(name: str, taken: Collection[str]) -> str:
    return free_name(f"predicted_{name}", taken) if fold(name) in map(fold, taken) else name
