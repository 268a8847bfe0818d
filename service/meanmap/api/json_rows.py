"""Parsing a large body of the form {"rows": [...]} a slice at a time.

The text is cut at what looks like the end of a row. If the slice then parses as a list, the cut was a true one, since
a cut inside a string or an inner object would leave that open.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from meanmap.core.limits import MIB

_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?[ \t\r\n]*+\{[ \t\r\n]*+"rows"[ \t\r\n]*+:[ \t\r\n]*+\[')
_BETWEEN_ROWS = re.compile(rb"\}[ \t\r\n]*+,(?=[ \t\r\n]*+\{)")
_MOST_FALSE_CUTS = 50  # for one slice


class NotPlainRows(Exception):
    """The body is invalid or holds more than rows. Parsing it whole will tell."""


def row_slices(content: bytes, slice_bytes: int = MIB // 2) -> Iterator[list[dict[str, Any]]]:
    if not (opening := _OPENING.match(content)):
        raise NotPlainRows
    start: int | None = opening.end()
    while start is not None:
        rows, start = _next_slice(content, start, slice_bytes)
        if not {dict}.issuperset(map(type, rows)):
            raise NotPlainRows
        yield rows


def _next_slice(content: bytes, start: int, length: int) -> tuple[list[Any], int | None]:
    """Its rows, and where the next starts."""
    end = start + length
    for _ in range(_MOST_FALSE_CUTS):
        with suppress(orjson.JSONDecodeError):
            if cut := _BETWEEN_ROWS.search(content, end):
                end = cut.end()
                return orjson.loads(b"[%s]" % content[start : end - 1]), end
            if (last := content[start:].rstrip(b" \t\r\n")).endswith(b"}"):
                return orjson.loads(b"[" + last[:-1]), None
        if not cut:
            break
    raise NotPlainRows
