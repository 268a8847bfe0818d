"""Vectors in a text cell: `[0.1, 0.2]` as JSON writes them, or `[0.1 0.2]` as NumPy prints them."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from meanmap.tables.spelling.strings import matches

_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_GAP = r"[ \t\r\n]"
_VECTOR = re.compile(rf"^\[{_GAP}*{_NUMBER}(?:(?:{_GAP}*,{_GAP}*|{_GAP}+){_NUMBER})*{_GAP}*\]$")


def read_vector(cell: str) -> list[float] | None:
    cell = cell.strip()
    return [float(item) for item in cell[1:-1].replace(",", " ").split()] if _VECTOR.match(cell) else None


def read_vectors(text: pa.Array) -> pa.Array:
    """`read_vector` for trimmed cells: an array of lists, null where there is no vector."""
    vectors = pc.if_else(matches(text, _VECTOR.pattern), text, None)
    items = pc.ascii_trim_whitespace(pc.replace_substring(pc.ascii_trim(vectors, "[]"), ",", " "))
    return pc.ascii_split_whitespace(items).cast(pa.list_(pa.float64()))


def write_vectors(vectors: pa.Array) -> pa.Array:
    lists = vectors.cast(pa.list_(pa.string()))
    if lists.values.null_count:  # the join would make the whole list null
        offsets = pa.array(lists.offsets.to_numpy())  # a slice's own cannot be given a mask
        lists = pa.ListArray.from_arrays(offsets, lists.values.fill_null("null"), mask=lists.is_null())
    items = pc.binary_join(lists, ", ")
    return pc.binary_join_element_wise("[", items, "]", "")
