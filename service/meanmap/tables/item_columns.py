"""A table with several rows for each item, such as one per vote: which of its columns describe the item?"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.tables.cells import Cells
from meanmap.tables.frame import Frame
from meanmap.tables.parts import columns_of
from meanmap.tables.profile import Column
from meanmap.tables.survey import is_named_like_an_id

_SAMPLE_ITEMS, _ITEMS_TO_JUDGE_AN_ID = 500, 20
_MOST_EXCEPTIONS = 0.1  # the share of items whose rows may differ in a column, as when a text was edited


def not_of_items(frame: Frame, key: str, keys: Sequence[str]) -> list[str]:
    """The columns that differ among an item's rows, or are its id under another name. It reads a sample of `keys`."""
    wanted, columns = pa.array(keys[:: -(-len(keys) // _SAMPLE_ITEMS)], pa.string()), frame.profile.columns
    items, hashes = [], []
    for part in frame.tables():
        [cells] = columns_of(part, [key])
        found = pc.index_in(cells.distinct, wanted).fill_null(-1).to_numpy()[cells.codes]
        items.append(found[rows := np.flatnonzero(found >= 0)])
        hashes.append([_hashes(each.take(rows)) for each in columns_of(part, [column.name for column in columns])])
    item, several = np.concatenate(items), int((np.bincount(np.concatenate(items)) > 1).sum())

    def is_of_items(column: Column, values: np.ndarray) -> bool:
        varying = (np.bincount(np.unique(np.column_stack([item, values]), axis=0)[:, 0]) > 1).sum()
        could_be_id = column.type == "category" or (column.type == "number" and is_named_like_an_id(column.name))
        is_id = could_be_id and not column.declared and len(np.unique(values)) >= len(wanted) >= _ITEMS_TO_JUDGE_AN_ID
        return not is_id and varying <= _MOST_EXCEPTIONS * several

    by_column = zip(columns, np.concatenate(hashes, axis=1), strict=True)
    return [column.name for column, values in by_column if not is_of_items(column, values)]


def _hashes(cells: Cells) -> np.ndarray:
    return np.array([hash(repr(value)) for value in cells.values.to_pylist()], np.int64)
