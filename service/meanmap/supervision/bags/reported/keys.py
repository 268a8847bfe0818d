"""Matching the bag keys that a user wrote to those in the rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from meanmap.core.matrix import Ints
from meanmap.core.names import fold, quote
from meanmap.core.problems import Notice

_NUMBER = re.compile(r"(-?)0*([0-9]+)(?:\.0*|(\.[0-9]*[1-9])0*)?")
_LONGEST_NUMBER = 64


def _loose(key: str) -> str:
    """The form in which `a` and `A` are equal, and so are `3`, `03` and `3.0`: what spreadsheets do to keys."""
    folded = fold(key)
    number = _NUMBER.fullmatch(folded) if len(folded) <= _LONGEST_NUMBER else None
    return "".join(number.groups(default="")) if number else folded


@dataclass(frozen=True)
class Match:
    bags: Ints  # for each written key, its place among the rows' keys, or −1
    warnings: tuple[Notice, ...]


def match_keys(written: Sequence[str], actual: Sequence[str]) -> Match:
    """Match distinct, trimmed keys exactly, then loosely where only one key on each side has that loose form."""
    places = {key: place for place, key in enumerate(actual)}
    bags = np.array([places.get(key, -1) for key in written], dtype=np.int64)
    unmatched = np.flatnonzero(bags < 0)
    if not len(unmatched) or len(written) - len(unmatched) == len(actual):
        return Match(bags, ())

    written_forms, actual_forms = list(map(_loose, written)), list(map(_loose, actual))
    written_uses, actual_uses = Counter(written_forms), Counter(actual_forms)
    places = {form: place for place, form in enumerate(actual_forms) if actual_uses[form] == 1 == written_uses[form]}
    bags[unmatched] = [places.get(written_forms[index], -1) for index in unmatched]
    loose = unmatched[bags[unmatched] >= 0]
    if not len(loose):
        return Match(bags, ())
    detail = (
        f"{len(loose):,} of the bag keys matched the rows only after ignoring case or the way a number is written, "
        f"such as {quote(written[loose[0]])} for {quote(actual[bags[loose[0]]])}. Check that they are the same bags."
    )
    return Match(bags, (Notice(code="keys_matched_loosely", detail=detail),))
