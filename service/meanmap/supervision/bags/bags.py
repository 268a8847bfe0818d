"""Some bags with their rows, and the summaries of them that several estimators share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, TypeAlias

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from meanmap.core.gram import sums_of_squares
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.rows import Rows
from meanmap.supervision.bags.homogeneity import Homogeneity, measure_homogeneity
from meanmap.supervision.bags.sums import bag_means, mean_squared_norms
from meanmap.supervision.bags.totals import CLEARLY_MORE, Totals
from meanmap.supervision.row_sample import some_groups

BagWeights: TypeAlias = Literal["size", "uniform"] | dict[str, Annotated[float, Field(ge=1e-12, le=1e12)]]


@dataclass(frozen=True, eq=False)
class Bags:
    rows: Rows
    numbers: Ints  # their groups, in order
    totals: Totals
    seed: int
    given_weights: Floats | None = None
    given_graph: csr_array | None = None
    within: "tuple[Bags, Ints] | None" = None  # bags that these are some of, and their places there

    def subset(self, places: Ints, rows: Rows | None = None) -> "Bags":
        """Without `rows`, the subset reads none: it takes its means from these bags."""
        return Bags(
            self.rows if rows is None else rows,
            self.numbers[places],
            self.totals[places],
            self.seed,
            None if self.given_weights is None else self.given_weights[places],
            None if self.given_graph is None else self.given_graph[places][:, places],
            (self, places) if rows is None else None,
        )

    def sample(self, share: float) -> "Bags":
        """About that share of these, which must be all the bags that there are; or all, if that would save little."""
        rows, places = some_groups(self.rows, len(self.numbers), share, self.seed)
        return self if rows is self.rows else self.subset(places, rows)

    @cached_property
    def means(self) -> Matrix:
        if self.within is not None:
            return self.within[0].means[self.within[1]]
        return bag_means(self.rows, self.numbers, self.totals.sizes)

    @cached_property
    def mean_squares(self) -> Floats:
        if self.within is not None:
            return self.within[0].mean_squares[self.within[1]]
        return mean_squared_norms(self.rows, self.numbers, self.totals.sizes)

    @cached_property
    def homogeneity(self) -> Homogeneity | None:
        return measure_homogeneity(self.totals, self.means, sums_of_squares(self.rows))

    @property
    def drawn_by_class(self) -> bool:
        """Whether the bags differ in their shares by far more than chance, and in nothing else."""
        if self.totals.look_random or self.homogeneity is None:
            return False
        return self.homogeneity.pooled < CLEARLY_MORE

    def weights(self, choice: BagWeights) -> Floats:
        if self.given_weights is not None:
            return self.given_weights
        return len(self.totals) * self.totals.weights if choice == "size" else np.ones(len(self.totals))
