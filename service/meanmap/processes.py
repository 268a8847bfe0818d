"""How a process starts, and how a child behaves towards its parent."""

import atexit
import gc
import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil


def collect_less_garbage() -> None:
    """Call before the imports, which leave many objects and next to no garbage."""
    gc.set_threshold(20_000)  # at the default of 700, collections take a sixth of the time that imports do
    atexit.register(gc.freeze)  # or the interpreter would walk them all several times as it shuts down


def import_arrow_on_malloc() -> None:
    """Call before pyarrow is imported. Its own allocator keeps tens of megabytes for each thread that has used it.

    Only this variable reaches the Parquet writer's buffers. Child processes are left with the quicker default.
    """
    if (variable := "ARROW_DEFAULT_MEMORY_POOL") not in os.environ:
        os.environ[variable] = "system"
        importlib.import_module("pyarrow")
        del os.environ[variable]


def when_parent_dies(action: Callable[[], object]) -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            action()

    threading.Thread(target=watch, name="parent-watch", daemon=True).start()


def become_expendable() -> None:
    """Die with the parent, and before it when memory runs out. Leave Ctrl-C to the parent, which gets it too."""
    when_parent_dies(lambda: os._exit(1))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def private_memory(process_id: int) -> int:
    """Mapped files are left out, since the system can drop those pages at any time."""
    try:
        memory = psutil.Process(process_id).memory_info()
    except psutil.Error:
        return 0
    return int(memory.rss - getattr(memory, "shared", 0))
