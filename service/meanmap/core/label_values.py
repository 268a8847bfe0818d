"""Values in a column of labels that are not classes: probabilities, lists, and marks for "no answer".

What could hardly be meant as classes is refused, and what might be is warned of. Listing them in `classes` settles it.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from meanmap.core.names import fold, listing, quote
from meanmap.core.problems import Notice
from meanmap.core.tally import ClassValue

_FEW = 10  # a scale of grades has no more steps than this, and probabilities to one decimal have 11
_MANY = 20  # above it, scikit-learn too doubts classes that have under two rows each
_EXAMINED = 2000
_IF_CLASSES = "If they really are classes, list them in `classes`."

_NUMBER = re.compile(r"([+-]?(?:[0-9]++[.,]?[0-9]*+|\.[0-9]++)(?:e[+-]?[0-9]+)?) ?(%)?", re.IGNORECASE)
# A value as Python prints it, and the space that NumPy puts between two in place of a comma.
_PRINTED = re.compile(
    r"""(?:'(?P<text>(?:[^'\\]++|\\.)*+)'?|"(?:[^"\\]++|\\.)*+"?|(?P<word>[-+.\w]++))(?P<gap>\s++(?=[-\w'"]))?"""
)
_CONSTANTS = {"True": "true", "False": "false", "None": "null", "nan": "null"}
_JOINT = re.compile(r"[#|;,]")
_CODES_FOR_NONE = {-1, -9, -99, -100, -999, -9999}  # Snorkel's and scikit-learn's, surveys', and PyTorch's
_WORDS_FOR_NONE = {"abstain", "abstained", "skip", "skipped", "unlabeled", "unlabelled", "no label", "no answer"}
_WORDS_FOR_NONE |= {"unknown", "unsure", "not sure", "can't tell", "cannot tell", "don't know", "na", "n/a", "nan"}


def nested_value(cell: str) -> list[Any] | dict[str, Any] | None:
    """The list or object that a cell spells, as JSON or as pandas writes one to CSV."""
    if not (cell := cell.strip()).startswith(("[", "{")):
        return None
    for text in (cell, None):
        with suppress(ValueError, RecursionError):
            value: list[Any] | dict[str, Any] = json.loads(text or _PRINTED.sub(_as_json, cell))
            return value
    return None


def _as_json(found: re.Match[str]) -> str:
    if found["text"] is not None:
        value = '"' + found["text"].replace("\\'", "'").replace('"', '\\"') + '"'
    else:
        value = _CONSTANTS.get(found["word"], found[0].rstrip().removesuffix("."))
    return value + "," * bool(found["gap"])


