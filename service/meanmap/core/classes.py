"""Classes keep the user's own values. This settles their order, and which class a JSON key or another value names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from meanmap.core.label_values import as_missing, why_not_classes
from meanmap.core.limits import Limits
from meanmap.core.matrix import Ints
from meanmap.core.names import fold, listing, quote, suggestion
from meanmap.core.problems import Notice, Place, Refusal, pointer
from meanmap.core.tally import ClassValue, Reading, Tally

Item = TypeVar("Item")

CLASSES = pointer("supervision", "classes")

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NUMBER = re.compile(r"[+-]?([0-9]++\.?[0-9]*+|\.[0-9]+)(e[+-]?[0-9]+)?")


def class_key(value: ClassValue) -> str:
    """The JSON key that names a class."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def in_order(values: Iterable[ClassValue]) -> list[ClassValue]:
    """The distinct values: numbers by value, then text by its trimmed, case-folded form."""
    distinct = {class_key(value): value for value in values}.values()
    return sorted(distinct, key=lambda value: (1, fold(value), value) if isinstance(value, str) else (0, value))


def classes_from_keys(keys: Iterable[str]) -> list[ClassValue]:
    """Classes known only from JSON keys, in order: integers if every key is a plain integer, else text.

    Keys that fold alike are one class, spelt as it first came.
    """
    spellings: dict[str, str] = {}
    for key in dict.fromkeys(keys):
        spellings.setdefault(fold(key), key.strip())
    if all(_PLAIN_INTEGER.fullmatch(key) for key in spellings):
        return in_order(map(int, spellings))
    return in_order(spellings.values())


def check_classes(classes: Sequence[ClassValue], limits: Limits, place: Place) -> None:
    """Refuse fewer than two classes, too many, or one listed twice."""
    if len(classes) < 2:
        found = f"only one class, {listing(classes)}" if classes else "no class"
        raise Refusal("one_class", f"There is {found}. A classifier needs examples of at least two.", place)
    if len(classes) > limits.max_classes:
        raise Refusal("too_many_classes", _too_many(f"{len(classes):,}", classes, limits), place)
    seen: set[str] = set()
    for value in classes:
        if (name := fold(class_key(value))) in seen:
            raise Refusal("duplicate_class", f"The class {quote(class_key(value))} is listed twice. Drop one.", place)
        seen.add(name)


def far_too_many(some: Sequence[ClassValue], reading: Reading, limits: Limits) -> Refusal:
    """For a column of labels, from as many of its different values as it took to see that."""
    cause = why_not_classes(some, reading.column, some=True)
    detail = cause.detail if cause else _too_many(f"at least {len(some):,}", some, limits)
    return Refusal("too_many_classes", detail, reading.place)


def _too_many(count: str, classes: Sequence[ClassValue], limits: Limits) -> str:
    return (
        f"There are {count} classes, such as {listing(classes[:3])}, and the limit is {limits.max_classes:,}. "
        "Check that these are classes and not ids or measurements, or merge some."
    )


class ClassIndex:
    """Finds classes by text: `"1"` and `1.0` name the class 1, and `" Yes"` names `"yes"`."""

    def __init__(self, classes: Sequence[ClassValue]) -> None:
        self.keys = [class_key(value) for value in classes]
        self._by_text = {fold(key): index for index, key in enumerate(self.keys)}
        self._by_number = {
            float(value): index
            for index, value in enumerate(classes)
            if not isinstance(value, str | bool) and abs(value) < 2**53  # beyond that, floats merge integers
        }

    def find(self, name: ClassValue) -> int | None:
        text = fold(class_key(name))
        if text in self._by_text:
            return self._by_text[text]
        return self._by_number.get(float(text)) if _NUMBER.fullmatch(text) else None

    def require(self, name: ClassValue, place: Place) -> int:
        index = self.find(name)
        if index is None:
            key = class_key(name)
            raise Refusal("unknown_class", f"There is no class {quote(key)}. {suggestion(key, self.keys)}", place)
        return index

    def match(self, by_key: Mapping[str, Item], *path: str | int) -> dict[int, Item]:
        """Restate a JSON object keyed by class, found at `path` in the request, by class index."""
        matched: dict[int, Item] = {}
        for key, item in by_key.items():
            index = self.require(key, pointer(*path, key))
            if index in matched:
                detail = f"Two keys name the class {quote(self.keys[index])}. Keep one."
                raise Refusal("duplicate_class", detail, pointer(*path, key))
            matched[index] = item
        return matched


def class_indices(labels: Sequence[ClassValue | None], index: ClassIndex, place: Place) -> Ints:
    """The index of each label's class; −1 for an empty cell."""
    return np.array([-1 if label is None else index.require(label, place) for label in labels], dtype=np.int64)


def class_order(names: Sequence[ClassValue], classes: Sequence[ClassValue], place: Place = CLASSES) -> list[int]:
    """The place of each name among a model's classes."""
    index, order = ClassIndex(classes), []
    for name in names:
        if (found := index.find(name)) is None:
            detail = (
                f"The model has no class {quote(class_key(name))}, only {listing(index.keys)}. "
                "Write the classes as the model does, or leave out the rows of any other."
            )
            raise Refusal("unknown_class", detail, place)
        order.append(found)
    return order


def named_first(named: Sequence[ClassValue], classes: Sequence[ClassValue]) -> list[ClassValue]:
    """A model's classes, starting with those that are named, in that order."""
    order = class_order(named, classes)
    if len(set(order)) < len(order):
        raise Refusal("duplicate_class", "A class is listed twice. Drop one.", CLASSES)
    return [classes[at] for at in dict.fromkeys([*order, *range(len(classes))])]


def settle_classes(
    labels: Iterable[ClassValue | None], order: Sequence[ClassValue] | None, reading: Reading, limits: Limits
) -> list[ClassValue]:
    """The values of a column of labels, in the order that the request's `classes` asks for, or else sorted."""
    found = in_order(label for label in labels if label is not None)
    if len(order or ()) < len(found) and (cause := why_not_classes(found, reading.column)):
        raise Refusal(
            "too_many_classes" if len(found) > limits.max_classes else cause.code, cause.detail, reading.place
        )
    check_classes(found, limits, reading.place)
    if order is None:
        return found
    index = ClassIndex(found)
    places = [index.require(name, pointer("supervision", "classes", at)) for at, name in enumerate(order)]
    if unlisted := [class_key(found[at]) for at in sorted(set(range(len(found))) - set(places))]:
        detail = (
            f"The column {quote(reading.column)} also holds {listing(unlisted)}. List every class. If a value means no "
            f"answer, list it {as_missing(reading.column, unlisted)}."
        )
        raise Refusal("missing_class", detail, CLASSES)
    classes = [found[at] for at in places]
    check_classes(classes, limits, CLASSES)
    return classes


def unlabelled_rows(tally: Tally, entry_groups: Ints) -> tuple[Notice, ...]:
    """The warning that some rows are left out, for a tally whose first reading is their label."""
    if not (left_out := tally.counts[entry_groups < 0].sum()):
        return ()
    detail = (
        f"Left out {left_out:,.0f} of {tally.counts.sum():,.0f} rows, "
        f"which have no label in {quote(tally.readings[0].column)}."
    )
    return (Notice(code="unlabelled_rows", detail=detail),)
