"""The pipeline on plain arrays, whose features are used as they are so that θ can be compared with the truth.

Each function takes the rows `x`, supervision as JSON, and the columns that it names as keywords. The features are
called `x[0]`, `x[1]` and so on.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from meanmap import pipeline
from meanmap.core.limits import Limits
from meanmap.features.encoder import Encoder
from meanmap.features.transformers import Vector
from meanmap.models.registry import Recipe
from meanmap.tables import Frame, write_tables
from meanmap.tables.datasets import Datasets


def frame_of(columns):
    """A dataset in memory, from a list or an array for each column."""
    arrays = {name: _column(values) for name, values in columns.items()}
    with tempfile.TemporaryDirectory() as folder:
        upload = write_tables([pa.table(arrays)], Path(folder), Limits())
        stored = [pa.py_buffer(part.path.read_bytes()) for part in upload.parts]
    return replace(Frame.of(upload), parts=[lambda buffer=buffer: buffer for buffer in stored])


def _column(values):
    if isinstance(values, np.ndarray) and values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1]).cast(pa.list_(pa.float64()))
    return pa.array(values.tolist() if isinstance(values, np.ndarray) and values.dtype == object else values)


class Arrays:
    """`others` holds the columns of any further table, such as totals, by its name."""

    def __init__(self, x, supervision, *, others=None, limits=None, **columns):
        x = np.asarray(x, dtype=float)
        frames = {name: frame_of(table) for name, table in {"rows": {"x": x, **columns}, **(others or {})}.items()}
        self.datasets = Datasets(lambda name, place: frames[name], limits or Limits())
        self.sources = pipeline.Sources(dataset="rows", supervision=supervision)
        self.encoder = unscaled(x.shape[1])

    def load(self):
        return pipeline.load(self.datasets, self.sources, runtime(), self.encoder)

    def estimate(self, **recipe):
        """Step 1, as a `Statistic`."""
        earlier = pipeline.Earlier(self.encoder)
        return pipeline.estimate(self.datasets, self.sources, Recipe(**recipe), runtime(), earlier)

    def fit(self, **recipe):
        """Both steps and the verdict, as an `Outcome`."""
        return pipeline.fit(self.datasets, self.sources, Recipe(**recipe), runtime(), pipeline.Earlier(self.encoder))

    def evaluate(self, predictor, classes, against=None, threshold=None):
        """`against` is a second predictor, of the same classes."""
        model, other = (each and pipeline.Model(self.encoder, each, classes) for each in (predictor, against))
        return pipeline.evaluate(self.datasets, self.sources, model.with_threshold(threshold), runtime(), other)


def unscaled(width):
    return Encoder([Vector(name="x", centres=(0.0,) * width, scales=(1.0,) * width)])


def runtime():
    """With no limit on memory, so that nothing is written to its folder."""
    return pipeline.Runtime(folder=Path(tempfile.gettempdir()), memory_bytes=sys.maxsize)


def fitted(x, supervision, options=None, **columns):
    """The fit from both steps, with `options` as the recipe."""
    return Arrays(x, supervision, **columns).fit(**options or {}).fit
