"""From the numbers reported of the bags to their `Totals`."""

import numpy as np

from meanmap.core.matrix import Floats, Mask
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Refusal
from meanmap.supervision.bags.reported.report import CountUnits, ReportedTotals
from meanmap.supervision.bags.totals import Totals
from meanmap.supervision.bags.withheld_counts import expected_counts

_FLOAT_SLACK = 1e-6
_ROUNDING = 0.005  # of a share written with two decimals
_NOISE_SLACK = 4.5  # standard deviations, beyond which noise is no explanation
_LARGEST_COUNT = 1e15
_MOST_OVERFULL = 0.2  # of the bags. A census misses some voters, but seldom more than stayed at home.


def to_totals(
    report: ReportedTotals, sizes: Floats, units: CountUnits, *, named_rest: bool
) -> tuple[Totals, list[Notice]]:
    """The report is of the bags that have these sizes. With `named_rest`, a few may have more counted than rows."""
    if report.measure == "proportions":
        shares = report.values
        if report.rest is not None:
            shares = np.insert(shares, report.rest, 1 - shares.sum(axis=1), axis=1)
        return _from_shares(np.clip(shares, 0, 1), sizes)

    counts, units = report.values / (units.scale or 1), units.in_rows()
    withheld, variance, warnings = np.isnan(counts), units.noise_sd**2, list[Notice]()
    counts = np.where(withheld, 0, counts)
    if report.rest is not None:
        overfull = _overfull(report, counts, sizes, units.noise_sd, _MOST_OVERFULL if named_rest else 0)
        counts, withheld = _with_rest(counts, withheld, sizes, overfull, report.rest, units.below)
        # Once their sum is known, independent noise of twice the variance on every class leaves as much in all.
        variance *= 2
    elif units.below is not None:
        counts, withheld, warnings = _with_placeholders(report, counts, withheld, sizes, units.below, variance > 0)

    totals, complete = _from_counts(counts, sizes, variance)
    if units.below is not None:
        totals = totals.censored(withheld, units.below)
        complete = np.where(withheld.any(axis=1), np.isclose(totals.counted, sizes), complete)
    if not complete.all():
        counted, rows = counts[~complete].sum(), sizes[~complete].sum()
        detail = (
            f"In {(~complete).sum():,} of {len(sizes):,} bags the counts ({counted:,.0f} in all) do not add "
            f"up to the rows ({rows:,.0f}). The smaller is taken as a random sample of the larger."
        )
        if counted < rows and report.rest is None:
            detail += " If the others are in no class, as people who did not vote, name them as `rest_class`."
        warnings.append(Notice(code="totals_differ_from_rows", detail=detail))
    return totals, warnings


def merge_classes(totals: Totals, places: list[int], classes: int, below: float | None) -> Totals:
    """With each class moved to its place among that many. Where several meet, withheld counts are taken as expected."""
    if places == list(range(classes)):
        return totals
    shares, withheld = np.zeros((len(totals), classes)), np.zeros((len(totals), classes), bool)
    np.add.at(shares.T, places, totals.shares.T)
    withheld[:, places] = totals.withheld & (np.bincount(places)[places] == 1)
    # The noise has one variance for all classes, so that of a sum is spread over them.
    merged = Totals.of(totals.sizes, shares, totals.counted, totals.noise_variance * len(places) / len(set(places)))
    return merged if below is None else merged.censored(withheld, below)


def _slack(sizes: Floats) -> Floats:
    """How far from a bag's size a sum of fractions may fall, from the way they were written."""
    return np.clip(_FLOAT_SLACK * sizes, _FLOAT_SLACK, 0.1)


def _overfull(report: ReportedTotals, counts: Floats, sizes: Floats, noise_sd: float, tolerated: float) -> Mask:
    """The bags whose counts leave less than nothing for the rest."""
    sums = counts.sum(axis=1)
    over: Mask = sums > sizes + 2 * _NOISE_SLACK * noise_sd * np.sqrt(counts.shape[1]) + _slack(sizes)
    if over.mean() > tolerated:
        bag = int(over.argmax())
        remedy = "drop `rest_class`" if tolerated else "give a count for each class"
        raise Refusal(
            "count_exceeds_bag",
            f"Bag {quote(report.keys[bag])} has the count {sums[bag]:g} and only {sizes[bag]:,.0f} rows. If the rows "
            f"are a sample of those counted, {remedy}; if the counts are scaled, give `count_scale`.",
            report.place_of(bag),
        )
    return over


