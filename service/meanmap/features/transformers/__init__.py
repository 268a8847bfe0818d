"""One transformer per column type. A new one needs its file, and a place in `Input`."""

from typing import Annotated, TypeAlias, get_args

from pydantic import Field

from meanmap.features.transformers.base import Transformer
from meanmap.features.transformers.boolean import Boolean
from meanmap.features.transformers.category import Category
from meanmap.features.transformers.date import Date
from meanmap.features.transformers.number import Number
from meanmap.features.transformers.sparse import Sparse
from meanmap.features.transformers.text import Text
from meanmap.features.transformers.vector import Vector
from meanmap.tables.options import ColumnType

__all__ = ["TRANSFORMERS", "Boolean", "Category", "Date", "Input", "Number", "Sparse", "Text", "Transformer", "Vector"]

Input: TypeAlias = Annotated[Number | Boolean | Date | Vector | Category | Text | Sparse, Field(discriminator="type")]
"""One of a model's inputs: a fitted transformer."""

TRANSFORMERS: dict[ColumnType, type[Input]] = {
    transformer.model_fields["type"].default: transformer for transformer in get_args(get_args(Input)[0])
}
