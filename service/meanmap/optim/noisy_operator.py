"""Choosing l2 when all that is known of the labels is a noisy ν, so that nothing can be held out.

Let E be a Gaussian draw with the covariance of ν's error: that of the labels themselves, plus any that was added. Then
ν + aE and ν − E/a have independent errors. The risk is linear in ν, so a fit to the first, scored on the second, gives
an unbiased estimate of its risk on fresh labels. Each draw is used with both signs, which cancels most of its effect.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
from scipy.special import ndtri

from meanmap.core.batch import Batch
from meanmap.core.hashing import Stream, hash_uniform
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.core.progress import Progress
from meanmap.core.rows import Rows
from meanmap.optim.grid_search import POWERS, STEP, grid_search
from meanmap.optim.losses import loss_named
from meanmap.optim.objective import ROUGH, Solving
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.two_step import TwoStep
from meanmap.optim.validation import UnitLosses

_A = 0.5  # the fit sees 1 + a² times the variance, and the score 1 + 1/a² times
# By how many standard deviations another penalty must beat the default. As l2 falls, θ grows along the noise, and the
# error of the estimate grows faster than the risk itself.
_LIGHTER, _HEAVIER = 4.0, 1.0
_MOST_TRIALS, _TRIAL_ENTRIES = 4, 2_000_000  # large data gets one trial, and needs no more
_CAUTION = 30.0  # the multiple of the default l2 for the first fit, which only sets the labels' variance
_LEAST_SHARE = 0.1  # of a class's prior, that a draw may leave it; at 0 the intercept would have no minimum


@dataclass(frozen=True)
class View:
    """Some of the rows, with ν and a draw of its error as they are on those."""

    rows: Rows
    operator: Floats
    error: Floats


@dataclass(frozen=True)
class OperatorNoise:
    """The error in a ν that was computed from all these rows' labels."""

    added: Floats  # (d, K) or (d, 1): the standard deviation of independent noise, before it is centred over classes

    def draw(self, rows: Rows, theta: Floats, seed: int) -> Floats:
        """E, (d, K), for labels that follow the logistic model θ."""
        of_labels = rows.sum(partial(_label_noise, theta, seed)) / rows.weight
        added = self.added * np.random.default_rng(seed).standard_normal(of_labels.shape)
        return self.combined(of_labels, added - added.mean(axis=1, keepdims=True))

    def combined(self, of_labels: Floats, added: Floats) -> Floats:
        return of_labels + added

    def split(self, whole: View, trial: int, seed: int) -> tuple[View, View]:
        """What to fit to, and what to score on."""
        return whole, whole


def _label_noise(theta: Floats, seed: int, batch: Batch) -> Floats:
    """Xᵀ·V, where a row of V has the covariance of that row's one-hot label: diag(p) − ppᵀ."""
    p = softmax(batch.x.scores(theta))
    uniform = hash_uniform(batch.ids[:, None] * p.shape[1] + np.arange(p.shape[1]), seed)
    scaled = np.sqrt(p * batch.row_weights[:, None]) * ndtri(np.maximum(uniform, 1e-16))
    return batch.x.weighted_sum(scaled - p * scaled.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Replica:
    """A fit to ν + aE, with the rows and the ν − E/a that it has not seen."""

    theta: Floats
    rows: Rows
    operator: Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class NoisyTwoStep(TwoStep):
    """It is made for one set of rows, which every method must be given."""

    noise: OperatorNoise
    rows: Rows
    seed: int
    _replicas: dict[Penalty, list[Replica]] = field(default_factory=dict, init=False)

    def choose_l2(self, l1: float, progress: Progress) -> tuple[float, Mapping[float, float | None]]:
        if self.link is None:  # such a loss's risk does not tell a good scale of θ from a bad one
            return super().choose_l2(l1, progress)
        risks, thetas = dict[float, float](), dict[int, Floats]()

        def losses_at(power: int, neighbour: int | None) -> UnitLosses:
            progress(len(risks) / POWERS.stop, "choosing l2")
            near = None if neighbour is None else Penalty(self.default_l2 * STEP**neighbour, l1)
            replicas = self.replicas(penalty := Penalty(self.default_l2 * STEP**power, l1), near)
            thetas[power] = np.mean([each.theta for each in replicas], axis=0)
            margin = (_LIGHTER if power < 0 else _HEAVIER) * self._deviation(thetas[power] - thetas[0])
            risks[penalty.l2] = float(np.mean([self.risk_of(each)[0] for each in replicas]))
            return UnitLosses(np.array([risks[penalty.l2] + margin]), np.ones(1))

        return self.default_l2 * STEP ** grid_search(losses_at), dict(sorted(risks.items()))

    def replicas(self, penalty: Penalty, near: Penalty | None = None) -> Sequence[Replica]:
        """They are kept, and start from those at the penalty `near`."""
        if penalty not in self._replicas:
            noisier, fits = Penalty(penalty.l2 * (1 + _A**2), penalty.l1), list[Replica]()
            for number, (training, held, sign) in enumerate(self._trials):
                how = Solving(None if near is None else self._replicas[near][number].theta, seed=self.seed)
                operator = training.operator + sign * _A * training.error
                theta = self._with(operator).solve_to(self._tolerance, training.rows, noisier, how).theta
                fits.append(Replica(theta, held.rows, held.operator - sign / _A * held.error))
            self._replicas[penalty] = fits
        return self._replicas[penalty]

    def risk_of(self, replica: Replica) -> tuple[float, Floats]:
        """The mean loss on what it has not seen, and the gradient of that."""
        unseen = replace(self, operator=replica.operator)
        return unseen.factored_risk(replica.rows, self.loss).evaluate(replica.theta)

    def _deviation(self, theta: Floats) -> float:
        """The standard deviation that the added noise gives to θ's estimated risk."""
        classes = self.operator.shape[1]
        by_class = theta @ self.factored.odd(np.eye(classes) - 1 / classes).T
        return float(np.linalg.norm(self.noise.added * by_class))

    @cached_property
    def _cautious_theta(self) -> Floats:
        logistic, penalty = replace(self, loss=loss_named("logistic", None)), Penalty(_CAUTION * self.default_l2, 0)
        return logistic.solve(self.rows, penalty, Solving(rough=True, seed=self.seed)).theta

    @cached_property
    def _trials(self) -> list[tuple[View, View, int]]:
        count = min(max(_TRIAL_ENTRIES // max(self.rows.entries, 1), 1), _MOST_TRIALS)
        trials = []
        for trial in range(count):
            error = self.noise.draw(self.rows, self._cautious_theta, Stream.EPOCHS.seed(self.seed, trial))
            training, held = self.noise.split(View(self.rows, self.operator, error), trial, self.seed)
            trials += [(training, held, sign) for sign in (1, -1)]
        return trials

    @property
    def _tolerance(self) -> float:
        """The candidates' summed losses differ by a few nats, however many rows there are."""
        return max(min(ROUGH, 1 / self.rows.weight), ROUGH / 100)

    def _with(self, operator: Floats) -> Self:
        shares = np.maximum(operator[-1], _LEAST_SHARE * self.constant)
        return replace(self, operator=np.vstack([operator[:-1], shares / shares.sum()]))
