"""Finding a category's level inside an ONNX graph, whatever its case and padding.

ONNX cannot trim text, and its lower-casing depends on a locale that slim images lack. It does have regular expressions.
So the levels are numbered, and each bit of the number is one expression: the alternation of the levels that set it.
"""

import re
from collections.abc import Iterable
from functools import partial, reduce
from unicodedata import normalize

import numpy as np

from meanmap.core.names import fold
from meanmap.core.onnx_graph import Graph, Value
from meanmap.features.transformers import Category

_SPACE = r"[\s\x{a0}]"  # in the syntax of RE2
_WHOLE, _FRACTION = re.compile(r"-?(0|[1-9][0-9]{0,14})"), re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]*[1-9]")


def level_codes(graph: Graph, texts: Value, category: Category) -> Value:
    """From text (N, 1) to (N,): 1 + the place of each row's indicator, or 0 if it has none."""
    unseen = len(category.levels) + 1 if category.pooled else 0
    missing = category.sparse_width if category.flags_missing else 0
    patterns = [*(_pattern([level]) for level in category.levels), _pattern(sorted(category.dialect.gaps()))]
    bits = []
    for bit in (1 << power for power in range(len(patterns).bit_length())):
        either = "|".join(pattern for at, pattern in enumerate(patterns, 1) if at & bit)
        matched = graph("RegexFullMatch", texts, pattern=f"(?i){_SPACE}*(?:{either}){_SPACE}*")
        bits.append(graph("Mul", graph.cast(matched, np.int64), bit))
    number = reduce(partial(graph, "Add"), bits)  # from 1, of the pattern that matches
    codes = [unseen, *range(1, len(patterns)), missing]
    return graph("Gather", codes + [unseen] * len(patterns), graph("Squeeze", number, [1]))


def _pattern(spellings: Iterable[str]) -> str:
    """As in `Dialect.level`, 3.0 is 3."""
    forms = (form for text in spellings for form in (text, fold(text), normalize("NFD", text)))
    patterns = {}
    for form in forms:
        zeros = r"(?:\.0+)?" if _WHOLE.fullmatch(form) else "0*" if _FRACTION.fullmatch(form) else ""
        patterns[form.lower()] = f"{_SPACE}+".join(map(re.escape, form.split())) + zeros
    return "|".join(patterns.values())
