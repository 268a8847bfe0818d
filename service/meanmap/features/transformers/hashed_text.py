"""Free text, as hashed words and pairs of words: for models that were stored so, and for a μ that is named so."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field

from meanmap.features.statistics import Statistics
from meanmap.features.transformers.base import SparseRow, SparseTransformer
from meanmap.features.transformers.hashing import bucket_count, bucket_of
from meanmap.features.transformers.words import terms_of
from meanmap.tables.spelling.dialect import Dialect


class HashedText(SparseTransformer):
    """Words and pairs of neighbouring words, each hashed to a bucket. A row's features have length 1."""

    type: Literal["text"] = "text"
    buckets: int = Field(ge=1, le=2**20)

    @classmethod
    def fit(cls, statistics: Statistics) -> Self:
        return cls(
            name=statistics.name,
            missing=statistics.missing,
            buckets=bucket_count(max(statistics.words, statistics.rows)),
        )

    @property
    def sparse_width(self) -> int:
        return self.buckets

    def sparse_names(self) -> Sequence[str]:
        return [f"{self.name}#{bucket}" for bucket in range(self.buckets)]

    def transform_value(self, value: Any, dialect: Dialect, unseen: set[str]) -> SparseRow:
        buckets = sorted({bucket_of(term, self.buckets) for term in terms_of(value, dialect)})
        weight = max(len(buckets), 1) ** -0.5
        return [(bucket, weight) for bucket in buckets]
