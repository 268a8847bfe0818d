"""One transformer per file. A new one needs a place in `_EVERY`.

Each type of column has a default transformer. Where a type has several, all but the oldest add a literal field
`encoding`, which tells their stored forms apart.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, TypeAlias, Union

from pydantic import Discriminator, Tag

from meanmap.features.transformers.base import DenseTransformer, SparseTransformer, Transformer
from meanmap.features.transformers.boolean import Boolean
from meanmap.features.transformers.category import Category, HashedCategory
from meanmap.features.transformers.date import Date
from meanmap.features.transformers.embedded_text import EmbeddedText
from meanmap.features.transformers.hashed_text import HashedText
from meanmap.features.transformers.number import Number
from meanmap.features.transformers.pixels import Pixels
from meanmap.features.transformers.sparse import Sparse
from meanmap.features.transformers.splines import NumberSplines, VectorSplines
from meanmap.features.transformers.tfidf import TfIdf
from meanmap.features.transformers.vector import Vector
from meanmap.features.transformers.word_ids import WordIds
from meanmap.tables.options import ColumnType

__all__ = [
    "TRANSFORMERS",
    "Boolean",
    "Category",
    "Date",
    "EmbeddedText",
    "HashedCategory",
    "HashedText",
    "Input",
    "Number",
    "NumberSplines",
    "Sparse",
    "TfIdf",
    "Transformer",
    "Vector",
    "VectorSplines",
]

_DEFAULTS = (Number, Boolean, Date, Vector, Category, TfIdf, Sparse)
_EVERY = (*_DEFAULTS, Pixels, WordIds, EmbeddedText, HashedText, NumberSplines, VectorSplines)


def _tag_of_class(transformer: type[Transformer]) -> Tag:
    fields = transformer.model_fields
    return Tag(fields.get("encoding", fields["type"]).default)


def _tag_of(stored: object) -> object:
    fields = stored if isinstance(stored, Mapping) else getattr(stored, "__dict__", {})
    return str(fields.get("encoding", fields.get("type")))


# One of a model's inputs: a fitted transformer.
if TYPE_CHECKING:  # a type checker cannot read a union that is built at run time
    Input: TypeAlias = DenseTransformer | SparseTransformer
else:
    _TAGGED = tuple(Annotated[each, _tag_of_class(each)] for each in _EVERY)
    Input = Annotated[Union[_TAGGED], Discriminator(_tag_of)]  # noqa: UP007

Transformers: TypeAlias = Mapping[ColumnType, type[Input]]

TRANSFORMERS: Transformers = {each.model_fields["type"].default: each for each in _DEFAULTS}
