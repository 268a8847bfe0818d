"""A model's inputs, as the fields of a form."""

from collections.abc import Sequence
from dataclasses import dataclass

from meanmap.api.pages.figures import figure
from meanmap.features.encoder import Encoder
from meanmap.features.transformers import Category, Input, Number

_MOST_LEVELS = 20_000  # on one page, shared among its fields


@dataclass(frozen=True)
class RowField:
    id: str
    column: str
    type: str
    expected: str  # completes "cannot read it as ..."
    hint: str
    levels: Sequence[str]  # to offer


def row_fields(encoder: Encoder) -> list[RowField]:
    most = _MOST_LEVELS // max(sum(isinstance(item, Category) for item in encoder.inputs), 1)
    return [
        RowField(
            "file" if item.type == "image" else f"c{at}",
            item.name,
            item.type,
            "true or false" if item.type == "boolean" else f"a {item.expected}",
            _hint(item, encoder),
            _levels(item)[:most],
        )
        for at, item in enumerate(encoder.inputs)
    ]


def _levels(item: Input) -> Sequence[str]:
    if isinstance(item, Category):
        return (*item.levels, *item.pooled)
    return ("true", "false") if item.type == "boolean" else ()


def _hint(item: Input, encoder: Encoder) -> str:
    if isinstance(item, Number):
        if ends := encoder.extent.ranges.get(item.name):
            return f"Seen from {figure(ends[0])} to {figure(ends[1])}"
        return f"About {figure(item.centre)} on average"
    if isinstance(item, Category) and (known := len(_levels(item))):
        return f"{known:,} known {'value' if known == 1 else 'values'}"
    hints = {
        "boolean": "True or false",
        "date": "A date, as in 2024-12-31",
        "vector": f"{item.width:,} numbers, as in [0.5, 1.2, …]",
        "sparse": "Pairs of a place and a number, as in 3:0.5 17:1",
        "image": "A PNG or JPEG file",
    }
    return hints.get(item.type, "")
