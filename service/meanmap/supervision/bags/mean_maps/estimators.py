"""Step 1 for bags: the estimators that a user can name, and how each turns totals into targets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field, JsonValue, TypeAdapter

from meanmap.core.matrix import Floats
from meanmap.core.problems import Notice
from meanmap.core.spec import Spec
from meanmap.optim.estimate import Estimate, Targets
from meanmap.supervision.bags.bags import Bags, BagWeights
from meanmap.supervision.bags.mean_maps.laplacian import LaplacianSystem
from meanmap.supervision.bags.mean_maps.mean_map import mean_map_targets
from meanmap.supervision.bags.mean_maps.neighbours import ALL_PAIRS
from meanmap.supervision.bags.mean_maps.regression import regression_coefficients
from meanmap.supervision.bags.mean_maps.similarity import (
    NEIGHBOURS,
    Gaussian,
    Graph,
    NormalizedCut,
    Similarity,
    gaussian,
    normalized_cut,
)
from meanmap.supervision.bags.totals import Totals

_LEAST_L2 = 0.001


@dataclass(frozen=True)
class BagEstimate:
    targets: Targets  # with a row for each of the bags that it was given
    suggested_l2: float
    diagnostics: dict[str, JsonValue] = field(default_factory=dict)
    warnings: tuple[Notice, ...] = ()


class BagEstimator(Spec, ABC):
    def resolved(self, bags: Bags) -> "BagEstimator":
        """With whatever depends on the data settled."""
        return self

    @abstractmethod
    def apply(self, bags: Bags) -> BagEstimate: ...

    def class_means(self, bags: Bags, overall: Floats) -> Floats:
        """b_j^c, (n, K, d), given each class's mean over all bags, (K, d).

        Unless an estimator knows better, the classes lie as far apart in each bag as overall, round the bag's own mean.
        """
        offsets = bags.means.to_array() - bags.totals.expected_shares() @ overall
        return overall + offsets[:, None, :]


def _from_table(table: Floats, totals: Totals) -> BagEstimate:
    """The penalty follows the error that such targets add to each entry of μ."""
    excess = max(totals.weights @ (table**2).sum(axis=1) - 1, 0)
    return BagEstimate(Targets(table), _LEAST_L2 + 2 * float(np.sqrt(2 * excess / totals.sizes.sum())))


class MeanMap(BagEstimator):
    """Assumes that each class looks the same in every bag."""

    name: Literal["mean_map"] = "mean_map"
    bag_weights: BagWeights = "size"
    """How much each bag counts: by its rows, all alike, or a weight for every bag key."""

    def apply(self, bags: Bags) -> BagEstimate:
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

    def apply(self, bags: Bags) -> BagEstimate:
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

    def apply(self, bags: Bags) -> BagEstimate:
        coefficients = regression_coefficients(bags.totals, bags.means)
        return BagEstimate(Targets(np.zeros(bags.totals.shares.shape), coefficients), 0.01)


class Automatic(BagEstimator):
    """The Mean Map when bags differ in their shares and in nothing else, and otherwise the Regression Mean Map."""

    name: Literal["auto"] = "auto"

    def resolved(self, bags: Bags) -> BagEstimator:
        return MeanMap() if bags.drawn_by_class else RegressionMeanMap()

    def apply(self, bags: Bags) -> BagEstimate:
        return self.resolved(bags).apply(bags)


Estimator: TypeAlias = Annotated[
    Automatic | MeanMap | LaplacianMeanMap | RegressionMeanMap, Field(discriminator="name")
]


_ESTIMATORS: TypeAdapter[BagEstimator] = TypeAdapter(Estimator)


def estimator_of(estimate: Estimate) -> BagEstimator:
    """The one that step 1 settled on."""
    return _ESTIMATORS.validate_python(estimate.estimator)
