"""Folders for files in the making. Each is locked while in use, so what a killed process left can be told apart."""

import errno
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from meanmap.core.problems import StorageFull

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_TIME_TO_LOCK = 2  # seconds


def as_full_disk(error: Exception) -> StorageFull | None:
    if not (isinstance(error, OSError) and error.errno in _NO_ROOM):
        return None
    return StorageFull(
        "storage_full", "The server's disk is full, and nothing was stored. Free some space and try again."
    )


class Scratch:
    def __init__(self, root: Path) -> None:
        self.root = root

    @contextmanager
    def folder(self) -> Iterator[Path]:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.root) as name, _locked(Path(name), fcntl.LOCK_EX):
                yield Path(name)
        except OSError as error:
            if full := as_full_disk(error):
                raise full from error
            raise

    def sweep(self) -> None:
        for path in self.root.glob("tmp*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _TIME_TO_LOCK:
                    with _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                        shutil.rmtree(path)


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
