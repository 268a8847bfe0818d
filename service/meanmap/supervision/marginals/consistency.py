"""Whether the reports agree where they overlap: in their totals, and in their sums for each level of a shared column.

A report that states counts for n of a margin's N rows puts the margin's count between its own sum and that plus N − n.
Two such ranges must meet, up to the noise. Where reports state all of a margin, their scatter measures that noise.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from meanmap.core.matrix import Floats
from meanmap.core.names import quote
from meanmap.core.problems import Refusal
from meanmap.core.tally import ClassValue
from meanmap.supervision.marginals.cells import Cells, tolerance
from meanmap.supervision.marginals.reports import shown

_SURPRISE = 1e-3  # how unlikely the scatter must be under the stated noise, to be believed over it
_SAME_ROWS = 0.8  # the least ratio between the sizes of two reports that both cover the rows
_COVERING = 0.99
_SAMPLED = 0.02  # the share by which the uploaded rows may differ from the reported sizes and still be all of them


@dataclass(frozen=True)
class _Margin:
    """The sums of R reports over their stated cells, for each of a column's L levels."""

    reports: Sequence[Cells]
    names: list[str]  # (L,), as a message says it
    counts: Floats  # (R, L, K)
    sizes: Floats  # (R, L)
    cells: Floats  # (R, L), the variance of a sum over that of the noise
    whole: Floats  # (R, L), 1 where every cell is stated

    @classmethod
    def of(cls, reports: Sequence[Cells], column: str | None) -> "_Margin":
        levels: dict[str | None, int] = {} if column else {None: 0}
        codes = [
            [
                levels.setdefault(cell[each.columns.index(column)] if column else None, len(levels))
                for cell in each.cells
            ]
            for each in reports
        ]
        sums = np.zeros((len(reports), len(levels), reports[0].counts.shape[1] + 3))
        for total, each, own in zip(sums, reports, codes, strict=True):
            stated = np.column_stack([each.counts, each.sizes, np.full(len(own), each.noise_share)])
            counted = each.stated & ((each.held > 0) | (each.report.sizes is not None))  # and so no footer
            np.add.at(total, own, np.column_stack([np.where(counted[:, None], stated, 0), ~each.stated]))
        names = [f"where {quote(column)} is {shown((level,))}" if column else "in all" for level in levels]
        return cls(reports, names, sums[..., :-3], sums[..., -3], sums[..., -2], 1.0 * (sums[..., -1] == 0))

    def refuse_contradiction(self, noise: float, classes: Sequence[ClassValue]) -> None:
        for at in sorted({at for each in self.reports for at in each.report.counted}):
            low = self.counts[..., at]
            high = low + self.sizes.max(axis=0) - self.sizes
            for first in range(len(self.reports)):
                cells = self.cells + self.cells[first]
                excess = low[first] - high - tolerance(noise * np.sqrt(cells), cells, low[first])
                if excess.max() > 0:
                    second, level = np.unravel_index(excess.argmax(), excess.shape)
                    one, other = self.reports[first].report, self.reports[second].report
                    detail = (
                        f"Two reports contradict each other on the count of class {quote(classes[at])} "
                        f"{self.names[level]}: {one} has {low[first, level]:,.6g}, and {other} has "
                        f"{low[second, level]:,.6g}. Noise of {noise:,.6g} per cell does not explain that. Check that "
                        "they count the same rows over the same period, and check `count_noise_sd`."
                    )
                    raise Refusal("reports_disagree", detail, one.place(), other.place())

    def scatter(self) -> tuple[float, float]:
        """Squared deviations from the weighted mean, in the units of one cell's noise, and their degrees of freedom."""
        same_size = np.isclose(self.sizes, self.sizes.max(axis=0), rtol=1e-9)
        weights = np.divide(self.whole * same_size, self.cells, out=np.zeros_like(self.cells), where=self.cells > 0)
        counts = self.counts[..., -1]
        means = (weights * counts).sum(axis=0) / np.maximum(weights.sum(axis=0), 1e-300)
        return float((weights * (counts - means) ** 2).sum()), float(np.maximum((weights > 0).sum(axis=0) - 1, 0).sum())


def noise_shown(reports: Sequence[Cells], noise: float, classes: Sequence[ClassValue]) -> float:
    """The stated noise, or a larger one if the reports' scatter clearly shows it. Refuses a contradiction."""
    _refuse_other_rows(reports, noise)
    scatters = []
    for margin in _margins(reports):
        margin.refuse_contradiction(noise, classes)
        scatters.append(margin.scatter())
    squares, freedom = np.sum(scatters, axis=0)
    rounding = max(noise**2, 1 / 12)  # counts that were rounded to whole numbers are not called noisy
    return float(np.sqrt(squares / freedom)) if freedom and chdtrc(freedom, squares / rounding) < _SURPRISE else noise


def is_sample(reports: Sequence[Cells], noise: float) -> bool:
    """Whether the uploaded rows are others than those that were counted. If so, every report needs its sizes."""
    for each in reports:
        if abs(each.sizes.sum() - each.held.sum()) > _SAMPLED * each.held.sum() + 4 * noise * len(each.cells) ** 0.5:
            for lacking in (other.report for other in reports if other.report.sizes is None):
                detail = (
                    f"The {each.held.sum():,.0f} uploaded rows are not the {each.sizes.sum():,.0f} that {each.report} "
                    f"counts, so {lacking} needs its cells' sizes too. Name their column as `rows`."
                )
                raise Refusal("sizes_required", detail, lacking.place("rows"))
            return True
    return False


def _margins(reports: Sequence[Cells]) -> Iterator[_Margin]:
    yield _Margin.of(reports, None)
    sharing = defaultdict(list)
    for each in reports:
        for column in each.columns:
            sharing[column].append(each)
    yield from (_Margin.of(some, column) for column, some in sharing.items() if len(some) > 1)


def _refuse_other_rows(reports: Sequence[Cells], noise: float) -> None:
    covering = [each for each in reports if each.report.sizes is not None and each.coverage >= _COVERING]
    if covering:
        least, most = (extreme(covering, key=lambda each: each.sizes.sum()) for extreme in (min, max))
        if least.sizes.sum() < _SAME_ROWS * most.sizes.sum() - 6 * noise * (len(least.cells) + len(most.cells)) ** 0.5:
            detail = (
                f"Two reports contradict each other on the number of rows: {most.report} has {most.sizes.sum():,.0f}, "
                f"and {least.report} has {least.sizes.sum():,.0f}. Check that they cover the same period."
            )
            raise Refusal("reports_disagree", detail, most.report.place("rows"), least.report.place("rows"))
