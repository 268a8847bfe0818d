"""A fitted function from encoded rows to scores. It needs no extra, so that any replica can serve it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from meanmap.core.links import LINKS, Link
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.names import quote
from meanmap.core.onnx_graph import Value
from meanmap.core.problems import Conflict
from meanmap.features.graph import GraphFeatures

Arrays: TypeAlias = Mapping[str, NDArray[Any]]  # of numbers, of any rank above 0


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    link: Link | None

    architecture: ClassVar[str]  # the name of the learner that can load it

    @abstractmethod
    def scores(self, x: Matrix) -> Floats:
        """(m, k)."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """Its stored form, which `Learner.load` reads."""

    def probabilities(self, scores: Floats) -> Floats | None:
        """(m, K), or None for a loss with no link."""
        return None if self.link is None else LINKS[self.link](scores)

    @property
    def coefficients(self) -> Floats | None:
        """θ, (d, k), if the scores are X·θ."""
        return None

    @property
    def layers(self) -> tuple[Floats, ...] | None:
        """The same function as affine layers with a ReLU between each two, if it is one.

        Each is (inputs + 1, outputs), with the bias last. This is what version 1 of the stored form can hold.
        """
        return None

    @property
    def effort(self) -> float:
        """About how many times as long as a linear model's it takes to answer a request for many rows."""
        return 1

    def contributions(self, x: Matrix, output: int) -> tuple[float, csr_array] | None:
        """One of the scores as a base plus what each feature adds, (m, d − 1); None if it cannot be taken apart."""
        return None

    def graph_scores(self, x: GraphFeatures) -> Value:
        """`scores` as a node of an ONNX graph, in double precision."""
        if self.layers is None:
            detail = f"The architecture {quote(self.architecture)} has no ONNX form. Use the JSON export."
            raise Conflict("not_exportable", detail)
        scores = x.times(self.layers[0])
        for layer in self.layers[1:]:
            scores = x.graph.affine(x.graph("Relu", scores), layer)
        return scores

    def outline(self) -> str | None:
        """A sentence on its shape, for a report that has no coefficients to show."""
        return None


def linear_contributions(theta: Floats, x: Matrix, output: int) -> tuple[float, csr_array]:
    features = hstack([csr_array(x.dense), *([] if x.sparse is None else [x.sparse])], format="csr")
    features.data *= theta[features.indices, output]
    return float(theta[-1, output]), features
