"""svmlight (LIBSVM) text, `label [qid:q] index:value ...`, as the columns `label`, `qid` and `features`."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.matrix import Floats, Ints
from meanmap.core.problems import Place, Refusal
from meanmap.tables.cells import SPARSE
from meanmap.tables.formats.scan import Scan
from meanmap.tables.formats.text import whole_lines
from meanmap.tables.spelling.numbers import LARGEST
from meanmap.tables.spelling.strings import as_mask, matches

_NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_LINE = rf"^[^\s:]+(?:[ \t]+qid:[^\s:]+)?(?:[ \t]+\d{{1,18}}:{_NUMBER})*$"
_START = re.compile(rf"\s*{_NUMBER}(?:[ \t]+qid:\S+)?(?:[ \t]+\d+:{_NUMBER}(?:\s|$)|\s*$)".encode())


def looks_like(head: bytes) -> bool:
    lines = [line[:200] for line in head.splitlines()[:100] if line.strip() and not line.startswith(b"#")][:10]
    return any(b":" in line for line in lines) and all(map(_START.match, lines[:3]))


def read_svmlight(blocks: Iterator[bytes], scan: Scan) -> Iterator[pa.Table]:
    for first_line, block in whole_lines(blocks, scan):
        lines = pa.array(block.splitlines(), pa.string())
        if b"#" in block:
            lines = pc.replace_substring_regex(lines, "#.*", "")
        lines = pc.ascii_trim_whitespace(lines)
        filled = as_mask(pc.not_equal(lines, ""))
        numbers, lines = first_line + np.flatnonzero(filled), lines.filter(filled)
        if not len(lines):
            continue
        if not (valid := matches(lines, _LINE)).all():
            raise _invalid(numbers[valid.argmin()], "is not a label followed by index:value pairs")

        tokens = pc.ascii_split_whitespace(lines)
        items, owners = tokens.flatten(), pc.list_parent_indices(tokens).to_numpy()
        is_pair = np.ones(len(items), bool)
        is_pair[tokens.offsets.to_numpy()[:-1]] = False
        columns = {"label": pc.utf8_ltrim(items.filter(~is_pair), "+")}
        if b"qid:" in block:
            is_pair &= ~as_mask(pc.starts_with(items, "qid:"))
            columns["qid"] = pc.struct_field(pc.extract_regex(lines, r"\sqid:(?P<qid>\S+)"), "qid")
        pairs = pc.split_pattern(items.filter(is_pair), ":").flatten().cast(pa.float64()).to_numpy()
        offsets = np.searchsorted(owners[is_pair], np.arange(len(lines) + 1))
        indices, values = pairs[::2].astype(np.int64), pairs[1::2]
        if (entry := first_unusable(offsets, indices, values, scan)) is not None:
            raise _invalid(numbers[owners[is_pair][entry]], unusable_entry(scan))
        yield pa.table(columns | {"features": sparse_rows(offsets, indices, values)})


def first_unusable(offsets: Ints, indices: Ints, values: Floats, scan: Scan) -> int | None:
    bad = (indices < 0) | (indices >= scan.limits.max_sparse_features) | ~(np.abs(values) <= LARGEST)
    keys = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)) * scan.limits.max_sparse_features + indices
    if not bad.any() and (np.diff(keys) <= 0).any():
        order = np.argsort(keys, kind="stable")
        bad[order[1:][np.diff(keys[order]) == 0]] = True
    return int(bad.argmax()) if bad.any() else None


def unusable_entry(scan: Scan) -> str:
    return (
        f"has an index twice, one outside 0 to {scan.limits.max_sparse_features - 1:,}, or a value that is not finite"
    )


def sparse_rows(offsets: Ints, indices: Ints, values: Floats) -> pa.Array:
    return pa.MapArray.from_arrays(offsets.astype(np.int32), indices.astype(np.int32), values.astype(float), SPARSE)


def _invalid(line: int, fault: str) -> Refusal:
    return Refusal("invalid_svmlight", f"Line {line} {fault}. Correct or remove it.", Place(line=int(line)))
