"""Named arrays as bytes, in NumPy's own format and never as a pickle."""

import io
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PARSING = threading.Lock()  # NumPy reads a header with `ast`, which two threads cannot use before CPython 3.11.8


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


def unpack(content: bytes) -> dict[str, NDArray[Any]]:
    with _PARSING, np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)
