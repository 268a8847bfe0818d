"""Reading a file the way the service does, and a made-up table to read."""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from meanmap.core.limits import Limits
from meanmap.core.problems import Problem
from meanmap.features.features import Features
from meanmap.features.fitting import fit_encoder
from meanmap.tables import Frame, Profile, ReadOptions, read_records, read_table
from meanmap.tables.parts import columns_of


class Dataset:
    """An upload, with its parts in memory and its profile passed through JSON as the store does."""

    def __init__(self, upload):
        self.read_as, self.warnings = upload.read_as, {notice.code: notice.detail for notice in upload.warnings}
        self.profile = Profile.model_validate_json(upload.profile.model_dump_json())
        parts = [partial(pa.py_buffer, part.path.read_bytes()) for part in upload.parts]
        self.frame = Frame(self.profile, parts, [part.rows for part in upload.parts])
        self.types = {column.name: column.type for column in self.profile.summary()}

    def cells(self, name):
        return [columns_of(table, [name])[0] for table in self.frame.tables()]

    def text(self, name):
        return [cell or "" for cells in self.cells(name) for cell in cells.text().to_pylist()]

    def numbers(self, name):
        return [None if np.isnan(x) else x for cells in self.cells(name) for x in cells.numbers().tolist()]

    def encoder(self, *reserved, **features):
        return fit_encoder(self.frame, Features(**features), reserved)[0]

    def encoded(self, encoder):
        return np.vstack([encoder.encode(table).to_array() for table in self.frame.tables()])


def read(content, limits=None, **options):
    limits, options = limits or Limits(), ReadOptions(**options)
    with tempfile.TemporaryDirectory() as scratch:
        source, folder = Path(scratch, "file"), Path(scratch, "parts")
        try:
            if isinstance(content, list):
                return Dataset(read_records(content, folder, options, limits))
            source.write_bytes(content.encode() if isinstance(content, str) else content)
            return Dataset(read_table(source, folder, options, limits))
        except Problem:
            assert not list(folder.glob("*")), "a refused upload left parts behind"
            raise


def refusal(content, limits=None, **options):
    with pytest.raises(Problem) as caught:
        read(content, limits, **options)
    return caught.value


def column(*cells, separator=","):
    """A file whose column `x` holds these cells."""
    return f"n{separator}x\n" + "".join(f'r{row % 2}{separator}"{cell}"\n' for row, cell in enumerate(cells))


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def orders(count=120):
    random = np.random.default_rng(3)
    return pd.DataFrame(
        {
            "price": random.gamma(2, 800, count).round(2),
            "items": random.integers(-3, 2000, count),
            "shop": random.choice(["Málaga", "Gent, Oost", "Århus", 'The "Yard"'], count),
            "gift": random.random(count) < 0.3,
            "returned": random.choice(["no", "yes"], count),
        }
    )
