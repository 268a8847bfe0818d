"""Some columns of a dataset, to be read in any order of their rows without holding them in memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from meanmap.core.matrix import Ints
from meanmap.tables.frame import Frame, mapped


class Lookup:
    """Each part is fetched once, and the user's own values in these columns are kept in `folder`."""

    def __init__(self, frame: Frame, names: Sequence[str], folder: Path) -> None:
        folder.mkdir()
        self._first_rows, self._parts = frame.first_rows, list[pa.Table]()
        for number in range(len(frame.parts)):
            table, path = frame.select(names, number), folder / f"{number}.arrow"
            with pa.ipc.new_file(str(path), table.schema) as writer:
                writer.write_table(table)
            self._parts.append(pa.ipc.open_file(mapped(path)).read_all())
        self.row_bytes: float = sum(part.nbytes for part in self._parts) / frame.profile.rows

    def take(self, rows: Ints) -> pa.Table:
        order = np.argsort(rows)
        by_part = np.split(rows[order], np.searchsorted(rows[order], self._first_rows[1:]))
        found = zip(self._parts, by_part, self._first_rows, strict=True)
        return pa.concat_tables(part.take(own - first) for part, own, first in found).take(np.argsort(order))
