"""From reported numbers to checked `Totals`: what cannot be right is refused, and what is doubtful is warned of."""

from collections.abc import Callable

import numpy as np

from meanmap.core.classes import class_key
from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Refusal
from meanmap.supervision.bags.reported.report import ReportedTotals
from meanmap.supervision.bags.totals import Totals, between_bag_variance

_FLOAT_SLACK = 1e-6
_ROUNDING = 0.005  # of a share written with two decimals
_MOST_ROUNDING = 0.05  # of their sum, however many classes there are
_NOISE_SLACK = 4.5  # standard deviations, beyond which noise is no explanation
_LARGEST_COUNT = 1e15
_RARE_CLASS_ROWS = 5


def known_totals(report: ReportedTotals) -> Mask:
    """Which keys have a total: none of it is missing, and something was counted."""
    known: Mask = ~np.isnan(report.values.sum(axis=1))
    return known & report.values.any(axis=1) if report.measure == "counts" and report.only_class is None else known


def check_values(report: ReportedTotals, noise_sd: float) -> None:
    """Refuse numbers that are wrong whatever the rows are."""
    values = report.values
    if report.measure == "proportions":
        hint = "Divide percentages by 100, and give numbers of rows as `counts`."
        outside = (values < -_FLOAT_SLACK) | (values > 1 + _FLOAT_SLACK)
        _refuse_any(
            report, outside, "share_out_of_range", lambda value: f"has the share {value:g}, outside 0 to 1. {hint}"
        )
        if report.only_class is None:
            sums = values.sum(axis=1, keepdims=True)
            astray = np.abs(sums - 1) > min(_ROUNDING * values.shape[1], _MOST_ROUNDING) + _FLOAT_SLACK
            remedy = "Give every class's share, or use `counts`."
            _refuse_any(
                report,
                astray,
                "shares_do_not_sum_to_one",
                lambda value: f"has shares that sum to {value:.4g}, not 1. {remedy}",
                sums,
            )
        return
    _refuse_any(
        report,
        np.abs(values) > _LARGEST_COUNT,
        "count_out_of_range",
        lambda value: f"has the count {value:g}, which is too large to be one. Check the totals.",
    )
    if not noise_sd:
        remedy = "If the counts carry privacy noise, give its size as `count_noise_sd`"
        _refuse_any(
            report,
            values < 0,
            "negative_count",
            lambda value: f"has the count {value:g}. {remedy}; if that marks an unknown total, use null.",
        )
        fractional = np.abs(values - np.round(values)) > _FLOAT_SLACK
        _refuse_any(
            report,
            fractional,
            "fractional_count",
            lambda value: f"has the count {value:g}. {remedy}; if these are shares, give them as `proportions`.",
        )


def _refuse_any(
    report: ReportedTotals, wrong: Mask, code: str, describe: Callable[[float], str], values: Floats | None = None
) -> None:
    if wrong.any():
        key, column = np.argwhere(wrong)[0]
        value = (report.values if values is None else values)[key, column]
        raise Refusal(code, f"Bag {quote(report.keys[key])} {describe(value)}", report.place_of(int(key)))


def to_totals(report: ReportedTotals, keys: Ints, sizes: Floats, noise_sd: float) -> tuple[Totals, list[Notice]]:
    """The totals of the bags whose keys are at these places in the report, and which have these sizes."""
    values = report.values[keys]
    if report.only_class is not None:
        whole = sizes if report.measure == "counts" else np.ones(len(sizes))
        if report.measure == "counts":
            _check_within_bags(report, keys, sizes, noise_sd)
        values = np.column_stack([whole - values[:, 0], values[:, 0]])[:, :: 1 if report.only_class else -1]
    if report.measure == "proportions":
        return _from_shares(np.clip(values, 0, 1), sizes)
    # Noise on one count of two is what independent noise of twice the variance on each leaves, once their sum is known.
    return _from_counts(values, sizes, noise_sd**2 * (1 if report.only_class is None else 2))


