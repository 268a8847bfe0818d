"""A column of counts that was taken for a feature, so that a row which stands for thousands counts as one.

A table of counts has one row for each cell of its other columns and each label or bag. Single observations would repeat
such a pair by chance: Σ n_cell(n_cell − 1)/2 · Σ π_group² times, or more.
"""

import re
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from meanmap.core.findings import Finding, FindingLevel
from meanmap.core.hashing import split_mix
from meanmap.core.items import numbered
from meanmap.core.matrix import Ints
from meanmap.core.names import quote

_ONLY_A_COUNT = re.compile(r"(?i)n|cnt|counts?|freq|(n|num|row)[\W_]?(rows|obs|count)|sample[\W_]?weights?")
_OFTEN_A_COUNT = re.compile(
    r"(?i)(^|[\W_])(n|num|number|cnt|counts?|freq|frequency|weights?|size|total|rows|people|persons|population|pop|"
    r"voters|users|customers|impressions|clicks|visits)($|[\W_])"
)
_CONVINCING = 6.0  # repeats that chance would give; none then has the probability e⁻⁶


def count_findings(
    levels: Mapping[str, Ints], groups: Ints, numbers: Collection[str], candidates: Collection[str]
) -> Iterator[Finding]:
    """From some rows' groups, and their level in each column. `candidates` are the `numbers` that could be counts."""
    hashed = {
        name: split_mix(codes.astype(np.uint64) + np.uint64(at << 32))
        for at, (name, codes) in enumerate(levels.items())
    }
    nothing = np.zeros(len(groups), np.uint64)
    everything = sum(hashed.values(), nothing)
    by_categories = _avoided_repeats(sum((hashed[name] for name in hashed if name not in numbers), nothing), groups)
    for name in candidates:
        avoided = _avoided_repeats(everything - hashed[name], groups)
        named = _ONLY_A_COUNT.fullmatch(name) or _OFTEN_A_COUNT.search(name)
        if avoided >= _CONVINCING or (named and max(avoided, by_categories) >= 1):
            yield _finding(name, "caution", "the other columns are laid out as a table of counts")
            return
    for name in filter(_ONLY_A_COUNT.fullmatch, candidates):
        yield _finding(name, "note", "its name suggests a count")
        return


def _avoided_repeats(cells: np.ndarray, groups: Ints) -> float:
    """How many pairs of rows chance would give the same cell and group. 0 unless the rows have hardly any."""

    def pairs(codes: Ints) -> float:
        counts = np.bincount(numbered(codes))
        return float(counts @ (counts - 1) / 2)

    cells = numbered(cells)
    expected = pairs(cells) * float(((np.bincount(groups) / len(groups)) ** 2).sum())
    return expected if pairs(cells * (groups.max() + 1) + groups) <= expected / 20 else 0.0


def _finding(name: str, level: FindingLevel, sign: str) -> Finding:
    detail = (
        f"Column {quote(name)} was used as a feature, but {sign}, so it may say how many rows each one stands for. "
        "If so, name it as the supervision's `weight_column`; if not, give it the type 'number' in `features.types`."
    )
    return Finding(code="count_column", level=level, detail=detail)
