"""Matching the names people type: columns, classes, categories and keys."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import islice

_LONGEST_QUOTE = 60
_MOST_CANDIDATES = 5000  # difflib is slow, and a hint is not worth a wait
# Another program left it inside the text, by joining files or by converting one to Parquet, so no decoder drops it.
STRAY_BOM = "\ufeff"
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f" + STRAY_BOM))


def fold(text: str) -> str:
    """The form in which spellings that differ only in case, padding or Unicode form are equal."""
    if text.isascii() and "\0" not in text:
        return " ".join(text.lower().split())
    visible = text.translate(_INVISIBLE)
    return " ".join(unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).casefold()).split())


def match(wanted: Collection[str], offered: Collection[str]) -> dict[str, str]:
    """The offered name that each wanted name means, where there is one.

    An exact name wins. Among the names left over, a loose match counts only if it is the sole one on both sides.
    """
    unclaimed = dict.fromkeys(offered)
    found = {name: name for name in wanted if name in unclaimed}
    if len(found) < len(wanted):
        loose = _sole_spellings(name for name in unclaimed if name not in found)
        asked = _sole_spellings(name for name in wanted if name not in found)
        found |= {name: loose[folded] for folded, name in asked.items() if folded in loose}
    return found


def _sole_spellings(names: Iterable[str]) -> dict[str, str]:
    spellings = defaultdict(set)
    for name in names:
        spellings[fold(name)].add(name)
    return {folded: found.pop() for folded, found in spellings.items() if len(found) == 1}


def quote(value: object) -> str:
    """A user's value as a message shows it: quoted, and cut short if long."""
    text = str(value)
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def listing(values: Collection[object], most: int = 8) -> str:
    """The first few values, quoted, and how many more there are."""
    shown = ", ".join(quote(value) for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` most likely misspells."""
    spellings = {fold(candidate)[:_LONGEST_QUOTE]: candidate for candidate in islice(candidates, _MOST_CANDIDATES)}
    found = difflib.get_close_matches(fold(name)[:_LONGEST_QUOTE], spellings, n=1)
    return spellings[found[0]] if found else None


def suggestion(name: str, candidates: Collection[str]) -> str:
    """The remedy for an unknown name, as a sentence."""
    close = nearest(name, candidates)
    return f"Did you mean {quote(close)}?" if close is not None else f"Use one of {listing(candidates)}."
