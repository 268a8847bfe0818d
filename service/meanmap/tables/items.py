"""A column that says which item each row is about."""

from hashlib import blake2b

import numpy as np
import pyarrow as pa

from meanmap.core.matrix import Ints
from meanmap.tables.parts import columns_of


def item_numbers(part: pa.Table, column: str, first_row: int) -> Ints:
    """A number for each row's item, the same in every part. A row with an empty cell is an item of its own."""
    [cells] = columns_of(part, [column])
    keys = cells.distinct.to_pylist()
    hashes = np.frombuffer(b"".join(blake2b(key.encode(), digest_size=8).digest() for key in keys), np.int64)
    empty = cells.dialect.are_gaps(cells.distinct)
    return np.where(empty[cells.codes], first_row + np.arange(len(cells)), hashes[cells.codes])
