"""Free text, as sublinear TF-IDF over a stored vocabulary of words and pairs of words.

    x_t ∝ (1 + ln count_t) · idf_t,      idf_t = 1 + ln((1 + n) / (1 + n_t)),      ‖x‖ = 1

Here n_t of the n training rows have the term t. This is scikit-learn's `TfidfVectorizer` with `sublinear_tf`.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import count, repeat
from typing import Annotated, Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, model_validator
from scipy.sparse import csr_array

from meanmap.core.matrix import Floats
from meanmap.features.statistics import Statistics
from meanmap.features.texts import count_terms, distinct_texts, pair_key, term_keys
from meanmap.features.transformers.base import BLOCK_NORM, SparseRow, SparseTransformer
from meanmap.features.transformers.words import terms_of, words_of
from meanmap.tables.cells import Cells
from meanmap.tables.spelling.dialect import Dialect

MOST_TERMS = 100_000
_IDF_DECIMALS = 4  # more would double the stored form, and change no score that matters


class TfIdf(SparseTransformer):
    """A term that is not in the vocabulary is ignored."""

    type: Literal["text"] = "text"
    encoding: Literal["tfidf"] = "tfidf"
    terms: tuple[Annotated[str, Field(pattern="^[^ ]+( [^ ]+)?$")], ...]
    """Each is a word, or two with a space between them. The commonest come first."""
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
        counts = count_terms(statistics.texts, lambda text: words_of(text, dialect), MOST_TERMS, pairs=True)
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

    def typical_values(self) -> Floats:
        """Of each term in a text of average length that has it once. The share of rows with a term is e^(1 − idf)."""
        squares, shares = np.square(self._idf), np.exp(1 - self._idf)
        values: Floats = np.sqrt(squares / (shares @ squares + (1 - shares) * squares))
        return values

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self.terms)}

    @cached_property
    def _keys(self) -> tuple[dict[str, int], pa.Array]:
        """A number for each word of any term, and each term's key."""
        numbers = defaultdict[str, int](count().__next__)
        keys = [reduce(pair_key, map(numbers.__getitem__, term.split(" "))) for term in self.terms]
        return dict(numbers), pa.array(keys, pa.int64())

    def transform_value(self, value: Any, dialect: Dialect, unseen: set[str]) -> SparseRow:
        counts = Counter(map(self._positions.get, terms_of(value, dialect)))
        row = [(at, (1 + math.log(times)) * self.idf[at]) for at, times in counts.items() if at is not None]
        length = math.hypot(*(weight for _, weight in row)) / self.norm
        return [(at, weight / length) for at, weight in row]

    def transform_column(self, cells: Cells, unseen: set[str]) -> csr_array:
        (texts, codes), (numbers, known) = distinct_texts(cells), self._keys
        unknown = repeat(len(numbers))
        rows, keys = term_keys((map(numbers.get, words_of(text, cells.dialect), unknown) for text in texts), pairs=True)
        positions = pc.index_in(keys, known).fill_null(-1).to_numpy()
        found = np.flatnonzero(positions >= 0)
        x = csr_array((np.ones(len(found)), (rows[found], positions[found])), shape=(len(texts), len(self.terms)))
        x.data = (1 + np.log(x.data)) * self._idf[x.indices]
        x.data /= np.repeat(np.sqrt(x.power(2).sum(axis=1)) / self.norm, np.diff(x.indptr))
        return x[codes]

    @cached_property
    def _idf(self) -> Floats:
        return np.array(self.idf)
