"""Python, NumPy and pandas values as those that JSON has."""

import base64
import math
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import PurePath
from typing import Any
from uuid import UUID

from meanmap.exchange.errors import MeanmapError

IMAGE_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")  # how a PNG and a JPEG file start

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_MISSING = frozenset({"NAType", "NaTType"})  # pandas's, known by name so that it need not be installed


def plain(value: Any) -> Any:
    """NaN is a missing value. Infinity is refused, as the service would refuse it."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, float):
        if math.isinf(value):
            raise MeanmapError("invalid_value", f"JSON cannot hold {value}. Send a finite number, or None if missing.")
        return None if math.isnan(value) else value
    if isinstance(value, Mapping) or (hasattr(value, "iloc") and value.ndim == 1):  # a Series goes by its index
        return {plain(key): plain(item) for key, item in value.items()}
    if type(value).__name__ in _MISSING:
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return plain(float(value))
    if isinstance(value, bytes) and value.startswith(IMAGE_SIGNATURES):
        return base64.b64encode(value).decode()
    if isinstance(value, UUID | PurePath):
        return str(value)
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        in_microseconds = {"M": "datetime64[us]", "m": "timedelta64[us]"}.get(value.dtype.kind)  # else, bare integers
        return plain((value.astype(in_microseconds) if in_microseconds else value).tolist())
    if isinstance(value, str | int):
        return value
    if isinstance(value, Iterable) and not isinstance(value, bytes) and not hasattr(value, "columns"):
        return [plain(item) for item in value]
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON. Send text, numbers, dates, lists or dicts.")
