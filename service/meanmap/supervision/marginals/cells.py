"""A report matched to the rows: each cell's size, its rows here, and its count of every class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Floats, Ints, Mask
from meanmap.core.problems import Notice, Refusal
from meanmap.core.tally import Table
from meanmap.supervision.keys import check_distinct, match_keys
from meanmap.supervision.marginals.reports import Cell, Reported, cells_of, shown
from meanmap.tables.spelling.dialect import Dialect

_AS_WRITTEN = Dialect(missing=())
_DRIFT = 0.02  # reports that were run at slightly different times differ by a small share, with no noise at all
_ROUNDS = 10  # of imputing withheld counts from the rate, and the rate from them


def tolerance(deviation: Floats, cells: Floats | int, count: Floats) -> Floats:
    """How far a sum over so many cells may be off. Laplace noise has long tails, which a sum of many loses."""
    return deviation * (6 + 6 / np.sqrt(np.maximum(cells, 1))) + _DRIFT * np.abs(count) + 1


@dataclass(frozen=True)
class Cells:
    """Every cell that the report or the rows have. Levels are spelt as in the rows, where those have them."""

    report: Reported
    columns: tuple[str, ...]  # of the key, as the rows spell them
    cells: list[Cell]
    held: Floats  # (n,), the uploaded rows in each, by weight
    sizes: Floats  # (n,), the rows that the report counted
    counts: Floats  # (n, K), which sum to the size; NaN where they are not known
    stated: Mask  # (n,), whether the report gave them
    imputed_variances: Floats  # (n,), of each class's count where it was withheld, and otherwise 0
    warnings: tuple[Notice, ...]

    @property
    def usable(self) -> Mask:
        """The cells that become features."""
        usable: Mask = (self.held > 0) & (self.sizes > 0) & ~np.isnan(self.counts).any(axis=1)
        return usable

    @property
    def coverage(self) -> float:
        return float(self.held[self.usable].sum() / self.held.sum())

    @property
    def noise_share(self) -> float:
        """The variance of a count, over that of the noise. Counting every class averages some of it away."""
        classes = self.counts.shape[1]
        return 1 - 1 / classes if len(self.report.counted) == classes else 1.0


def match_report(report: Reported, rows: Table, noise: float, withheld_below: float | None) -> Cells:
    tally = rows.tally(*report.key)
    check_distinct(tally.readings)
    theirs = cells_of(tally, len(report.key))
    written, warnings = _respelt(report.cells, theirs)
    numbers = {cell: number for number, cell in enumerate(dict.fromkeys([*theirs, *written]))}
    cells, places = list(numbers), np.array([numbers[cell] for cell in written], np.int64)
    if not (places < len(theirs)).any():
        detail = (
            f"No cell of {report} has any rows. It has {shown(written[0])}, and the rows have {shown(theirs[0])}. "
            "Spell the levels alike, and band a number in the rows as it is in the report."
        )
        raise Refusal("no_matching_cells", detail, report.place("key"))

    _refuse_repeats(report, places < len(theirs))

    held, counts = np.zeros(len(cells)), np.full((len(cells), report.counts.shape[1]), np.nan)
    held[: len(theirs)], counts[places] = tally.counts, report.counts
    sizes = _sizes(report, held, places)
    _check_counts(report, cells, counts, sizes, noise)
    counts = _completed(counts, sizes)
    stated, variances = np.isfinite(counts.sum(axis=1)), np.zeros(len(cells))
    if withheld_below is not None and not stated.all():
        counts, variances = _imputed(counts, sizes, report.counted, withheld_below)
    columns = tuple(reading.column for reading in tally.readings)
    matched = Cells(report, columns, cells, held, sizes, counts, stated, variances, warnings)
    if not matched.usable.any():
        detail = f"There is no count in {report} for any cell that has rows. Fill it in, or leave the report out."
        raise Refusal("no_matching_cells", detail, report.place("counts"))
    return matched


def _refuse_repeats(report: Reported, has_rows: Mask) -> None:
    """Even equal lines are refused: they are as likely to be two days' counts as one line written twice.

    Footers may share a key that no row has, unless the rows are a sample, where such a cell counts too.
    """
    for at in np.flatnonzero(report.repeated & (has_rows | (report.sizes is not None)))[:1].tolist():
        detail = (
            f"The cell {shown(report.cells[at])} has several lines in {report}. Add them up, add the column that tells "
            "them apart to `key`, or remove them if they are footers."
        )
        raise Refusal("duplicate_cell", detail, report.place("key"))


def level_of(text: str) -> str:
    """The form in which a category takes two spellings as one."""
    return _AS_WRITTEN.level(text) or ""


def _respelt(written: Sequence[Cell], theirs: Sequence[Cell]) -> tuple[list[Cell], tuple[Notice, ...]]:
    columns, warnings = [], list[Notice]()
    for ours, actual in zip(zip(*written, strict=True), zip(*theirs, strict=True), strict=True):
        asked, known = ([text for text in dict.fromkeys(side) if text is not None] for side in (ours, actual))
        match = match_keys(list(map(level_of, asked)), list(map(level_of, known)), noun="cell")
        spelt = {text: known[place] for text, place in zip(asked, match.bags.tolist(), strict=True) if place >= 0}
        columns.append([spelt.get(text, text) for text in ours])
        warnings += match.warnings
    return list(zip(*columns, strict=True)), tuple(warnings)


def _sizes(report: Reported, held: Floats, places: Ints) -> Floats:
    """A cell with no stated size is taken to be sampled at the rate of the others."""
    if report.sizes is None:
        return held
    sizes = np.full(len(held), np.nan)
    sizes[places] = report.sizes
    given = ~np.isnan(sizes)
    if sizes[given].sum() <= 0 or not held[given].any():
        detail = f"The column of sizes in {report} counts no rows. Name another as `rows`, or leave that out."
        raise Refusal("impossible_count", detail, report.place("rows"))
    sizes = np.where(given, sizes, held * sizes[given].sum() / held[given].sum())
    # Noise may leave a size below what was uploaded of it, and a rate over a size near 0 would be wild.
    return np.where(held > 0, np.maximum(sizes, np.minimum(held, 1)), sizes)


def _check_counts(report: Reported, cells: Sequence[Cell], counts: Floats, sizes: Floats, noise: float) -> None:
    def refuse(faulty: Mask, fault: str, remedy: str) -> None:
        for at in np.flatnonzero(faulty)[:1].tolist():
            told = fault.format(low=np.nanmin(counts[at]), total=np.nansum(counts[at]), size=sizes[at])
            detail = f"The cell {shown(cells[at])} of {report} {told}. {remedy}"
            raise Refusal("impossible_count", detail, report.place("counts"))

    refuse(
        np.nan_to_num(counts).min(axis=1) < -tolerance(np.array(noise), 1, np.zeros(1)),
        "has the count {low:,.6g}",
        "If noise was added, give its standard deviation as `count_noise_sd`.",
    )
    noisy_numbers = len(report.counted) + (report.sizes is not None)
    slack = tolerance(np.array(noise * noisy_numbers**0.5), noisy_numbers, sizes)
    excess = np.nansum(counts, axis=1) - sizes
    off = np.where(np.isnan(counts).any(axis=1), excess, np.abs(excess))  # with a class unknown, the rest are of it
    sampled = "If the rows are a sample, name the column of sizes as `rows`. " if report.sizes is None else ""
    refuse(
        (off > slack) & ~np.isnan(counts).all(axis=1) & ((sizes > 0) | (report.sizes is not None)),
        "counts {total:,.6g} in {size:,.6g} rows",
        f"{sampled}Check `count_noise_sd` and `count_scale`, and that a row is counted at most once.",
    )


def _completed(counts: Floats, sizes: Floats) -> Floats:
    """A sole unknown class is the rest of the cell. Noisy counts of every class are shifted to fill it exactly."""
    gaps = np.isnan(counts)
    unknown, rest = gaps.sum(axis=1, keepdims=True), (sizes - np.nansum(counts, axis=1))[:, None]
    shifted = counts + np.where((unknown == 0) & (sizes[:, None] > 0), rest / counts.shape[1], 0)
    return np.where(gaps & (unknown == 1), rest, shifted)


def _imputed(counts: Floats, sizes: Floats, counted: list[int], below: float) -> tuple[Floats, Floats]:
    """A withheld count is its mean below the threshold, for a Poisson count whose rate is exponential among cells.

    That count is geometric, with P(c) ∝ q^c and q = m/(1 + m) for a mean m. Below k, its mean is m − k·q^k/(1 − q^k).
    """
    gaps, size = np.isnan(counts[:, counted]), np.maximum(sizes, 0)[:, None]
    limit, filled = np.minimum(np.ceil(below), np.floor(size) + 1), np.nan_to_num(counts[:, counted])
    for _ in range(_ROUNDS):
        mean = np.clip(size * np.maximum(filled.sum(axis=0), 1) / size.sum(), 1e-6, 1e3 * limit)
        decay = limit * np.log1p(1 / mean)
        filled = np.where(gaps, mean + limit * np.exp(-decay) / np.expm1(-decay), filled)
    variances = np.where(gaps, np.minimum(filled * (1 + filled), (limit**2 - 1) / 12), 0).max(axis=1)
    imputed = counts.copy()
    imputed[:, counted] = filled
    return _completed(imputed, sizes), np.maximum(variances, 0)
