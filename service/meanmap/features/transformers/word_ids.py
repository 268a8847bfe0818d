"""Free text, as the numbers of its words in order. Its features are the counts of those words, at unit length."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.sparse import csr_array

from meanmap.core.matrix import Raw
from meanmap.core.names import quote
from meanmap.core.problems import Notice, Refusal, pointer
from meanmap.features.statistics import Statistics
from meanmap.features.texts import count_terms
from meanmap.features.transformers.raw import RawTransformer
from meanmap.features.transformers.words import words_of
from meanmap.tables.spelling.dialect import Dialect

MOST_WORDS = 20_000  # in the vocabulary
_SHORTEST, _LONGEST = 32, 400  # words of one text; the time that an LSTM takes grows with them
_TEXTS_TO_MEASURE = 1000
_OFTEN_CUT = 0.2  # of the texts


class WordIds(RawTransformer):
    """Words count from 1, and zeros fill the rest of a row. A word that is not in the vocabulary is skipped."""

    type: Literal["text"] = "text"
    encoding: Literal["word_ids"] = "word_ids"
    words: tuple[str, ...] = Field(min_length=1, max_length=MOST_WORDS)
    length: int = Field(ge=1, le=_LONGEST)
    """How many words of a text are read, from its start."""

    reads_texts = True

    @model_validator(mode="after")
    def _each_word_once(self) -> Self:
        if len(set(self.words)) < len(self.words):
            raise ValueError("a vocabulary lists each word once")
        return self

    @classmethod
    def fit(cls, statistics: Statistics) -> Self:
        assert statistics.texts is not None
        dialect = Dialect(missing=statistics.missing)
        if not (words := count_terms(statistics.texts, lambda text: words_of(text, dialect), MOST_WORDS)):
            detail = f"Column {quote(statistics.name)} has no words to learn from. Use another text column."
            raise Refusal("no_features", detail, pointer("features"))
        length = min(max(2 * max(_lengths(statistics)), _SHORTEST), _LONGEST)  # with room for longer texts later
        return cls(name=statistics.name, missing=statistics.missing, words=tuple(words), length=length)

    def notices(self, statistics: Statistics) -> list[Notice]:
        if (cut := np.mean(np.array(_lengths(statistics)) > self.length)) < _OFTEN_CUT:
            return []
        detail = (
            f"A network reads the first {self.length} words of a text, and about {cut:.0%} of those in column "
            f"{quote(self.name)} are longer. The architecture 'linear' reads them whole."
        )
        return [Notice(code="texts_cut", detail=detail)]

    @property
    def blank(self) -> Raw:
        return np.zeros(self.length, np.uint16)

    def read(self, value: Any, dialect: Dialect, unseen: set[str]) -> Raw:
        ids, row = list(islice(filter(None, map(self._ids.get, words_of(value, dialect))), self.length)), self.blank
        row[: len(ids)] = ids
        return row

    def summarise(self, raw: Raw) -> csr_array:
        present = raw > 0
        offsets = np.concatenate([[0], present.sum(axis=1).cumsum()])
        x = csr_array((np.ones(offsets[-1]), raw[present] - 1, offsets), shape=(len(raw), len(self.words)))
        x.sum_duplicates()
        x.data /= np.repeat(np.sqrt(x.power(2).sum(axis=1)), np.diff(x.indptr))
        return x

    @property
    def sparse_width(self) -> int:
        return len(self.words)

    def sparse_names(self) -> Sequence[str]:
        return [f"{self.name}:{word}" for word in self.words]

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words, 1)}


def _lengths(statistics: Statistics) -> list[int]:
    """In words, of a random sample of the texts."""
    assert statistics.texts is not None
    dialect = Dialect(missing=statistics.missing)
    return [len(words_of(text, dialect)) for text in statistics.texts.texts[:_TEXTS_TO_MEASURE].to_pylist()]
