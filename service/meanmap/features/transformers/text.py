"""Free text, as hashed words and pairs of words."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, Self

from pydantic import Field

from meanmap.core.names import fold
from meanmap.features.statistics import Statistics
from meanmap.features.transformers.base import SparseRow, SparseTransformer, Unreadable
from meanmap.features.transformers.hashing import bucket_count, bucket_of
from meanmap.tables.formats.values import value_text
from meanmap.tables.spelling.dialect import Dialect

# Each a word by itself: the scripts without spaces (Thai, Lao, Burmese, Khmer, Japanese, Chinese), and emoji.
_LONE = r"\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3040-\u30ff\u3400-\u9fff\u2600-\u27bf\U0001f300-\U0001faff"
# Part of a word, though not letters: accents, and the vowel signs of Hebrew, Arabic and the Indic scripts.
_SIGNS = r"\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0df3"
_WORD = re.compile(rf"[{_LONE}]|(?:[^\W{_LONE}]+|[{_SIGNS}])+")


class Text(SparseTransformer):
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
        if isinstance(value, dict):
            raise Unreadable("Send text or null.")
        text = fold(value_text(value))
        words = [] if text in dialect.gaps() else _WORD.findall(text)
        buckets = sorted({bucket_of(term, self.buckets) for term in (*words, *map(" ".join, pairwise(words)))})
        weight = max(len(buckets), 1) ** -0.5
        return [(bucket, weight) for bucket in buckets]
