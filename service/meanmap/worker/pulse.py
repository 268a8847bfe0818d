"""A file that `meanmap worker` keeps fresh, since it has no port at which to show that it lives."""

import socket
import time
from contextlib import suppress
from pathlib import Path

_TOUCH_SECONDS, _STALE_SECONDS = 5, 30


class Pulse:
    def __init__(self, data_dir: Path) -> None:
        self._file = data_dir / f"worker-{socket.gethostname()}.pulse"  # containers may share the folder

    def is_fresh(self) -> bool:
        return self._age() < _STALE_SECONDS

    def keep_fresh(self) -> None:
        if self._age() > _TOUCH_SECONDS:
            with suppress(OSError):  # a full disk must not stop the worker
                self._file.parent.mkdir(parents=True, exist_ok=True)
                self._file.touch()

    def remove(self) -> None:
        with suppress(OSError):
            self._file.unlink()

    def _age(self) -> float:
        try:
            return time.time() - self._file.stat().st_mtime
        except OSError:
            return float("inf")
