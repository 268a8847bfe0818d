"""Whether a transition matrix can be undone, and whether it can have produced the labels."""

from collections.abc import Sequence

import numpy as np

from meanmap.core.matrix import Floats
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Place, Refusal

# The smallest singular value of T is the share of the signal that survives in the worst direction. With two classes
# it is about 1 − p₋ − p₊.
SINGULAR = 1e-6
ILL_CONDITIONED = 0.1
_LEAST_ESTIMATED_SIGNAL = 0.02
_LEAST_SHARE_KEPT = 0.02  # of the rows that carry a class's label


def surviving_signal(transition: Floats) -> float:
    return float(np.linalg.svd(transition, compute_uv=False)[-1])


def check_invertible(transition: Floats, place: Place) -> None:
    if surviving_signal(transition) < SINGULAR:
        raise Refusal(
            "singular_matrix",
            "The matrix is singular: some classes, or mixes of them, are labelled alike, so the labels cannot tell "
            "them apart. Check the entries, or merge those classes.",
            place,
        )


def check_prior(transition: Floats, counts: Floats, names: Sequence[str], place: Place) -> None:
    """Refuse a matrix under which no mix of classes would give labels with these counts."""
    prior = np.linalg.solve(transition.T, counts / counts.sum())
    if prior[rarest := int(prior.argmin())] <= 1e-12:
        raise Refusal(
            "impossible_class_prior",
            f"With this much noise, the labels imply that the class {quote(names[rarest])} makes up "
            f"{prior[rarest]:.1%} of the rows ({counts[rarest] / counts.sum():.1%} carry its label). Check that the "
            "noise is stated by true class and is not overstated, or have it estimated with the kind 'unknown_noise'.",
            place,
        )


def conditioning_warnings(transition: Floats) -> tuple[Notice, ...]:
    signal = surviving_signal(transition)
    if signal >= ILL_CONDITIONED:
        return ()
    detail = (
        f"The noise is close to erasing the difference between some classes: undoing it magnifies chance error up to "
        f"{1 / signal:,.0f} times. Expect to need many rows."
    )
    return (Notice(code="ill_conditioned_matrix", detail=detail),)


def made_usable(transition: Floats, counts: Floats, audited: Floats) -> Floats:
    """Take noise out of an estimate until it can be undone and leaves every class some rows.

    `counts` are those of the noisy labels, and `audited` those of the other rows, whose class is known.
    """
    off_diagonal = 1 - np.eye(len(transition))
    for _ in range(200):  # by when a column's noise is all but gone
        if surviving_signal(transition) < _LEAST_ESTIMATED_SIGNAL:
            doubtful = np.ones(len(transition), dtype=bool)
        else:
            # A class is left with too few rows when too many of its labels are put down to other classes.
            doubtful = np.linalg.solve(transition.T, counts) + audited < _LEAST_SHARE_KEPT * (counts + audited)
        if not doubtful.any():
            break
        returned = 0.1 * transition * off_diagonal * doubtful
        transition = transition - returned + np.diag(returned.sum(axis=1))
    return transition
