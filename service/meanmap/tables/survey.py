"""Gathering a column's profile from its cells."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.matrix import Ints, Mask
from meanmap.tables.cells import SPARSE, Cells, sparse_entries
from meanmap.tables.images import IMAGE, BadImage, measure
from meanmap.tables.profile import MOST_STRAYS, SAMPLE_LENGTH, SAMPLE_LEVELS, Column, Images, Moments, Spellings
from meanmap.tables.spelling.numbers import ZERO_PADDED, read_numbers
from meanmap.tables.spelling.strings import as_mask, matches, raw_bytes

FRACTIONAL_LEVELS = 32
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uid|uuid|guid|idx|pk|key|no|nr)\W*$|^id[\W_]|^(?:index|row|rowid|#|record|serial)$"
    r"|^(?:row|record|line|case|serial|sample|customer|account|order|invoice)[\W_]?(?:id|index|num|number|names?)$)"
    r"|[a-z](?:Id|ID|No|Key)$"
)


def is_named_like_an_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


def survey(name: str, cells: Cells, most_levels: int, *, as_levels: bool = False) -> Column:
    """With `as_levels`, even a column of many different numbers has its spellings counted."""
    if cells.values.type == IMAGE:
        return _images(name, cells.values)
    if cells.values.type == SPARSE:
        return Column(name=name, rows=len(cells), sparse_width=int(sparse_entries(cells.values)[1].max(initial=-1)) + 1)
    if pa.types.is_list(cells.values.type):
        gaps, lists = cells.values.null_count, _vectors(cells, cells.values.is_valid())
        words = len(cells.values.flatten())
        return Column(name=name, rows=len(cells), blanks=gaps, gaps=gaps, words=words, **lists)

    numbers = cells.numbers()
    lacking = np.isnan(numbers)
    found: dict[str, Any] = {}
    if lacking.any():
        numbers = numbers[~lacking]
        found |= _other_cells(cells.only(lacking) if len(numbers) else cells, np.flatnonzero(lacking))
    moments = Moments.of(numbers[:, None])
    if moments and (spelt := cells.spellings if cells.holds_numbers else cells.distinct) is not None:
        padded = moments.whole and matches(getattr(spelt, "values", spelt), ZERO_PADDED).any()
        found |= {"respelt": True, "zero_padded": bool(padded)}

    if cells.holds_numbers and not (as_levels or is_named_like_an_id(name)):
        most = most_levels if moments is None or moments.whole else FRACTIONAL_LEVELS
        if len(np.unique(numbers[: 2 * most])) <= most and len(cells.distinct) <= most:
            found |= _spellings(cells, most_levels)
    else:
        found |= _spellings(cells, most_levels)
    return Column(name=name, rows=len(cells), dialect=cells.dialect, numbers=moments, **found)


def _images(name: str, files: pa.Array) -> Column:
    sizes, faults, gaps = [], dict[str, int](), files.null_count
    for row in np.flatnonzero(as_mask(files.is_valid())).tolist():
        try:
            sizes.append(measure(files[row].as_py()))
        except BadImage as fault:
            faults.setdefault(str(fault), row)
    images = Images(log_sizes=Moments.of(np.log(sizes)), broken=len(files) - gaps - len(sizes))
    return Column(name=name, rows=len(files), blanks=gaps, gaps=gaps, images=images, strays={"image": faults})


def _blanks_and_gaps(cells: Cells) -> tuple[Mask, Mask]:
    """Which distinct cells are missing under any type, and which among numbers, dates or vectors."""
    text, dialect = cells.distinct, cells.dialect
    blank, gap = dialect.are_gaps(text), dialect.are_gaps(text, among_values=True)
    if dialect.sentinels:
        blank = gap = gap | np.isin(read_numbers(text, dialect.decimal), dialect.sentinels)
    return blank, gap


def _other_cells(cells: Cells, rows: Ints) -> dict[str, Any]:
    """What the cells that hold no number hold instead. `rows` says where each of them stands."""
    text, (blank, gap) = cells.distinct, _blanks_and_gaps(cells)
    counts = np.bincount(cells.codes, minlength=len(text))
    present = ~gap & (counts > 0)

    def first_few(stray: Mask) -> dict[str, int]:
        codes = np.flatnonzero(stray)[:MOST_STRAYS]
        found = {text[code].as_py()[:SAMPLE_LENGTH]: int(rows[np.argmax(cells.codes == code)]) for code in codes}
        return dict(sorted(found.items(), key=lambda item: item[1]))

    found: dict[str, Any] = {
        "blanks": int(counts[blank].sum()),
        "gaps": int(counts[gap].sum()),
        "gap_spellings": sorted(set(text.filter(gap & (counts > 0)).to_pylist()) - {""})[:20],
    }
    if not present.any():
        return found
    undated = np.isnan(cells.distinct_dates)
    strays = {"number": first_few(present), "date": first_few(present & undated)}
    if not undated.all():
        found["dates"] = Moments.of(cells.dates()[~undated[cells.codes], None])
    if as_mask(pc.starts_with(text, "[")).any():
        found |= _vectors(cells, pa.array(present[cells.codes]), rows)
        strays |= found["strays"]
    return found | {"strays": strays, "words": int(_word_counts(text)[~blank] @ counts[~blank])}


def _vectors(cells: Cells, present: pa.Array, rows: Ints | None = None) -> dict[str, Any]:
    lengths = pc.list_value_length(cells.lists).drop_null()
    width = pc.mode(lengths)[0]["mode"].as_py() if len(lengths) else 0
    if not width:
        return {"strays": {}}
    vectors = cells.vectors(width)
    lacking = np.isnan(vectors).any(axis=1)
    stray = np.flatnonzero(lacking & as_mask(present))[:MOST_STRAYS]
    shown = Cells(cells.values.take(stray)).text().fill_null("[…]").to_pylist()
    places = stray if rows is None else rows[stray]
    return {
        "vectors": Moments.of(vectors[~lacking] if lacking.any() else vectors),
        "lists": len(lengths),
        "strays": {"vector": {cell[:SAMPLE_LENGTH]: int(row) for cell, row in zip(shown, places, strict=True)}},
    }


def _word_counts(text: pa.Array) -> Ints:
    """Roughly: the spaces and one, and one for every two Chinese or Japanese characters."""
    offsets, data = raw_bytes(text)
    spaces = np.diff(np.searchsorted(np.flatnonzero(data == ord(" ")), offsets))
    ideographs = np.diff(np.searchsorted(np.flatnonzero((data >= 0xE3) & (data <= 0xE9)), offsets))
    counts: Ints = 1 + spaces + ideographs // 2
    return counts


def _spellings(cells: Cells, most: int) -> dict[str, Any]:
    text = cells.coded.dictionary
    counts = np.bincount(cells.codes, minlength=len(text))
    used = np.flatnonzero(counts)
    complete, repeats = len(used) <= most, len(cells) - len(used)
    if not complete:
        used = used[pc.bottom_k_unstable(text.take(used), SAMPLE_LEVELS).to_numpy()]
    counted = dict(zip(text.take(used).to_pylist(), counts[used].tolist(), strict=True))
    return {"spellings": Spellings.bounded(counted, most, complete=complete), "repeats": repeats}
