"""The few operations on Arrow text arrays that every reader of spellings needs."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from meanmap.core.matrix import Floats, Mask


def raw_bytes(text: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """The m + 1 offsets of the cells, from 0, and the bytes that they point into."""
    _, bounds, content = text.buffers()
    offsets = np.frombuffer(bounds, np.int32, len(text) + 1, 4 * text.offset)
    data = np.frombuffer(content or b"", np.uint8)[offsets[0] : offsets[-1]]
    return offsets - offsets[0] if offsets[0] else offsets, data


def as_mask(flags: pa.Array) -> Mask:
    mask: Mask = (flags.fill_null(False) if flags.null_count else flags).to_numpy(zero_copy_only=False)
    return mask


def matches(text: pa.Array, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(text, pattern))


def trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(text)


def read_each(text: pa.Array, read: Callable[[str], float | None]) -> Floats:
    """The slow way: a cell at a time, with NaN for None."""
    return np.array([read(cell) for cell in text.to_pylist()], dtype=np.float64)
