"""Building JSON objects without silently keeping the last of two equal keys, as parsers do."""

from collections import Counter
from collections.abc import Callable
from typing import Any


def with_distinct_keys(refusal: Callable[[str], Exception]) -> Callable[[list[tuple[str, Any]]], dict[str, Any]]:
    """An `object_pairs_hook` that raises `refusal(key)` for a key that is given twice."""

    def build(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(built := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise refusal(key)
        return built

    return build
