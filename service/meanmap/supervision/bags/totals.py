"""What the reported totals say about the rows in each bag.

A total may be exact, or miss the rows' own class counts for three reasons: it carries privacy noise; it counts only
some of the rows; or it counts a larger population, of which the rows are a random sample. All three end up as one form,

    reading_j = (the rows' class counts) + an error with variances v_j, conditioned to sum to zero,

and exact totals are the case v = 0. Readings are never clipped: that would bias every rare class upwards.

A count may also be withheld as "fewer than k". Its reading is then the count to expect, with that guess's variance, and
the likelihood uses the threshold itself (see `censoring`).
"""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.supervision.bags.withheld_counts import expected_counts, with_sum

CLEARLY_MORE = 2  # times what chance would give

_LEAST_RELIABILITY = 0.02  # of a spread that is an estimate itself, so that no division by it explodes
_NOTHING = 1e-30
_SLACK = 1e-6  # of a count, for rounding
_MOST_CLASSES, _MOST_COVARIANCES = 32, 2**25


@dataclass(frozen=True)
class Totals:
    sizes: Floats  # (G,), the rows in each bag
    counted: Floats  # (G,), how many each total covers
    shares: Floats  # (G, K), as reported. Each bag's sum to 1; under noise they may leave [0, 1].
    readings: Floats  # (G, K), unbiased for the rows' class counts. Each bag's sum to its size.
    variances: Floats  # (G, K), of the readings
    scatter: Floats  # (G, K), the variances of the rows' counts round the reported shares
    share_noise: Floats  # (G,), the variance that noise or a partial count adds to the shares, summed over classes
    noise_variance: float = 0  # of the privacy noise on each count
    ceilings: Floats | None = None  # (G, K), what a withheld count lies below, scaled to the rows; infinite for others
    ceiling_variances: Floats | None = None  # (G, K), of the error on a count when it was compared with its ceiling

    @classmethod
    def of(cls, sizes: Floats, shares: Floats, counted: Floats | None = None, noise_variance: float = 0) -> Self:
        """`counted` is how many each total covers (the rows, by default); the noise is on each class's count.

        With m rows, n counted and share π, the three errors have these variances on the scale of the rows' counts:

            n < m, a sample of the rows      π·m²/n·(m − n)/(m − 1)     hypergeometric, scaled up by m/n
            n > m, the rows are the sample   π·m·(n − m)/(n − 1)        hypergeometric
            privacy noise                    σ²·(m/n)²

        The factor 1 − π that these lack comes from conditioning the errors to sum to zero.
        """
        counted = sizes if counted is None else counted
        m, n = sizes[:, None], counted[:, None]
        prior = np.maximum(sizes @ shares, 0.5) / sizes.sum()
        plausible = np.clip(shares, 0, 1)

        # Fewer counted than rows: a sample drawn without replacement. Its purity may be luck, hence the smoothing.
        smoothed = (plausible * np.minimum(n, m) + prior) / (np.minimum(n, m) + 1)
        undercount = smoothed * m**2 / n * np.maximum(m - n, 0) / np.maximum(m - 1, 1)
        noise = noise_variance * (m / n) ** 2

        # More counted than rows: the rows scatter round the total, and not the total round the rows. Dividing out what
        # the prior alone says of the rows turns the one into the other, and widens both the deviation and its error.
        unseen = np.clip(1 - (m - 1) / np.maximum(n - 1, 1), 0, 1) * (n > m)
        mixed = (shares.max(axis=1, keepdims=True) < 1) | (noise_variance > 0)
        scatter = m * unseen * mixed * (plausible + prior) / 2
        impurity = max(1 - prior @ prior, 1 / sizes.sum())
        chance = impurity / counted
        between = max(between_bag_variance(sizes, shares) - np.average(chance, weights=sizes), 0)
        signal = sizes**2 * np.maximum(between + chance, _LEAST_RELIABILITY * impurity / sizes)
        widening = 1 + (scatter * (1 - (plausible + prior) / 2)).sum(axis=1, keepdims=True) / signal[:, None]

        readings = m * (shares + (widening - 1) * (shares - prior / prior.sum()))
        variances = undercount + scatter * widening + noise * widening**2
        share_noise = (undercount * (1 - smoothed) + noise * (1 - 1 / len(prior))).sum(axis=1) / sizes**2
        return cls(
            sizes, counted, shares, readings, variances, undercount + scatter + noise, share_noise, noise_variance
        )

    def censored(self, withheld: Mask, below: float) -> Self:
        """These totals, where each count marked in `withheld`, (G, K), is only known to be less than `below`.

        The marked counts hold any placeholder above 0 that fits the bag. With two classes and one marked, the other is
        the rest of the bag if the two add up to it. A count that the others settle is filled in, and is not censored.
        """
        if not withheld.any():
            return self
        m, given, noisy = self.sizes, self.shares * self.counted[:, None], self.noise_variance > 0
        largest, marked, classes = np.ceil(below) - 1, withheld.sum(axis=1), withheld.shape[1]
        counts, variances = expected_counts(given, withheld, self.counted, largest)
        known, guesses, most = given * ~withheld, counts * withheld, withheld * np.minimum(largest, m)[:, None]
        room, whole = m - known.sum(axis=1), np.abs(self.counted - m) <= _SLACK
        rest = whole & (classes == 2) & (marked == 1) & (noisy | (room > _SLACK))
        fits = (room >= -_SLACK) & (room <= marked * largest + _SLACK)
        complete = (marked > 0) & np.where(noisy, whole, fits | rest)

        # The room that the known counts leave is a reading of the withheld ones' sum, as good as those counts are.
        guessed, doubt = guesses.sum(axis=1), variances.sum(axis=1) + _NOTHING
        trust = np.where(rest, 0, doubt / (doubt + (classes - marked) * self.noise_variance))
        pooled = np.clip(guessed + trust * (room - guessed), 0, np.where(rest, m * m / (m + 1), m))
        guesses = np.where(complete[:, None], with_sum(np.minimum(guesses, most), most, pooled), guesses)
        left = complete * (room - guesses.sum(axis=1)) / np.maximum(classes - marked, 1)
        counts = guesses + known + ~withheld * left[:, None]
        sums = counts.sum(axis=1)
        changed = (marked > 0) & (sums > _SLACK)
        counted = np.where(complete, m, np.where(changed, np.maximum(sums, 1), self.counted))
        shares = np.where(changed[:, None], counts / np.maximum(sums, _SLACK)[:, None], self.shares)
        filled = self.of(m, shares, counted, self.noise_variance)

        settled = complete & ~rest & ((marked == 1) | (room <= _SLACK) | (room >= marked * largest - _SLACK))
        open_ = withheld & (noisy | (~settled & (largest > 0)))[:, None]
        if not open_.any():
            return filled
        scale = (m / counted)[:, None]
        doubts = open_ * np.maximum(variances, _SLACK) * scale**2
        if classes == 2:  # the two errors are one, which is half of each variance
            doubts = np.repeat(2 * doubts.max(axis=1, keepdims=True), 2, axis=1)
        # Whole counts below k are those below k − 1/2, which is where a smooth approximation should cut.
        ceilings = np.where(open_, (below if noisy else largest + 0.5) * scale, np.inf)
        return replace(
            filled, variances=filled.variances + doubts, ceilings=ceilings, ceiling_variances=filled.variances
        )

    def widened(self, variances: Floats) -> Self:
        """With more variance on the readings, (G, K)."""
        at_ceilings = None if self.ceiling_variances is None else self.ceiling_variances + variances
        return replace(self, variances=self.variances + variances, ceiling_variances=at_ceilings)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, bags: Ints) -> Self:
        values: dict[str, Any] = {each.name: getattr(self, each.name) for each in fields(self)}
        return replace(self, **{name: value[bags] for name, value in values.items() if np.ndim(value)})

    @property
    def withheld(self) -> Mask:
        """Which counts are censored, (G, K)."""
        return np.zeros(self.shares.shape, bool) if self.ceilings is None else np.isfinite(self.ceilings)

    @property
    def censored_bags(self) -> Mask:
        """Which bags have such a count, (G,)."""
        return np.zeros(len(self), bool) if self.ceilings is None else np.isfinite(self.ceilings.min(axis=1))

    @property
    def weights(self) -> Floats:
        """p_j."""
        return self.sizes / float(self.sizes.sum())

    @property
    def prior(self) -> Floats:
        """π̄. A class that is absent, or lost in the noise, keeps half a row so that its intercept stays finite."""
        counts = np.maximum(self.sizes @ self.shares, 0)
        counts[counts < 1e-9] = 0.5
        prior: Floats = counts / counts.sum()
        return prior

    @property
    def all_pure(self) -> bool:
        """Whether every bag has one class alone, so that each row's is known."""
        return bool((self.shares.max(axis=1) >= 1).all())

    @property
    def affords_covariances(self) -> bool:
        """Whether a K × K matrix for each bag is cheap enough to make on every pass."""
        bags, classes = self.shares.shape
        return bool(classes <= _MOST_CLASSES and bags * classes**2 <= _MOST_COVARIANCES)

    @property
    def dispersion(self) -> float:
        """How much the shares vary, as a multiple of what dealing the rows out at random would give."""
        chance = (1 - self.prior @ self.prior) * (self.weights @ (1 / np.maximum(self.counted, self.sizes)))
        return float(between_bag_variance(self.sizes, self.expected_shares()) / max(float(chance), 1e-9))

    @property
    def look_random(self) -> bool:
        """Whether the shares vary about as much as if the rows had been dealt out at random."""
        return self.dispersion <= CLEARLY_MORE

    def expected_shares(self) -> Floats:
        """The best linear guess at the rows' own shares, with the prior kept.

        Noise widens the spread of the shares, and a regression on them would shrink μ. On these it does not.
        """
        if not self.share_noise.any():
            return self.shares
        doubts = 1 - self._reliabilities()
        centre = np.average(self.shares, axis=0, weights=self.sizes * doubts + _NOTHING)
        expected: Floats = self.shares + doubts[:, None] * (centre - self.shares)
        return expected

    def drawn_by_class(self) -> Self:
        """The readings for bags that were filled by class, as in a study that picks its cases and controls.

        Such a bag's true count is far from the one that any model expects. Under the likelihood, a reading k with
        variance v is explained by the count k − v·t, where t is the bag's shift, so the count is pulled towards the
        model's. The scores would grow to resist that pull, and be overconfident. Adding v·log(share/prior) to each
        reading cancels it, since that is about the shift of a bag filled by class.
        """
        m, prior = self.sizes[:, None], self.prior
        shares = np.where(self.scatter > 0, np.maximum(self.expected_shares(), prior / (m + 1)), self.shares)
        shares /= shares.sum(axis=1, keepdims=True)
        doubts, floored = self.scatter * self._reliabilities()[:, None], np.maximum(shares, _NOTHING)
        variances = doubts / np.maximum(1 - doubts / (m * floored), _LEAST_RELIABILITY)
        pulls = np.log(floored / prior)
        pulls -= np.average(pulls, axis=1, weights=variances + _NOTHING, keepdims=True)
        censored = self.censored_bags[:, None]
        readings = np.where(censored, self.readings, m * shares + variances * pulls)
        return replace(self, readings=readings, variances=np.where(censored, self.variances, variances))

    def _reliabilities(self) -> Floats:
        """How much of the variance of each bag's shares is not noise, (G,)."""
        if not self.share_noise.any():
            return np.ones(len(self))
        precisions = 1 / (self.share_noise + between_bag_variance(self.sizes, self.shares))  # tiny bags are all noise
        squares = ((self.shares - self.weights @ self.shares) ** 2).sum(axis=1)
        by_chance = (1 - self.prior @ self.prior) / self.sizes  # shares are seldom more alike than in random bags
        true = max(precisions @ (squares - self.share_noise), precisions @ by_chance) / precisions.sum()
        reliabilities: Floats = true / (true + self.share_noise)
        return reliabilities


def between_bag_variance(weights: Floats, shares: Floats) -> float:
    """The weighted variance of the shares between bags, summed over the classes."""
    deviations = shares - np.average(shares, axis=0, weights=weights)
    return float(np.average((deviations**2).sum(axis=1), weights=weights))
