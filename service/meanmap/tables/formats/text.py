"""Bytes in any encoding as blocks of UTF-8, each of which ends with a whole line."""

import codecs
import json
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa

from meanmap.core.names import quote
from meanmap.core.problems import Place, Refusal
from meanmap.tables.formats.scan import Scan, unreadable, unsupported

BLOCK_BYTES = 8 * 2**20
HEAD_BYTES = 2**20  # the first block is at least this long, for detection to look at
LINE_CELLS = 16  # a line may be as long as this many of the longest cells
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, pa.ArrowException)
_BY_BOM = {"utf-8-sig": "utf-8", "utf-16": "utf-16", "utf-32": "utf-32"}


def read_blocks(file: IO[bytes], scan: Scan) -> Iterator[bytes]:
    while True:
        try:
            block = file.read(BLOCK_BYTES)
        except (*DAMAGE, OSError) as error:
            if scan.read_as.compression is None:
                raise
            raise unreadable(f"{scan.read_as.compression} file", error) from None
        if not block:
            return
        scan.spend(len(block))
        yield block


def count_lines(block: bytes) -> int:
    if b"\r" not in block:
        return _count_feeds(block)
    data = np.frombuffer(block, np.uint8)
    after_returns = data.take(np.flatnonzero(data == ord("\r")) + 1, mode="clip")
    return _count_feeds(block) + int(np.count_nonzero(after_returns != ord("\n")))


def _count_feeds(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # several times quicker than `count`


def whole_lines(blocks: Iterator[bytes], scan: Scan) -> Iterator[tuple[int, bytes]]:
    """The same bytes cut at line ends, each block with the number of its first line."""
    rest, line = b"", 1
    for block in blocks:
        if line == 1 and len(rest) + len(block) < HEAD_BYTES:
            rest += block
            continue
        if b"\n" not in block:
            rest, block = b"", rest + block
        end = block.rfind(b"\n") + 1
        end = max(end, block.rfind(b"\r", end, -1) + 1)  # a CR at the very end may be half of a CRLF
        block, rest = b"".join([rest, memoryview(block)[:end]]), block[end:]
        if block:
            yield line, block
            line += count_lines(block)
        if len(rest) > LINE_CELLS * scan.limits.max_cell_bytes + 32 * scan.limits.max_columns:
            raise scan.long_cell(Place(line=line))
    if rest := rest.rstrip(b"\x1a\0"):  # what DOS and padded transfers leave at the end
        yield line, rest if rest.endswith((b"\r", b"\n")) else rest + b"\n"


def utf8_blocks(blocks: Iterator[bytes], scan: Scan) -> Iterator[bytes]:
    """The one place where a file's encoding is decided and decoded, and its BOM dropped.

    Text that shows no encoding is UTF-8, or Windows-1252 if its first bytes beyond ASCII are not valid UTF-8. The two
    agree on ASCII, so the blocks before those bytes need not be read again.
    """
    head = next(blocks, b"")
    stated = scan.options.encoding or _BY_BOM.get(json.detect_encoding(head)) or _utf16_without_bom(head)
    if not stated and _is_noise(head[:65536]):
        raise unsupported("binary data of no format that is read here")
    encoding = scan.read_as.encoding = stated or "utf-8"
    decoder = codecs.getincrementaldecoder(encoding)()
    source, line, undecided, bom = chain([head], blocks, [b""]), 1, not stated, "\ufeff"
    del head
    for block in source:
        if encoding != "utf-8" or not block.isascii() or decoder.getstate()[0]:
            try:
                try:
                    text = decoder.decode(block, final=not block)
                except UnicodeDecodeError as error:
                    if not (undecided and error.object[: error.start].isascii()):
                        raise
                    encoding = scan.read_as.encoding = "cp1252"
                    decoder = codecs.getincrementaldecoder(encoding)()
                    text = decoder.decode(error.object)  # with any bytes held back from the block before
                    _warn_of_guess(text, error.start, scan)
                block, undecided = text.removeprefix(bom).encode(), undecided and text.isascii()
            except UnicodeError as error:
                before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                raise _undecodable(encoding, line + before.count(b"\n")) from None
        bom = ""
        if block:
            line += _count_feeds(block)
            yield block


def _utf16_without_bom(head: bytes) -> str | None:
    even, odd = head[:2000:2], head[1:2000:2]
    if 2 * odd.count(0) > len(odd) and 10 * even.count(0) < len(even):
        return "utf-16-le"
    if 2 * even.count(0) > len(even) and 10 * odd.count(0) < len(odd):
        return "utf-16-be"
    return None


def _is_noise(head: bytes) -> bool:
    """Whether there are too many control characters for text. NULs alone may be the padding of a fixed-width export."""
    controls = len(head) - len(head.translate(None, bytes([*range(1, 9), *range(14, 27)])))
    return controls > max(2, len(head) // 25) or (head.count(0) > 2 and b"\n" not in head and b"\r" not in head)


def _warn_of_guess(text: str, at: int, scan: Scan) -> None:
    detail = (
        f"The file is not UTF-8 and was read as Windows-1252, which gives {quote(text[max(at - 10, 0) : at + 15])}. "
        "If that looks wrong, set the option `encoding`."
    )
    scan.warn("encoding_assumed", detail)


def _undecodable(encoding: str, line: int) -> Refusal:
    detail = (
        f"Line {line} is not valid {encoding}. Save the file as UTF-8, or name its encoding in the option `encoding`."
    )
    return Refusal("undecodable_text", detail, Place(line=line))
