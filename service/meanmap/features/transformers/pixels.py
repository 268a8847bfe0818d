"""An image, as RGB pixels of one size. Its features are the mean colours of a coarse grid."""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from meanmap.core.matrix import Raw
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Refusal
from meanmap.features.statistics import Statistics
from meanmap.features.transformers.base import Unreadable
from meanmap.features.transformers.raw import RawTransformer
from meanmap.tables.cells import Cells
from meanmap.tables.images import BadImage, content_of, pixels, refuse_image
from meanmap.tables.profile import Column
from meanmap.tables.spelling.dialect import Dialect

SHORTEST_SIDE, USUAL_SIZE, LARGEST_SIZE = 8, 64, 256
MID_GREY = 128
_LONGEST_SIDE = 2 * LARGEST_SIZE
_GRID, _COLOURS = 4, ("red", "green", "blue")

_Side = Annotated[int, Field(ge=SHORTEST_SIDE, le=_LONGEST_SIDE)]


class Pixels(RawTransformer):
    """Every image is resized to one size. A missing one is plain grey."""

    type: Literal["image"] = "image"
    size: tuple[_Side, _Side]
    """The height and the width."""

    @classmethod
    def fit(cls, statistics: Statistics) -> Self:
        """It keeps the typical image's shape, and shrinks it to the area of a square of side `image_size`."""
        statistics.column.check_images()
        assert statistics.column.images is not None
        sides = statistics.column.images.typical_size
        scale = min(1, (statistics.image_size or USUAL_SIZE) / math.sqrt(sides.prod()))
        height, width = np.clip(np.rint(scale * sides), SHORTEST_SIDE, _LONGEST_SIDE).astype(int).tolist()
        return cls(name=statistics.name, missing=statistics.missing, size=(height, width))

    def notices(self, statistics: Statistics) -> list[Notice]:
        return [self.unseen_notice(set())] if statistics.has_gaps else []

    def unseen_notice(self, values: set[str]) -> Notice:
        detail = f"Some rows have no image in column {quote(self.name)}, and count as a plain grey one."
        return Notice(code="missing_image", detail=detail)

    def check(self, column: Column) -> None:
        super().check(column)
        column.check_images()

    def refuse(self, row: int, value: object, remedy: str = "") -> Refusal:
        return refuse_image(remedy, row, self.name)

    @property
    def blank(self) -> Raw:
        return np.full((*self.size, len(_COLOURS)), MID_GREY, np.uint8)

    def read(self, value: Any, dialect: Dialect, unseen: set[str]) -> Raw:
        if (content := content_of(value, dialect)) is None:
            unseen.add("")
            return self.blank
        try:
            return pixels(content, *self.size)
        except BadImage as fault:
            raise Unreadable(str(fault)) from None

    def summarise(self, raw: Raw) -> csr_array:
        """From 0 to 1."""
        down, across = (np.arange(_GRID + 1) * side // _GRID for side in self.size)
        means = np.empty((len(raw), _GRID, _GRID, len(_COLOURS)))
        for row, column in product(range(_GRID), repeat=2):
            cell = raw[:, down[row] : down[row + 1], across[column] : across[column + 1]]
            means[:, row, column] = cell.mean(axis=(1, 2))
        return csr_array(means.reshape(len(raw), self.sparse_width) / 255)

    def sparse_names(self) -> Sequence[str]:
        places = product(range(_GRID), range(_GRID), _COLOURS)
        return [f"{self.name}:{colour}[{row},{column}]" for row, column, colour in places]

    def _held(self, cells: Cells) -> Iterable[Any]:
        files: Iterable[Any] = cells.values
        return files
