"""Compressed bodies that are parsed in memory. A compressed file is left to its reader, which streams it."""

import zlib
from pathlib import Path

import pyarrow as pa

from meanmap.core.limits import MIB
from meanmap.core.problems import Refusal

ZLIB_CODINGS = frozenset({"gzip", "x-gzip", "deflate"})

_CODECS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x50\x2a\x4d\x18": "zstd"}


def inflate(content: bytes, most: int) -> bytes:
    """Up to `most` bytes of a gzip or deflate body."""
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either, by its header
    try:
        expanded = inflater.decompress(content, most)
    except zlib.error:
        expanded = b""
    if len(expanded) < most and not inflater.eof:
        raise Refusal("invalid_encoding", "The body is not complete gzip or deflate data. Check Content-Encoding.")
    return expanded


def codec_of(path: Path) -> str | None:
    with path.open("rb") as file:
        head = file.read(4)
    return next((codec for magic, codec in _CODECS.items() if head.startswith(magic)), None)


def read_start(path: Path, codec: str | None, most: int) -> bytes:
    """Up to `most` expanded bytes. Empty if the file is damaged, which its reader then reports."""
    with pa.input_stream(str(path), compression=codec) as stream:
        blocks = []
        try:
            while block := stream.read(min(most, MIB)):  # Arrow allocates all that it is asked for
                blocks.append(block)
                most -= len(block)
        except (OSError, pa.ArrowException):
            if codec is None:
                raise
            return b""
    return b"".join(blocks)
