"""Made-up problems, and their objective written plainly. Peers import this too, so it needs only numpy and scipy.

Each is a logistic or softmax regression at l2 = 1/m, which is scikit-learn's default C = 1.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse, load_npz, save_npz
from scipy.special import logsumexp


@dataclass(frozen=True)
class Problem:
    x: Any  # (m, d − 1): an array or a CSR array
    y: NDArray[np.int64]

    @property
    def l2(self) -> float:
        return 1 / len(self.y)

    def objective(self, weights: NDArray[np.float64]) -> float:
        """For weights (d, k) with the intercept last."""
        scores = self.x @ weights[:-1] + weights[-1]
        if scores.shape[1] == 1:
            losses = np.logaddexp(0, (1 - 2 * self.y) * scores[:, 0])
        else:
            losses = logsumexp(scores, axis=1) - scores[np.arange(len(scores)), self.y]
        return float(losses.mean() + self.l2 / 2 * (weights[:-1] ** 2).sum())

    def save(self, folder: Path) -> None:
        np.save(folder / "y.npy", self.y)
        if issparse(self.x):
            save_npz(folder / "x.npz", self.x, compressed=False)
        else:
            np.save(folder / "x.npy", self.x)

    @classmethod
    def load(cls, folder: Path) -> Self:
        x = load_npz(folder / "x.npz") if (folder / "x.npz").exists() else np.load(folder / "x.npy")
        return cls(x, np.load(folder / "y.npy"))


def dense(rows: int, features: int, classes: int = 2, seed: int = 0) -> Problem:
    """Standardised Gaussian features, each correlated 0.9 with the one before."""
    random = np.random.default_rng(seed)
    columns = random.standard_normal((features, rows))
    for number in range(1, features):
        columns[number] = 0.9 * columns[number - 1] + np.sqrt(1 - 0.9**2) * columns[number]
    for column in columns:
        column[:] = (column - column.mean()) / column.std()
    scores = columns.T @ random.normal(size=(features, classes)) * (1.5 / np.sqrt(features))
    return Problem(columns.T, (scores + random.gumbel(size=scores.shape)).argmax(axis=1))


def sparse(rows: int, features: int, entries: int, seed: int = 0) -> Problem:
    """Counts of `entries` words a row, whose popularity follows Zipf's law."""
    random = np.random.default_rng(seed)
    words = (10 * (1 + features / 10) ** random.random(rows * entries) - 10).astype(np.int32)
    starts = np.arange(0, len(words) + 1, entries, dtype=np.int32)
    x = csr_array((np.ones(len(words)), words, starts), shape=(rows, features))
    x.sum_duplicates()
    scores = x @ random.normal(size=features) * (2 / np.sqrt(entries))
    return Problem(x, (scores + random.logistic(size=rows) > 0).astype(np.int64))
