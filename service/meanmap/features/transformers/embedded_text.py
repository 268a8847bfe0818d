"""Free text as its TF-IDF and, beside that, a pretrained embedding e.

The dense features are (e − mean(e)) / s, with one s for all of them, which gives them the words' RMS row norm.
"""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from meanmap.core.matrix import Floats
from meanmap.features.pretrained import Embedder, Pin
from meanmap.features.texts import TextSample, distinct_texts
from meanmap.features.transformers.base import Centre, Scale
from meanmap.features.transformers.tfidf import TfIdf
from meanmap.features.transformers.words import text_of
from meanmap.tables.cells import Cells
from meanmap.tables.spelling.dialect import Dialect

_TEXTS_TO_CENTRE = 5000  # the mean is then right to about 1% of the spread
_LEAST_SPREAD = 1e-3  # of vectors of length 1; less is rounding, as when all the texts differ only in case


class EmbeddedText(TfIdf):
    """A missing text has the mean embedding. It must be given an embedder before it can transform anything."""

    encoding: Literal["tfidf+embedding"] = "tfidf+embedding"  # type: ignore[assignment]
    model: Pin
    centres: tuple[Centre, ...] = Field(min_length=1)
    scale: Scale

    slow = True
    _embedder: Embedder

    @classmethod
    def beside(cls, words: TfIdf, sample: TextSample, model: Pin, embedder: Embedder) -> Self:
        texts, weights = sample.texts[:_TEXTS_TO_CENTRE].to_pylist(), sample.weights[:_TEXTS_TO_CENTRE]
        present = np.array([not _is_missing(text, words.dialect) for text in texts])
        vectors, weights = embedder(texts).astype(np.float64), weights * present if present.any() else weights
        centres = np.average(vectors, axis=0, weights=weights)
        spread = np.average(np.square(vectors - centres).sum(axis=1), weights=weights) ** 0.5
        scale = (spread if spread >= _LEAST_SPREAD else 1) / words.norm
        fields = {name: getattr(words, name) for name in TfIdf.model_fields if name != "encoding"}
        return cls(**fields, model=model, centres=tuple(centres.tolist()), scale=scale)

    def with_embedder(self, embedder: Embedder) -> Self:
        changed = self.model_copy()
        changed._embedder = embedder
        return changed

    @property
    def dense_width(self) -> int:
        return len(self.centres)

    def dense_units(self) -> tuple[Sequence[str], Sequence[float], Sequence[float]]:
        names = [f"{self.name}:embedding[{place}]" for place in range(self.dense_width)]
        return names, self.centres, [self.scale] * self.dense_width

    def embed_values(self, values: Sequence[Any], dialect: Dialect) -> Floats:
        """Of shape (m, dense_width), before centring and scaling."""
        texts = list(map(text_of, values))
        distinct = [text for text in dict.fromkeys(texts) if not _is_missing(text, dialect)]
        numbers = {text: number for number, text in enumerate(distinct, 1)}
        vectors = np.vstack([self.centres, *([self._embedder(distinct)] if distinct else [])])
        return vectors[[numbers.get(text, 0) for text in texts]]

    def embed_column(self, cells: Cells) -> Floats:
        """Likewise, but centred and scaled."""
        texts, codes = distinct_texts(cells)
        encoded = self.embed_values(texts, cells.dialect)
        encoded -= self.centres
        encoded /= self.scale
        return encoded[codes]


def _is_missing(text: str, dialect: Dialect) -> bool:
    return text.strip().lower() in dialect.gaps()
