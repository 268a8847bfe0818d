"""The evidence from bags. Its costly figures come from a sample of them."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from meanmap.core.findings import Finding
from meanmap.core.links import contrast
from meanmap.core.matrix import Floats, Matrix
from meanmap.core.problems import TooLarge, pointer
from meanmap.core.withholding import Withheld, finite
from meanmap.optim.curvature import Ridge
from meanmap.optim.estimate import Targets
from meanmap.optim.objective import LinearObjective
from meanmap.optim.two_step import TwoStep
from meanmap.supervision.bags.bags import Bags
from meanmap.supervision.bags.evidence.class_means import impossible_means
from meanmap.supervision.bags.evidence.findings import bag_findings
from meanmap.supervision.bags.evidence.fit_to_totals import fit_to_totals
from meanmap.supervision.bags.evidence.jackknife import INDEPENDENT_BAGS, Jackknife
from meanmap.supervision.bags.evidence.sandwich import of_likelihood, of_two_steps
from meanmap.supervision.bags.mean_maps.estimators import LaplacianMeanMap, MeanMap, estimator_of
from meanmap.supervision.bags.mean_maps.mean_map import mean_map_targets
from meanmap.supervision.bags.objective import BagLikelihood
from meanmap.supervision.evidence import BagMeans, Evidence, MuError, ThetaError
from meanmap.supervision.row_sample import EVIDENCE_ROWS, MOST_COEFFICIENTS, thin_columns

_SAMPLE_BAGS = 400
_SAMPLE_BAGS_PER_FEATURE = 20  # with fewer, a sample's inverse Hessian is too large by over a twentieth
_FEWEST_BAGS_PER_FEATURE = 8  # that carry its variance, in a sample
_MEANS_KEPT_UNASKED, _MOST_MEANS = 250_000, 25_000_000  # numbers: bags × classes × features


@dataclass(frozen=True, eq=False)
class BagEvidence(Evidence):
    bags: Bags  # all of them
    keys: Sequence[str]

    def mu_error(self) -> MuError:
        deviations = self.jackknife.deviations(contrast(self.jackknife.operators))
        variance = sum(self.context.units.uploaded_means(each) ** 2 for each in deviations)
        assumption = f"From a jackknife with {self.jackknife.freedom} degrees of freedom. {INDEPENDENT_BAGS}"
        if not isinstance(estimator_of(self.estimate), MeanMap):
            assumption += " This estimator also smooths μ, and the bias from that is not fully counted."
        return MuError(finite(np.sqrt(variance))[:-1], assumption)

    def theta_error(self, objective: LinearObjective, theta: Floats, ridge: Ridge) -> ThetaError | Withheld:
        if isinstance(objective, BagLikelihood):
            return of_likelihood(objective, theta, ridge, lambda: self.bag_sample, self.rows.weight)
        if isinstance(objective, TwoStep):
            return of_two_steps(objective, theta, ridge, self.jackknife, self.row_sample, self.rows.weight)
        return Withheld("The method 'alternating' fits labels of its own making. Use 'likelihood' or 'two_step'.")

    def findings(self) -> list[Finding]:
        return list(bag_findings(self.bags.totals, self.rows.width - 1, self.bag_sample.homogeneity))

    def unbiased_targets(self) -> Targets | None:
        """The Mean Map's are, whatever step 1 used, unless the bags differ by more than their shares."""
        if (homogeneity := self.bag_sample.homogeneity) is not None and homogeneity.refuted:
            return None
        return Targets(mean_map_targets(self.bags.totals, self.bags.totals.sizes))

    def exhibits(self, probabilities: Callable[[Matrix], Floats]) -> dict[str, Any]:
        return {"bag_fit": asdict(fit_to_totals(self.bags, self.keys, probabilities))}

    def class_means_by_bag(self, wanted: bool) -> BagMeans | None:
        estimate, units, size = self.estimate, self.context.units, len(self.keys) * self.estimate.operator.size
        if not wanted and size > _MEANS_KEPT_UNASKED:
            return None
        if size > _MOST_MEANS:
            detail = (
                f"The bags' class means would be {size:,} numbers; {_MOST_MEANS:,} is the most. Use fewer features."
            )
            raise TooLarge("too_many_bag_means", detail, pointer("bag_means"))
        means = estimator_of(estimate).class_means(self.bags, (estimate.operator / estimate.class_prior).T)[..., :-1]
        by_bag = dict(zip(self.keys, means * units.scales + units.centres, strict=True))
        return BagMeans(by_bag, impossible_means(means, self.rows, units, self.keys))

    @cached_property
    def bag_sample(self) -> Bags:
        return self._informative_sample(max(_SAMPLE_BAGS, _SAMPLE_BAGS_PER_FEATURE * self.rows.width), EVIDENCE_ROWS)

    @cached_property
    def jackknife(self) -> Jackknife:
        quadratic = isinstance(estimator_of(self.estimate), LaplacianMeanMap)  # its cost, in the bags
        bags = self._informative_sample(_SAMPLE_BAGS, EVIDENCE_ROWS // 2) if quadratic else self.bag_sample
        return Jackknife.of(bags, self.estimate, len(self.keys))

    def _informative_sample(self, bags: int, rows: int) -> Bags:
        """At least about that many bags and rows, among which every feature varies. Failing that, all the bags."""
        if self.rows.width > MOST_COEFFICIENTS or self.bags.given_graph is not None:  # a sample keeps few of its edges
            return self.bags
        sample = self.bags.sample(max(bags / len(self.keys), rows / self.rows.count))
        return (
            self.bags if sample is self.bags or thin_columns(sample.means, _FEWEST_BAGS_PER_FEATURE).any() else sample
        )
