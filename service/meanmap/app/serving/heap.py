"""A replica's heap. What it has freed but not returned to the system still counts against its budget."""

import ctypes
import gc
import platform

from meanmap.core.limits import MIB

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from its malloc.h


def settle_heap() -> None:
    """Call once everything is imported."""
    gc.freeze()  # a full collection would walk every module's objects, and stall a request for tens of milliseconds
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)  # or each thread's arena would keep tens of megabytes
        # By default it returns each request's buffers to the system, and the next request faults them in again.
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 4 * MIB)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 32 * MIB)


def trim_heap() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
