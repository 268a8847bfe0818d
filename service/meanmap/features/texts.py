"""The distinct texts of a column with their weights, in bounded memory, and the vocabulary that is counted from them.

Past a budget, only the texts with the smallest hashes are kept (a bottom-k sketch). Whether a text is kept depends on
the set of texts alone, so the sample is the same however the rows are ordered, split into parts, repeated or weighted.
"""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import count, islice
from typing import Self, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_array

from meanmap.core.limits import MIB
from meanmap.core.matrix import Floats, Ints
from meanmap.tables.cells import Cells

SAMPLE_BYTES = 32 * MIB  # about five million words, in which the 100,000 commonest terms each occur several times
LONGEST_TERM = 80  # characters; a longer one is encoded data, and no word
_FEWEST_ROWS = 2  # the terms of a single row are most of all the terms, and add little
_FEW_TERMS = 1000  # a few dozen sentences, in which hardly any term recurs
_MOST_WORDS = 2**31  # more than any sample can have

Hashes: TypeAlias = NDArray[np.uint64]
Number = TypeVar("Number", int, Ints)


def distinct_texts(cells: Cells) -> tuple[list[str], Ints]:
    """The texts that occur, in order of appearance, and the number of each row's. A null is the empty text."""
    codes = pa.array(cells.codes).dictionary_encode()  # a slice of a part still has the whole part's dictionary
    return cells.coded.dictionary.take(codes.dictionary).to_pylist(), codes.indices.to_numpy()


def text_hashes(texts: Iterable[str]) -> Hashes:
    digests = (blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


@dataclass(frozen=True)
class TextSample:
    """In order of their hashes, so the first few are a random sample too."""

    texts: pa.Array
    hashes: Hashes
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
    def _bounded(cls, texts: pa.Array, hashes: Hashes, weights: Floats) -> Self:
        hashes, first, places = np.unique(hashes, return_index=True, return_inverse=True)
        sizes = pc.binary_length(texts).to_numpy()[first]
        # The text that crosses the budget stays, so that a merge lets in nothing that follows a text that was cut.
        kept = slice(np.searchsorted(sizes.cumsum(), SAMPLE_BYTES) + 1)
        return cls(texts.take(first[kept]), hashes[kept], np.bincount(places, weights)[kept].astype(np.float64))


def count_terms(
    sample: TextSample, split: Callable[[str], Iterable[str]], most: int, *, pairs: bool = False
) -> dict[str, float]:
    """The commonest words, and with `pairs` pairs of neighbours, each with the weight of the rows that have it.

    A term must be in two rows, unless none is or there are few terms. For that, a row's weight is at least 1.
    """
    numbers = defaultdict[str, int](count().__next__)
    numbered = (map(numbers.__getitem__, split(text)) for text in sample.texts.to_pylist())
    texts, keys = term_keys(numbered, pairs=pairs)
    terms = pa.array(keys).dictionary_encode()
    shape, keys = (len(sample.texts), len(terms.dictionary)), terms.dictionary.to_numpy()
    has = csr_array((np.ones(len(texts), bool), (texts, terms.indices.to_numpy())), shape=shape)
    weights, common = sample.weights @ has, np.maximum(sample.weights, 1) @ has >= _FEWEST_ROWS
    candidates = np.flatnonzero(common) if common.any() and len(keys) > _FEW_TERMS else np.arange(len(keys))
    chosen, words = candidates[np.argsort(-weights[candidates], kind="stable")], list(numbers)
    named = ((_term_of(int(keys[at]), words), float(weights[at])) for at in chosen)
    return dict(islice(((term, weight) for term, weight in named if len(term) <= LONGEST_TERM), most))


def term_keys(texts: Iterable[Iterable[int]], *, pairs: bool) -> tuple[NDArray[np.int32], Ints]:
    """From the numbers of each text's words: for every occurrence of a term, its text's number and its key.

    A word's key is its number. Keys are several times quicker to count and look up than the text of each pair.
    """
    numbers, lengths = array("q"), list[int]()
    for text in texts:
        before = len(numbers)
        numbers.extend(text)
        lengths.append(len(numbers) - before)
    words = np.frombuffer(numbers, np.int64)
    owners = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    if not pairs:
        return owners, words
    first = np.flatnonzero(owners[:-1] == owners[1:])
    return np.concatenate([owners, owners[first]]), np.concatenate([words, pair_key(words[first], words[first + 1])])


def pair_key(first: Number, second: Number) -> Number:
    return (first + 1) * _MOST_WORDS + second


def _term_of(key: int, words: Sequence[str]) -> str:
    first, second = divmod(key, _MOST_WORDS)
    return f"{words[first - 1]} {words[second]}" if first else words[second]