def why_not_classes(values: Sequence[ClassValue], column: str, *, some: bool = False) -> Notice | None:
    """The cause for refusing a column's distinct labels, if there is one. With `some`, it has others too."""
    examined = values[:: len(values) // _EXAMINED + 1]
    if len(values) > _FEW and _are_probabilities(examined):
        detail = (
            f"Column {quote(column)} holds {'at least ' * some}{len(values):,} different values between 0 and 1, which "
            "look like probabilities. Use the kind `soft_labels`, or `proportion_column` if each is the share of a "
            f"bag. {_IF_CLASSES}"
        )
        return Notice(code="labels_are_probabilities", detail=detail)
    nested = _nested(examined, column)
    if nested and (len(nested) < len(examined) or any(len(leaves) != 1 for leaves in nested.values())):
        path = _path_of_labels(nested, column)
        detail = (
            f"Column {quote(column)} holds lists or objects, such as {quote(max(nested, key=len))}, and not one "
            f"class for each row. Upload it with the option `explode`: {path!r}, which gives that column with a row "
            f"for each label. Several people's labels of one item suit the kind `annotators`. {_IF_CLASSES}"
        )
        return Notice(code="labels_are_nested", detail=detail)
    return None


def doubts_about(
    classes: Sequence[ClassValue], column: str, rows: float = float("inf"), *, abstain: bool = False
) -> tuple[Notice, ...]:
    """For classes that were found in `rows` labels of a column. With `abstain`, the kind has a field of that name."""
    subject, notices = f"Column {quote(column)} gives", []
    if marks := marks_for_none(classes):
        remedy = "in `abstain`" if abstain else as_missing(column, marks)
        detail = f"{subject} the class {listing(marks)}, which often means no answer. If it does, list it {remedy}."
        notices.append(Notice(code="abstention_as_class", detail=f"{detail} Otherwise list all classes in `classes`."))
    if nested := _nested(classes, column):
        cause = f"that are lists or objects. The option `explode`: {_path_of_labels(nested, column)!r} unpacks them."
    elif _are_probabilities(classes):
        cause = "between 0 and 1. If they are probabilities or shares of votes, use the kind `soft_labels`."
    elif joined := _joined(classes):
        cause = (
            f"of which some join others, such as {quote(joined[0])}. If those are several people's labels, give each "
            "a row or a column and use the kind `annotators`."
        )
    elif len(classes) > _MANY and len(classes) > rows / 2:
        cause = f"for {rows:,.0f} rows, so it may hold ids, free text or measurements."
    elif len(classes) > _FEW and all(isinstance(value, float) for value in classes):
        cause = "that are fractions. If they are measurements or mean ratings, group them into bands."
    else:
        return tuple(notices)
    detail = f"{subject} {len(classes):,} classes {cause} {_IF_CLASSES}"
    return (*notices, Notice(code="doubtful_classes", detail=detail))


def as_missing(column: str, values: Sequence[ClassValue]) -> str:
    """Where to list values of a column so that they count as no label, in words."""
    return f"in the option `missing`, as {json.dumps({column: values[:4]}, ensure_ascii=False)[:200]}"


def _number(value: ClassValue) -> float | None:
    if not isinstance(value, str):
        return None if isinstance(value, bool) else float(value)
    found = _NUMBER.fullmatch(value)
    return float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else None


def _are_probabilities(values: Sequence[ClassValue]) -> bool:
    """A few other values, such as -1 or "unknown", do not hide them."""
    shares = [number for number in map(_number, values) if number is not None and 0 <= number <= 1]
    return len(shares) >= 0.9 * len(values) and any(0 < share < 1 for share in shares)


def marks_for_none(classes: Sequence[ClassValue]) -> list[ClassValue]:
    """Two classes must remain. A code is a mark if it is the only negative number, unlike the -1 of a scale from -2."""
    negative = [value for value in classes if (_number(value) or 0) < 0]
    marks = [value for value in negative if len(negative) == 1 and _number(value) in _CODES_FOR_NONE]
    marks += [value for value in classes if isinstance(value, str) and fold(value) in _WORDS_FOR_NONE]
    return marks if len(classes) - len(marks) >= 2 else []


def _joined(classes: Sequence[ClassValue]) -> list[str]:
    """Such as `a|b` beside `a` and `b`, or `[a, a]` anywhere. Spark, PostgreSQL and R each have their brackets."""
    parts = {value: _JOINT.split(fold(value).removeprefix("c(")) for value in classes if isinstance(value, str)}
    parts = {value: [part.strip(" []{}()'\"") for part in own] for value, own in parts.items()}
    alone = {own[0] for own in parts.values() if len(own) == 1}
    return [value for value, own in parts.items() if own[1:] and (alone >= set(own) or len(set(own)) == 1)]


def _nested(values: Sequence[ClassValue], column: str) -> dict[str, list[tuple[str, Any]]]:
    """The values that spell a list or an object, each with the paths and values of its leaves."""
    parsed = {value: nested_value(value) for value in values if isinstance(value, str)}
    nested = {value: list(_leaves(found, column)) for value, found in parsed.items() if found is not None}
    # Among other text, [0,10] is the first of some intervals.
    only_numbers = all(type(leaf) in (int, float) and path == column for each in nested.values() for path, leaf in each)
    return {} if only_numbers and (len(nested) < len(values) or _are_bands(nested)) else nested


def _are_bands(nested: dict[str, list[tuple[str, Any]]]) -> bool:
    """Such as [18, 24] and [25, 34]: pairs that follow one another along a scale, as votes and shares do not."""
    pairs = sorted([leaf for _, leaf in reversed(leaves)] for leaves in nested.values())
    if len(pairs) < 2 or not all(len(pair) == 2 and pair[0] < pair[1] for pair in pairs):
        return False
    return all(before[1] <= after[0] for before, after in pairwise(pairs))


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    pending = [(path, value)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict):
            pending += [(f"{path}.{key}", item) for key, item in value.items()]
        elif isinstance(value, list):
            pending += [(path, item) for item in value]
        elif value is not None:
            yield path, value


def _path_of_labels(nested: dict[str, list[tuple[str, Any]]], column: str) -> str:
    """The likeliest path: one whose values vary, then one of text, then the deepest, then that of fewest values."""
    found = defaultdict(set)
    for leaves in nested.values():
        for path, leaf in leaves:
            found[path].add(leaf)

    def rank(path: str) -> tuple[bool, bool, int, int]:
        return len(found[path]) > 1, str in map(type, found[path]), path.count("."), -len(found[path])

    return max(found, key=rank, default=column)[:200].encode(errors="replace").decode()
