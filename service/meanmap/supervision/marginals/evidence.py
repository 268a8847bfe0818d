"""What reports can say of μ's error, and of whether a model has learnt more than their noise."""

from dataclasses import dataclass, replace

import numpy as np

from meanmap.core.findings import Finding
from meanmap.core.matrix import Floats
from meanmap.optim.noisy_operator import NoisyTwoStep
from meanmap.optim.objective import LinearObjective
from meanmap.optim.solvers.solution import Penalty
from meanmap.supervision.evidence import Evidence, MuError
from meanmap.supervision.marginals.noise import CellNoise

_LEAST_NATS = 3.0  # as for held-out labels
# In standard deviations for a fixed θ. That of a θ which follows the noise is up to twice as large.
_CLEARLY, _FAINTLY, _PERHAPS = 10.0, 5.0, 3.0


@dataclass(frozen=True, eq=False)
class ReportEvidence(Evidence):
    noise: CellNoise
    counted: float  # the rows that the reports count
    own_findings: tuple[Finding, ...]

    def mu_error(self) -> MuError:
        classes = self.estimate.operator.shape[1]
        # Centring over the classes leaves each 1 − 1/K of the variance, and with two classes μ is ν₊ − ν₋.
        errors = self.noise.added[:-1] * (np.sqrt(2) if classes == 2 else np.full(classes, np.sqrt(1 - 1 / classes)))
        assumption = "From the noise in the counts, and from any that were withheld."
        if self.noise.sampled:
            assumption += " They leave out the difference between the sample and the rows that were counted."
        return MuError(errors, assumption)

    def findings(self) -> list[Finding]:
        return list(self.own_findings)

    def against_constant(self, objective: LinearObjective, penalty: Penalty) -> Finding | None:
        """Fits to the counts plus fresh noise must beat a constant on the counts minus it, and not by luck."""
        if not isinstance(objective, NoisyTwoStep) or objective.link != "logistic":
            return None
        prior, replicas = np.log(objective.constant), objective.replicas(penalty)
        constant = np.zeros_like(replicas[0].theta)
        constant[-1] = prior[1] - prior[0] if len(prior) == 2 else prior - prior.mean()
        gains, slopes = [], []
        for replica in replicas:
            blind, gradient = objective.risk_of(replace(replica, theta=constant))
            gains.append(blind - objective.risk_of(replica)[0])
            slopes.append(-np.vdot(gradient, replica.theta - constant))
        # The slope towards θ is linear in the counts, with mean 0 if the cells differ by chance alone: a score test.
        direction = np.mean([replica.theta for replica in replicas], axis=0) - constant
        deviation = self.noise.deviation(_by_class(direction), self.rows, constant)
        gained = np.mean(gains) * self.counted >= _LEAST_NATS
        if gained and np.mean(slopes) > _CLEARLY * deviation:
            detail = (
                "The model predicts the reports better than a constant rate does, by more than their noise explains. "
                f"Its log-loss on fresh labels should be lower by about {np.mean(gains):.2g} per row."
            )
            return Finding(code="gain_over_constant", level="good", detail=detail)
        if gained and np.mean(slopes) > _FAINTLY * deviation:
            detail = (
                "The model predicts the reports better than a constant rate does, but their noise hides much of what "
                "they could teach. It needs less noise, or larger cells."
            )
            return Finding(code="faint_gain", level="caution", detail=detail)
        if gained and np.mean(slopes) > _PERHAPS * deviation:
            detail = "The model predicts the reports better than a constant rate does, but noise might explain that."
            return Finding(code="no_gain_over_constant", level="caution", detail=detail)
        detail = (
            "The model predicts the reports hardly better than a constant rate does, if at all, once their noise is "
            "allowed for. It needs less noise, larger cells, more informative keys, or `l2` left at 'auto'."
        )
        return Finding(code="no_gain_over_constant", level="unreliable", detail=detail)


def _by_class(theta: Floats) -> Floats:
    """(d, K), with 0 for the first of two classes."""
    return np.hstack([np.zeros_like(theta), theta]) if theta.shape[1] == 1 else theta
