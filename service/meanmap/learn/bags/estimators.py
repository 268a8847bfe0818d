"""Step 1 for bags: the estimators that a user can name, and how each turns totals into targets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field, JsonValue
from scipy.sparse import csr_array

from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.problems import Notice
from meanmap.core.spec import Spec
from meanmap.learn.bags.laplacian import LaplacianSystem
from meanmap.learn.bags.mean_map import mean_map_targets
from meanmap.learn.bags.neighbours import ALL_PAIRS
from meanmap.learn.bags.regression import regression_slopes
from meanmap.learn.bags.similarity import (
    NEIGHBOURS,
    Gaussian,
    Graph,
    NormalizedCut,
    Similarity,
    gaussian,
    normalized_cut,
)
from meanmap.learn.bags.sums import bag_means, mean_squared_norms, squared_norms
from meanmap.learn.bags.totals import Totals
from meanmap.learn.estimate import Targets
from meanmap.learn.rows import Rows

BagWeights: TypeAlias = Literal["size", "uniform"] | dict[str, Annotated[float, Field(ge=1e-12, le=1e12)]]

_LEAST_L2 = 0.001
_CLEARLY_MORE = 2  # times what chance would give


@dataclass(frozen=True)
class Bags:
    """The bags that have rows in one run of step 1, with what is known of each."""

    rows: Rows
    numbers: Ints  # their groups, in order
    totals: Totals
    seed: int
    given_weights: Floats | None = None
    given_graph: csr_array | None = None

    @cached_property
    def means(self) -> Matrix:
        return bag_means(self.rows, self.numbers, self.totals.sizes)

    @cached_property
    def mean_squares(self) -> Floats:
        return mean_squared_norms(self.rows, self.numbers, self.totals.sizes)

    @cached_property
    def drawn_by_class(self) -> bool:
        """Whether the bags differ in their shares by far more than chance, and in nothing else."""
        return self.totals.dispersion > _CLEARLY_MORE and _heterogeneity(self) < _CLEARLY_MORE

    def weights(self, choice: BagWeights) -> Floats:
        if self.given_weights is not None:
            return self.given_weights
        return len(self.totals) * self.totals.weights if choice == "size" else np.ones(len(self.totals))


@dataclass(frozen=True)
class Outcome:
    targets: Targets  # with a row for each of the bags that it was given
    suggested_l2: float
    diagnostics: dict[str, JsonValue] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()


class BagEstimator(Spec, ABC):
    def resolved(self, bags: Bags) -> "BagEstimator":
        """With whatever depends on the data settled."""
        return self

    @abstractmethod
    def apply(self, bags: Bags) -> Outcome: ...

    def class_means(self, bags: Bags, overall: Floats) -> Floats:
        """b_j^c, (n, K, d), given each class's mean over all bags, (K, d).

        Unless an estimator knows better, the classes lie as far apart in each bag as overall, round the bag's own mean.
        """
        offsets = bags.means.to_array() - bags.totals.expected_shares() @ overall
        return overall + offsets[:, None, :]


def _from_table(table: Floats, totals: Totals) -> Outcome:
    """The penalty follows the error that such targets add to each entry of μ."""
    excess = max(totals.weights @ (table**2).sum(axis=1) - 1, 0)
    return Outcome(Targets(table), _LEAST_L2 + 2 * float(np.sqrt(2 * excess / totals.sizes.sum())))


class MeanMap(BagEstimator):
    """Assumes that each class looks the same in every bag."""

    name: Literal["mean_map"] = "mean_map"
    bag_weights: BagWeights = "size"
    """How much each bag counts: by its rows, all alike, or a weight for every bag key."""

    def apply(self, bags: Bags) -> Outcome:
        return _from_table(mean_map_targets(bags.totals, bags.weights(self.bag_weights)), bags.totals)

    def class_means(self, bags: Bags, overall: Floats) -> Floats:
        return np.tile(overall, (len(bags.totals), 1, 1))


class LaplacianMeanMap(BagEstimator):
    """Assumes that each class looks alike in similar bags."""

    name: Literal["laplacian_mean_map"] = "laplacian_mean_map"
    bag_weights: BagWeights = "size"
    """How much each bag counts: by its rows, all alike, or a weight for every bag key."""
    gamma: Annotated[float, Field(ge=0, le=1e9)] = 1
    """How strongly similar bags are tied together. A large value gives the Mean Map."""
    epsilon: Annotated[float, Field(ge=0, le=1e9)] = 0
    """Shrinks every class mean towards zero. It biases μ and the class prior, so 0 is best."""
    similarity: Similarity = Gaussian()

    def resolved(self, bags: Bags) -> "LaplacianMeanMap":
        if isinstance(self.similarity, Gaussian) and self.similarity.neighbors is None and len(bags.totals) > ALL_PAIRS:
            return self.model_copy(update={"similarity": self.similarity.model_copy(update={"neighbors": NEIGHBOURS})})
        return self

    def apply(self, bags: Bags) -> Outcome:
        system = self._system(bags)
        outcome = _from_table(system.targets(), bags.totals)
        warnings = []
        if system.components > 1:
            detail = (
                f"The similarities split the bags into {system.components:,} sets with no link between them. "
                "A set whose shares are all equal takes the difference between classes from the other bags."
            )
            warnings.append(Notice(code="disconnected_bags", detail=detail))
        if not system.converged:
            detail = "The Laplacian system was solved only roughly. Link more bags, or bring `gamma` nearer to 1."
            warnings.append(Notice(code="estimator_not_converged", detail=detail))
        return replace(outcome, diagnostics={"graph_components": system.components}, warnings=tuple(warnings))

    def class_means(self, bags: Bags, overall: Floats) -> Floats:
        return self._system(bags).class_means(bags.means.to_array())

    def _system(self, bags: Bags) -> LaplacianSystem:
        return LaplacianSystem(bags.totals, bags.weights(self.bag_weights), self._graph(bags), self.gamma, self.epsilon)

    def _graph(self, bags: Bags) -> Graph:
        if len(bags.totals) == 1:  # a fold may hold no more
            return np.zeros((1, 1))
        if isinstance(self.similarity, Gaussian):
            return gaussian(bags.means, self.similarity.scale, self.similarity.neighbors, bags.seed)
        if isinstance(self.similarity, NormalizedCut):
            return normalized_cut(bags.means, bags.totals.sizes, bags.mean_squares, bags.seed)
        assert bags.given_graph is not None
        return bags.given_graph


class RegressionMeanMap(BagEstimator):
    """Assumes that the features predict the class in the same way in every bag, and roughly linearly."""

    name: Literal["regression_mean_map"] = "regression_mean_map"

    def apply(self, bags: Bags) -> Outcome:
        slopes = regression_slopes(bags.totals, bags.means)
        return Outcome(Targets(np.zeros(bags.totals.shares.shape), slopes), 0.01)


class Automatic(BagEstimator):
    """The Mean Map when bags differ in their shares and in nothing else, and otherwise the Regression Mean Map."""

    name: Literal["auto"] = "auto"

    def resolved(self, bags: Bags) -> BagEstimator:
        return MeanMap() if bags.drawn_by_class else RegressionMeanMap()

    def apply(self, bags: Bags) -> Outcome:
        return self.resolved(bags).apply(bags)


def _heterogeneity(bags: Bags) -> float:
    """The variance of the bag means that their shares leave unexplained, as a multiple of what sampling would give."""
    sizes, shares = bags.totals.sizes, bags.totals.expected_shares()
    between = sizes @ squared_norms(bags.means)
    within = sizes @ bags.mean_squares - between
    if len(sizes) <= shares.shape[1] or sizes.sum() == len(sizes) or within <= 0:
        return np.inf
    products = bags.means.weighted_sum(sizes[:, None] * shares)[:-1]
    explained = np.sum(products @ np.linalg.pinv((shares.T * sizes) @ shares, hermitian=True) * products)
    return float((between - explained) / (len(sizes) - shares.shape[1]) / (within / (sizes.sum() - len(sizes))))


Estimator: TypeAlias = Annotated[
    Automatic | MeanMap | LaplacianMeanMap | RegressionMeanMap, Field(discriminator="name")
]
