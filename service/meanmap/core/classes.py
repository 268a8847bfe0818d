"""Classes keep the user's own values. This settles their order, and which class a JSON key or another value names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from meanmap.core.limits import Limits
from meanmap.core.names import fold, listing, quote, suggestion
from meanmap.core.problems import Place, Refusal, pointer
from meanmap.core.tally import ClassValue

Item = TypeVar("Item")

_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?")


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
        found = f"only the class {listing(classes)}" if classes else "no class"
        raise Refusal("one_class", f"There is {found}. A classifier needs examples of at least two.", place)
    if len(classes) > limits.max_classes:
        raise Refusal(
            "too_many_classes",
            f"There are {len(classes):,} classes, such as {listing(classes[:3])}, and the limit is "
            f"{limits.max_classes:,}. Check that these are classes and not ids or measurements, or merge some.",
            place,
        )
    seen: set[str] = set()
    for value in classes:
        if (name := fold(class_key(value))) in seen:
            raise Refusal("duplicate_class", f"The class {quote(class_key(value))} is listed twice. Drop one.", place)
        seen.add(name)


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
