"""A group estimate as a table, the same from `meanmap groups` and from the console."""

from collections.abc import Mapping, Sequence
from typing import Any

_FIGURES = {"share": "value", "low": "low", "high": "high", "least": "least", "most": "most"}


def group_columns(estimate: Mapping[str, Any]) -> tuple[list[str], list[Sequence[Any]]]:
    """The names and the columns, with a line for each group and class."""
    lines = [
        [*group["values"].values(), group["rows"], name, *(round(share[each], 4) for each in _FIGURES.values())]
        for group in estimate["groups"]
        for name, share in group["shares"].items()
    ]
    return [*estimate["by"], "rows", "class", *_FIGURES], list(zip(*lines, strict=True))
