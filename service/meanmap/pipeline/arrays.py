"""Named arrays as bytes, in NumPy's own format and never as a pickle."""

import io
from collections.abc import Mapping

import numpy as np

from meanmap.core.matrix import Floats


def pack(arrays: Mapping[str, Floats]) -> bytes:
    content = io.BytesIO()
    np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


def unpack(content: bytes) -> dict[str, Floats]:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)
