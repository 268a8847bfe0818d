"""A real Dask scheduler with two worker processes."""

import logging
import tempfile
from contextlib import contextmanager

from distributed import LocalCluster


@contextmanager
def loopback_cluster():
    # Without these, Dask binds every interface, or aims a socket at a public address to learn its own.
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": True}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(
            n_workers=2, threads_per_worker=1, local_directory=folder, silence_logs=logging.ERROR, **loopback
        ) as cluster,
    ):
        yield cluster
