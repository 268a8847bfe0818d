"""The rows' class probabilities once a bag's scores are shifted, q_i = softmax(z_i + t), and their sums by bag.

`likelihood` is written once against `Tilting`. Two classes have one score and one shift; more have one per class.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.sparse import csc_array

from meanmap.core.links import softmax_and_normaliser
from meanmap.core.matrix import Floats, Ints
from meanmap.supervision.bags.sums import FEW_NUMBERS
from meanmap.supervision.bags.totals import Totals

RULED_OUT = -1e4  # the shift of a class that an exact total says is absent: its probability underflows to 0
_WIDEST_GAP = 100  # between two scores; products of smaller probabilities are denormal, and slow
_NONE = 1e-9  # of a count
_RIDGE = 1e-9  # keeps a Newton step finite where every row is certain


class Tilting(ABC):
    counts: Floats  # (G, k)
    noise: Floats  # (G, k), the variances of the counts
    fixed: Floats  # (G, k), the shifts that an absent class settles, and 0 elsewhere
    freedom: Floats  # (G, 1), the independent counts that each of a bag's k stands for

    @staticmethod
    def of(totals: Totals) -> "Tilting":
        return TwoClasses(totals) if totals.readings.shape[1] == 2 else ManyClasses(totals)

    @classmethod
    def probabilities(cls, scores: Floats) -> Floats:
        """q, (m, k)."""
        return cls.normalise(scores)[1]

    @staticmethod
    @abstractmethod
    def normalise(scores: Floats) -> tuple[Floats, Floats]:
        """The log of each row's normaliser, (m,), and q, (m, k)."""

    @staticmethod
    @abstractmethod
    def derivative(probabilities: Floats, direction: Floats) -> Floats:
        """How q moves when the scores move in `direction`, (m, k)."""

    @staticmethod
    @abstractmethod
    def moments(scores: Floats, groups: Ints, weights: Floats | None) -> tuple[Floats, Ints]:
        """Rows of numbers, and their bags, that sum by bag to the log normaliser, q, and the k × k covariance."""

    @staticmethod
    @abstractmethod
    def solve(covariances: Floats, noise: Floats, right: Floats) -> Floats:
        """(covariance + diag noise)⁻¹·right for each bag, from flattened covariances."""


def _absent(totals: Totals) -> Floats:
    absent: Floats = 1.0 * ((totals.readings <= _NONE) & (totals.variances == 0))
    return absent


def _odds(scores: Floats) -> Floats:
    bounded = np.clip(scores, -300, 36)  # above that the normaliser is the score, to the last bit
    return np.exp(bounded, out=bounded)


class TwoClasses(Tilting):
    def __init__(self, totals: Totals) -> None:
        absent, variances = _absent(totals), totals.variances
        self.counts = (totals.readings * (1 - absent))[:, 1:]
        self.noise = (variances.prod(axis=1) / np.maximum(variances.sum(axis=1), _NONE))[:, None]
        self.fixed = RULED_OUT * (absent[:, 1:] - absent[:, :1])
        self.freedom = 1 - absent.max(axis=1, keepdims=True)

    @classmethod
    def probabilities(cls, scores: Floats) -> Floats:
        odds = _odds(scores)
        odds /= 1 + odds
        return odds

    @staticmethod
    def normalise(scores: Floats) -> tuple[Floats, Floats]:
        odds = _odds(scores)
        whole = 1 + odds
        return np.maximum(np.log(whole), scores)[:, 0], np.divide(odds, whole, out=odds)

    @staticmethod
    def derivative(probabilities: Floats, direction: Floats) -> Floats:
        return probabilities * (1 - probabilities) * direction

    @staticmethod
    def moments(scores: Floats, groups: Ints, weights: Floats | None) -> tuple[Floats, Ints]:
        normalisers, probabilities = TwoClasses.normalise(scores)
        moments = np.stack([normalisers, probabilities[:, 0], (probabilities * (1 - probabilities))[:, 0]])
        return (moments if weights is None else moments * weights).T, groups

    @staticmethod
    def solve(covariances: Floats, noise: Floats, right: Floats) -> Floats:
        return right / (covariances + noise + _RIDGE)


class ManyClasses(Tilting):
    def __init__(self, totals: Totals) -> None:
        absent = _absent(totals)
        self.counts, self.noise, self.fixed = totals.readings * (1 - absent), totals.variances, RULED_OUT * absent
        self.freedom = 1 - 1 / (1 - absent).sum(axis=1, keepdims=True)

    @staticmethod
    def normalise(scores: Floats) -> tuple[Floats, Floats]:
        probabilities, normalisers = softmax_and_normaliser(scores, _WIDEST_GAP)
        return normalisers, probabilities

    @staticmethod
    def derivative(probabilities: Floats, direction: Floats) -> Floats:
        moved: Floats = probabilities * (direction - np.einsum("ic,ic->i", probabilities, direction)[:, None])
        return moved

    @staticmethod
    def moments(scores: Floats, groups: Ints, weights: Floats | None) -> tuple[Floats, Ints]:
        normalisers, probabilities = ManyClasses.normalise(scores)
        rows, classes = probabilities.shape
        weighted = probabilities if weights is None else probabilities * weights[:, None]
        normalisers = normalisers if weights is None else normalisers * weights
        if rows * (1 + classes + classes**2) <= FEW_NUMBERS:
            own = weighted[:, :, None] * (np.eye(classes) - probabilities[:, None, :])
            return np.column_stack([normalisers, weighted, own.reshape(rows, classes**2)]), groups
        # Σ q qᵀ by bag as one sparse product, which never holds a K × K matrix for each row.
        bags, local = np.unique(groups, return_inverse=True)
        places = (local[:, None] * classes + np.arange(classes)).ravel()
        by_bag = csc_array((weighted.ravel(), places, np.arange(rows + 1) * classes), shape=(len(bags) * classes, rows))
        products = (by_bag @ probabilities).reshape(len(bags), classes, classes)
        sums = products.sum(axis=2)
        np.einsum("jcc->jc", products)[:] -= sums
        return np.column_stack([np.bincount(local, normalisers), sums, -products.reshape(len(bags), classes**2)]), bags

    @staticmethod
    def solve(covariances: Floats, noise: Floats, right: Floats) -> Floats:
        matrices = covariances.reshape(*right.shape, right.shape[1]).copy()
        diagonals = np.einsum("jcc->jc", matrices)
        diagonals += noise + _RIDGE * (1 + diagonals.sum(axis=1, keepdims=True))
        return np.linalg.solve(matrices, right[:, :, None])[:, :, 0].astype(float, copy=False)