def _check_within_bags(report: ReportedTotals, keys: Ints, sizes: Floats, noise_sd: float) -> None:
    counts = report.values[keys, 0]
    over = np.flatnonzero(counts > sizes + 2 * _NOISE_SLACK * noise_sd + _FLOAT_SLACK)
    if len(over):
        bag = over[0]
        raise Refusal(
            "count_exceeds_bag",
            f"Bag {quote(report.keys[keys[bag]])} has the count {counts[bag]:g} and only {sizes[bag]:,.0f} rows. "
            "If the rows are a sample of those counted, give a count for each class.",
            report.place_of(int(keys[bag])),
        )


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


def _from_counts(counts: Floats, sizes: Floats, noise_variance: float) -> tuple[Totals, list[Notice]]:
    sums, sum_sd = counts.sum(axis=1), np.sqrt(noise_variance * counts.shape[1])
    complete = np.abs(sums - sizes) <= _NOISE_SLACK * sum_sd + _FLOAT_SLACK
    # Noise can hide in each bag a shortfall that is plain in all of them together.
    if abs((sums - sizes)[complete].sum()) > _NOISE_SLACK * sum_sd * np.sqrt(complete.sum()) + _FLOAT_SLACK * len(sums):
        complete[:] = False
    counted = np.where(complete, sizes, np.maximum(sums, max(sum_sd, 1)))
    shares = (counts + (counted - sums)[:, None] / counts.shape[1]) / counted[:, None]
    totals = Totals.of(sizes, shares, counted, noise_variance)
    if complete.all():
        return totals, []
    detail = (
        f"In {(~complete).sum():,} of {len(sizes):,} bags the counts ({sums[~complete].sum():,.0f} in all) do not add "
        f"up to the rows ({sizes[~complete].sum():,.0f}). The smaller is taken as a random sample of the larger."
    )
    return totals, [Notice(code="totals_differ_from_rows", detail=detail)]


def check_information(totals: Totals, report: ReportedTotals) -> list[Notice]:
    """Refuse totals from which nothing can be learnt."""
    names = np.array([class_key(value) for value in report.classes], dtype=object)
    rows = totals.sizes @ totals.shares
    seen = rows > _FLOAT_SLACK
    if seen.sum() < 2 and rows.min() < -_FLOAT_SLACK:
        raise Refusal(
            "prior_out_of_range",
            f"The noisy counts of {quote(names[rows.argmin()])} add up to {rows.min():.4g}, so the noise hides that "
            "class. Use more bags, or counts with less noise.",
            report.place,
        )
    if seen.sum() < 2:
        detail = f"Every total is all {quote(names[rows.argmax()])}. A classifier needs bags with at least two classes."
        raise Refusal("one_class", detail, report.place)
    if len(totals) < 2:
        detail = "Only one bag has both rows and a total. The model learns from how bags differ, so give several."
        raise Refusal("single_bag", detail, report.place)
    if between_bag_variance(totals.sizes, totals.shares) < 1e-18:
        raise Refusal(
            "equal_shares",
            "Every bag has the same class shares, which says nothing of how the classes differ. "
            "Use bags whose shares vary.",
            report.place,
        )

    warnings = []
    noise_sd = np.sqrt(totals.sizes**2 @ totals.share_noise / len(rows))
    if (rare := rows < np.maximum(min(_RARE_CLASS_ROWS, 0.01 * totals.sizes.sum()), 2 * noise_sd)).any():
        detail = (
            f"The totals hold too few rows of {listing(names[rare])} to learn from. "
            "Each such class is kept, and will seldom be predicted."
        )
        warnings.append(Notice(code="rare_class", detail=detail))
    deviations = (totals.shares - totals.weights @ totals.shares)[:, seen]
    if np.linalg.matrix_rank(deviations.T @ deviations, tol=1e-12) < seen.sum() - 1:
        detail = (
            f"The shares of these {len(totals):,} bags do not vary in enough ways to tell all {seen.sum()} classes "
            "apart. Use more bags, or merge classes."
        )
        warnings.append(Notice(code="classes_not_separable", detail=detail))
    return warnings