def _with_rest(
    counts: Floats, withheld: Mask, sizes: Floats, overfull: Mask, rest: int, below: float | None
) -> tuple[Floats, Mask]:
    if below is not None and withheld.any():
        room = np.maximum(sizes - counts.sum(axis=1), 0)
        counts = np.where(withheld, np.minimum(below, room)[:, None] / 2, counts)
        if counts.shape[1] > 1:  # only of two classes can `Totals` leave both a count and the rest open
            guesses = expected_counts(counts, withheld, sizes, np.ceil(below) - 1)[0] * withheld
            guesses *= np.minimum(room / np.maximum(guesses.sum(axis=1), _FLOAT_SLACK), 1)[:, None]
            counts, withheld = np.where(withheld, guesses, counts), np.zeros_like(withheld)
    others = np.where(overfull, 0, sizes - counts.sum(axis=1))
    others[np.abs(others) <= _slack(sizes)] = 0
    return np.insert(counts, rest, others, axis=1), np.insert(withheld, rest, False, axis=1)


def _with_placeholders(
    report: ReportedTotals, counts: Floats, withheld: Mask, sizes: Floats, below: float, noisy: bool
) -> tuple[Floats, Mask, list[Notice]]:
    """A number for each withheld count, for `Totals.censored` to start from."""
    room = sizes - counts.sum(axis=1)
    if noisy:  # whatever brings the sum nearest to the rows, since that decides whether they are all that was counted
        fill = np.clip(room / np.maximum(withheld.sum(axis=1), 1), _FLOAT_SLACK, below)
    else:
        fill = np.where(room < -_FLOAT_SLACK, below, np.clip(room, 0, below)) / 2
    common, filled = int(counts.sum(axis=0).argmax()), np.where(withheld, fill[:, None], counts)
    too_large = withheld.all(axis=1) & (sizes > 2 * (np.ceil(below) - 1)) & (counts.shape[1] == 2)
    if not too_large.any():
        return filled, withheld, []
    withheld = withheld.copy()
    filled[too_large] = np.minimum(below, sizes[too_large, None]) / 2
    filled[too_large, common], withheld[too_large, common] = sizes[too_large] - filled[too_large, common], False
    detail = (
        f"{too_large.sum():,} of the bags have no count, and too many rows for both classes to be withheld. The "
        f"rarer, {quote(report.classes[1 - common])}, was taken as the one below the threshold."
    )
    return filled, withheld, [Notice(code="rarer_class_withheld", detail=detail)]


def _from_shares(shares: Floats, sizes: Floats) -> tuple[Totals, list[Notice]]:
    shares = shares / shares.sum(axis=1, keepdims=True)
    step = next((step for step in (0.1, 0.05) if np.allclose(shares / step, np.round(shares / step))), 2 * _ROUNDING)
    counts = shares * sizes[:, None]
    impossible = (np.abs(counts - np.round(counts)) > step * sizes[:, None] / 2 + _FLOAT_SLACK).any(axis=1)
    if impossible.mean() <= 0.25:
        return Totals.of(sizes, shares), []
    detail = (
        f"In {impossible.sum():,} of {len(sizes):,} bags no whole number of rows gives the reported share, "
        "so the rows are taken as a random sample of a larger population."
    )
    return Totals.of(sizes, shares, np.full(len(sizes), _LARGEST_COUNT)), [
        Notice(code="totals_differ_from_rows", detail=detail)
    ]


def _from_counts(counts: Floats, sizes: Floats, noise_variance: float) -> tuple[Totals, Mask]:
    """With the bags whose counts add up to their rows."""
    sums, sum_sd = counts.sum(axis=1), np.sqrt(noise_variance * counts.shape[1])
    slack = _slack(sizes)
    complete = np.abs(sums - sizes) <= _NOISE_SLACK * sum_sd + slack
    # Noise can hide in each bag a shortfall that is plain in all of them together.
    if abs((sums - sizes)[complete].sum()) > _NOISE_SLACK * sum_sd * np.sqrt(complete.sum()) + slack.sum():
        complete[:] = False
    counted = np.where(complete, sizes, np.maximum(sums, max(sum_sd, 1)))
    spread = (counts + (counted - sums)[:, None] / counts.shape[1]) / counted[:, None]
    # Without noise, a gap is rounding or a fraction of one row, and must not move a count of 0.
    shares = spread if noise_variance else counts / np.maximum(sums, 1e-300)[:, None]
    return Totals.of(sizes, shares, counted, noise_variance), complete
