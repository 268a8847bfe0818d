"""Free text, as sublinear TF-IDF over a stored vocabulary of words and pairs of words.

    x_t ∝ (1 + ln count_t) · idf_t,      idf_t = 1 + ln((1 + n) / (1 + n_t)),      ‖x‖ = 1

Here n_t of the n training rows have the term t. This is scikit-learn's `TfidfVectorizer` with `sublinear_tf`.
"""

import math
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.sparse import csr_array

from meanmap.features.statistics import Statistics
from meanmap.features.texts import count_terms, distinct_texts
from meanmap.features.transformers.base import BLOCK_NORM, SparseRow, SparseTransformer
from meanmap.features.transformers.words import terms_of
from meanmap.tables.cells import Cells
from meanmap.tables.spelling.dialect import Dialect

MOST_TERMS = 100_000
_IDF_DECIMALS = 4  # more would double the stored form, and change no score that matters


class TfIdf(SparseTransformer):
    """A term that is not in the vocabulary is ignored."""

    type: Literal["text"] = "text"
    encoding: Literal["tfidf"] = "tfidf"
    terms: tuple[str, ...]
    idf: tuple[Annotated[float, Field(ge=1, le=1000)], ...]
    norm: float = Field(ge=1e-3, le=1e3)
    """The length of an encoded row."""

    reads_texts = True

    @model_validator(mode="after")
    def _one_idf_per_term(self) -> Self:
        if not len(self.idf) == len(self.terms) == len(set(self.terms)):
            raise ValueError("a vocabulary lists each term once, and has an idf for each")
        return self

    @classmethod
    def fit(cls, statistics: Statistics) -> Self:
        assert statistics.texts is not None
        dialect, rows = Dialect(missing=statistics.missing), statistics.texts.weights.sum()
        counts = count_terms(statistics.texts, lambda text: terms_of(text, dialect), MOST_TERMS)
        idf = 1 + np.log((1 + rows) / (1 + np.fromiter(counts.values(), float)))
        return cls(
            name=statistics.name,
            missing=statistics.missing,
            terms=tuple(counts),
            idf=tuple(idf.round(_IDF_DECIMALS).tolist()),
            norm=BLOCK_NORM,
        )

    @property
    def sparse_width(self) -> int:
        return len(self.terms)

    @property
    def sparse_scale(self) -> float:
        return 1 / self.norm

    def sparse_names(self) -> Sequence[str]:
        return [f"{self.name}:{term}" for term in self.terms]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.terms, 1)}

    def _numbers_in(self, value: Any, dialect: Dialect) -> Iterator[int]:
        """Of each known term, as often as it occurs. They count from 1, so that `filter` drops only the unknown."""
        return filter(None, map(self._numbers.get, terms_of(value, dialect)))

    def transform_value(self, value: Any, dialect: Dialect, unseen: set[str]) -> SparseRow:
        counts = Counter(self._numbers_in(value, dialect))
        row = [(number - 1, (1 + math.log(count)) * self.idf[number - 1]) for number, count in counts.items()]
        length = math.hypot(*(weight for _, weight in row)) / self.norm
        return [(position, weight / length) for position, weight in row]

    def transform_column(self, cells: Cells, unseen: set[str]) -> csr_array:
        texts, codes = distinct_texts(cells)
        numbers, offsets = array("i"), array("i", [0])
        for text in texts:
            numbers.extend(self._numbers_in(text, cells.dialect))
            offsets.append(len(numbers))
        x = csr_array((np.ones(len(numbers)), np.array(numbers) - 1, offsets), shape=(len(texts), len(self.terms)))
        x.sum_duplicates()
        x.data = (1 + np.log(x.data)) * np.array(self.idf)[x.indices]
        x.data /= np.repeat(np.sqrt(x.power(2).sum(axis=1)) / self.norm, np.diff(x.indptr))
        return x[codes]
