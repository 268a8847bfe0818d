"""Keys of one column or several, and matching those that a user wrote to those in the rows.

A key is text. That of several columns is their cells joined by `|`, with a backslash before any `|` or backslash in a
cell, so that no two different tuples share one.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, TypeAlias

import numpy as np
from pydantic import Field

from meanmap.core.matrix import Ints
from meanmap.core.names import fold, quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.core.tally import Reading, Tally

KeyColumns: TypeAlias = str | Annotated[list[str], Field(min_length=1, max_length=16)]

_NUMBER = re.compile(r"(-?)0*([0-9]+)(?:\.0*|(\.[0-9]*[1-9])0*)?")
_LONGEST_NUMBER = 64
_ESCAPE_OR_BAR = re.compile(r"(\\[\\|]|\|)")


def key_readings(columns: str | Sequence[str], *path: str | int) -> list[Reading]:
    """A reading for each column of the key that the request names at `path`."""
    if isinstance(columns, str):
        return [Reading(columns, "key", pointer(*path))]
    return [Reading(column, "key", pointer(*path, at)) for at, column in enumerate(columns)]


def check_distinct(readings: Sequence[Reading]) -> None:
    """Refuse a column that a tally read twice. A tally's readings spell each as the dataset does."""
    seen: set[str] = set()
    for reading in readings:
        if reading.column in seen:
            detail = f"The column {quote(reading.column)} is used twice. Each field needs a column of its own."
            raise Refusal("column_used_twice", detail, reading.place)
        seen.add(reading.column)


def entry_keys(tally: Tally, columns: int) -> list[str | None]:
    """Each entry's key, from the tally's first `columns` readings. It has none only if all those cells are empty."""
    if columns == 1:
        return [None if cell is None else str(cell) for cell in tally.values[0]]
    blank = (None,) * columns
    return [None if cells == blank else join_key(cells) for cells in zip(*tally.values[:columns], strict=True)]


def join_key(cells: Sequence[object]) -> str:
    """The key of these cells, of which None is an empty one."""
    texts = ["" if cell is None else str(cell) for cell in cells]
    return texts[0] if len(texts) == 1 else "|".join(text.replace("\\", "\\\\").replace("|", "\\|") for text in texts)


def split_key(key: str, columns: int) -> list[str]:
    """The cells of a key, trimmed. One that a user wrote may turn out to have another number than `columns`."""
    if columns == 1:
        return [key.strip()]
    cells = [""]
    for at, piece in enumerate(_ESCAPE_OR_BAR.split(key)):
        if piece == "|":
            cells.append("")
        else:
            cells[-1] += piece[1:] if at % 2 else piece
    return [cell.strip() for cell in cells]


def written_key(key: str, columns: int) -> str:
    """A key from a request, as `entry_keys` would give it."""
    return join_key(split_key(key, columns))


def _loose(cell: str) -> str:
    """The form in which `a` and `A` are equal, and so are `3`, `03` and `3.0`: what spreadsheets do to keys."""
    folded = fold(cell)
    number = _NUMBER.fullmatch(folded) if len(folded) <= _LONGEST_NUMBER else None
    return "".join(number.groups(default="")) if number else folded


@dataclass(frozen=True)
class Match:
    bags: Ints  # for each written key, its place among the rows' keys, or −1
    warnings: tuple[Notice, ...]


def match_keys(written: Sequence[str], actual: Sequence[str], columns: int = 1, noun: str = "bag") -> Match:
    """Match distinct keys of that many columns exactly, then loosely where one key a side has that loose form."""
    places = {key: place for place, key in enumerate(actual)}
    bags = np.array([places.get(key, -1) for key in written], dtype=np.int64)
    unmatched = np.flatnonzero(bags < 0)
    if not len(unmatched) or len(written) - len(unmatched) == len(actual):
        return Match(bags, ())

    written_forms, actual_forms = (
        [tuple(map(_loose, split_key(key, columns))) for key in keys] for keys in (written, actual)
    )
    written_uses, actual_uses = Counter(written_forms), Counter(actual_forms)
    sole = {form: place for place, form in enumerate(actual_forms) if actual_uses[form] == 1 == written_uses[form]}
    bags[unmatched] = [sole.get(written_forms[index], -1) for index in unmatched]
    loose = unmatched[bags[unmatched] >= 0]
    if not len(loose):
        return Match(bags, ())
    detail = (
        f"{len(loose):,} of the {noun} keys matched the rows only after ignoring case or the way a number is written, "
        f"such as {quote(written[loose[0]])} for {quote(actual[bags[loose[0]]])}. "
        f"Check that they are the same {noun}s."
    )
    return Match(bags, (Notice(code="keys_matched_loosely", detail=detail),))
