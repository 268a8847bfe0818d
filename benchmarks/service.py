"""A service of a benchmark's own, on loopback."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness.service import service


@contextmanager
def temporary_service(**settings):
    """Gives a client with `upload`, `create`, `fit` and `predict`. Settings go by their lower-case names."""
    with tempfile.TemporaryDirectory() as folder, service(Path(folder), **settings) as api:
        yield api
