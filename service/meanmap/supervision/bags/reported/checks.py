"""Checks of the totals: what cannot be right is refused, and what is doubtful is warned of."""

from collections.abc import Callable

import numpy as np

from meanmap.core.classes import class_key
from meanmap.core.matrix import Floats, Mask
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.core.tally import ClassValue
from meanmap.supervision.bags.reported.report import CountUnits, ReportedTotals
from meanmap.supervision.bags.totals import Totals, between_bag_variance

_FLOAT_SLACK = 1e-6
_ROUNDING = 0.005  # of a share written with two decimals
_MOST_ROUNDING = 0.05  # of their sum, however many classes there are
_LARGEST_COUNT = 1e15
_RARE_CLASS_ROWS = 5


def check_values(report: ReportedTotals, units: CountUnits) -> None:
    """Refuse numbers that are wrong whatever the rows are."""
    values = report.values
    if report.measure == "proportions":
        hint = "Divide percentages by 100, and give numbers of rows as `counts`."
        outside = (values < -_FLOAT_SLACK) | (values > 1 + _FLOAT_SLACK)
        _refuse_any(
            report, outside, "share_out_of_range", lambda value: f"has the share {value:g}, outside 0 to 1. {hint}"
        )
        sums = values.sum(axis=1, keepdims=True)
        excess = np.abs(sums - 1) if report.rest is None else sums - 1
        remedy = "Give every class's share once, name the others as `rest_class`, or use `counts`."
        _refuse_any(
            report,
            excess > min(_ROUNDING * values.shape[1], _MOST_ROUNDING) + _FLOAT_SLACK,
            "shares_do_not_sum_to_one",
            lambda value: f"has shares that sum to {value:.4g}, not 1. {remedy}",
            sums,
        )
        return
    _refuse_any(
        report,
        np.abs(values) > _LARGEST_COUNT * (units.scale or 1),
        "count_out_of_range",
        lambda value: f"has the count {value:g}, which is too large to be one. Check the totals.",
    )
    if not units.noise_sd:
        remedy = "If the counts carry privacy noise, give its size as `count_noise_sd`"
        _refuse_any(
            report,
            values < 0,
            "negative_count",
            lambda value: f"has the count {value:g}. {remedy}; if that marks an unknown total, use null.",
        )
        like_shares = units.scale is None and not (values > 1 + _FLOAT_SLACK).any()
        _refuse_any(
            report,
            like_shares & (np.abs(values - np.round(values)) > _FLOAT_SLACK),
            "fractional_count",
            lambda value: (
                f"has the count {value:g}, and none is over 1. If these are shares, give them as "
                "`proportions`; if they are counts, say so with `count_scale`: 1."
            ),
        )


def _refuse_any(
    report: ReportedTotals, wrong: Mask, code: str, describe: Callable[[float], str], values: Floats | None = None
) -> None:
    if wrong.any():
        key, column = np.argwhere(wrong)[0]
        value = (report.values if values is None else values)[key, column]
        raise Refusal(code, f"Bag {quote(report.keys[key])} {describe(value)}", report.place_of(int(key)))


def check_information(totals: Totals, classes: list[ClassValue], place: Place) -> list[Notice]:
    """Refuse totals from which nothing can be learnt."""
    names = np.array([class_key(value) for value in classes], dtype=object)
    rows = totals.sizes @ totals.shares
    seen = rows > _FLOAT_SLACK
    if seen.sum() < 2 and rows.min() < -_FLOAT_SLACK:
        raise Refusal(
            "prior_out_of_range",
            f"The noisy counts of {quote(names[rows.argmin()])} add up to {rows.min():.4g}, so the noise hides that "
            "class. Use more bags, or counts with less noise.",
            place,
        )
    if seen.sum() < 2:
        detail = (
            f"Every total counts only {quote(names[rows.argmax()])}. A classifier needs bags with at least two classes."
        )
        raise Refusal("one_class", detail, place)
    if len(totals) < 2:
        detail = "Only one bag has both rows and a total. The model learns from how bags differ, so give several."
        raise Refusal("single_bag", detail, place)
    if between_bag_variance(totals.sizes, totals.shares) < 1e-18:
        raise Refusal(
            "equal_shares",
            "Every bag has the same class shares, which says nothing of how the classes differ. "
            "Use bags whose shares vary.",
            place,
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
