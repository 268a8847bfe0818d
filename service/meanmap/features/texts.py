"""The distinct texts of a column with their weights, in bounded memory, and the vocabulary that is counted from them.

Past a budget, only the texts with the smallest hashes are kept (a bottom-k sketch). Whether a text is kept depends on
the set of texts alone, so the sample is the same however the rows are ordered, split into parts, repeated or weighted.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from meanmap.core.limits import MIB
from meanmap.core.matrix import Floats, Ints
from meanmap.tables.cells import Cells

SAMPLE_BYTES = 32 * MIB  # about five million words, in which the 100,000 commonest terms each occur several times
LONGEST_TERM = 80  # characters; a longer one is encoded data, and no word
_FEWEST_ROWS = 2  # the terms of a single row are most of all the terms, and add little
_FEW_TERMS = 1000  # a few dozen sentences, in which hardly any term recurs
_SLAB_TEXTS = 1000


def distinct_texts(cells: Cells) -> tuple[list[str], Ints]:
    """The texts that occur, in order of appearance, and the number of each row's. A null is the empty text."""
    codes = pa.array(cells.codes).dictionary_encode()  # a slice of a part still has the whole part's dictionary
    return cells.coded.dictionary.take(codes.dictionary).to_pylist(), codes.indices.to_numpy()


def text_hashes(texts: Iterable[str]) -> NDArray[np.uint64]:
    digests = (blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


@dataclass(frozen=True)
class TextSample:
    """In order of their hashes, so the first few are a random sample too."""

    texts: pa.Array
    hashes: NDArray[np.uint64]
    weights: Floats  # of all the rows that have each text

    @classmethod
    def of(cls, cells: Cells, weights: Floats | None) -> Self:
        texts, codes = distinct_texts(cells)
        totals = np.bincount(codes, weights).astype(np.float64)
        return cls._bounded(pa.array(texts, pa.large_string()), text_hashes(texts), totals)

    def __add__(self, other: Self) -> Self:
        texts, hashes = pa.concat_arrays([self.texts, other.texts]), np.concatenate([self.hashes, other.hashes])
        return self._bounded(texts, hashes, np.concatenate([self.weights, other.weights]))

    @classmethod
    def _bounded(cls, texts: pa.Array, hashes: NDArray[np.uint64], weights: Floats) -> Self:
        hashes, first, places = np.unique(hashes, return_index=True, return_inverse=True)
        sizes = pc.binary_length(texts).to_numpy()[first]
        # The text that crosses the budget stays, so that a merge lets in nothing that follows a text that was cut.
        kept = slice(np.searchsorted(sizes.cumsum(), SAMPLE_BYTES) + 1)
        return cls(texts.take(first[kept]), hashes[kept], np.bincount(places, weights)[kept].astype(np.float64))


def count_terms(sample: TextSample, terms_of: Callable[[str], Sequence[str]], most: int) -> dict[str, float]:
    """The commonest terms, commonest first, each with the weight of the rows that have it.

    A term must be in two rows, unless none is or there are few terms. For that, a row's weight is at least 1.
    """
    slabs = []
    for start in range(0, len(sample.texts), _SLAB_TEXTS):
        texts = sample.texts.slice(start, _SLAB_TEXTS).to_pylist()
        terms = pa.array([list(set(terms_of(text))) for text in texts], pa.list_(pa.large_string()))
        weights = sample.weights[start + pc.list_parent_indices(terms).to_numpy()]
        slabs.append(pa.table({"term": terms.flatten(), "weight": weights, "rows": np.maximum(weights, 1)}))
    counts = pa.concat_tables(slabs).group_by("term", use_threads=False).aggregate([("weight", "sum"), ("rows", "sum")])
    counts = counts.filter(pc.utf8_length(pc.field("term")) <= LONGEST_TERM)
    common = counts.filter(pc.field("rows_sum") >= _FEWEST_ROWS)
    counts = common if len(common) and len(counts) > _FEW_TERMS else counts
    chosen = counts.sort_by([("weight_sum", "descending"), ("term", "ascending")])[:most]
    return dict(zip(chosen["term"].to_pylist(), chosen["weight_sum"].to_pylist(), strict=True))
