"""Finding the rows that corrections name, by number or by a column of ids."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.names import fold, quote
from meanmap.core.problems import Notice, pointer
from meanmap.pipeline.corrections.request import Checked, single_column
from meanmap.supervision.keys import match_keys
from meanmap.tables.export import unguarded
from meanmap.tables.frame import Frame
from meanmap.tables.parts import columns_of

Id = TypeVar("Id", bound=Hashable)
# From a stored part and the number of its first row to each row's checked class, with null for none.
TrueClasses: TypeAlias = Callable[[pa.Table, int], pa.Array]

_ROW_NUMBER = re.compile(r"([0-9]{1,18})(?:\.0*)?")


def by_row_number(frame: Frame, checked: Checked) -> TrueClasses:
    numbers = []
    for item, written in enumerate(checked.ids):
        if not (found := _ROW_NUMBER.fullmatch(written)) or int(found[1]) >= frame.profile.rows:
            detail = (
                f"There is no row {quote(written)}. The rows are numbered from 0 to {frame.profile.rows - 1}. "
                "To go by a column of ids, name it as `key`."
            )
            raise checked.refusal("unknown_id", item, detail)
        numbers.append(int(found[1]))
    rows, classes = _agreed(numbers, checked)
    return lambda table, first_row: classes.take(pc.index_in(first_row + np.arange(table.num_rows), rows))


def by_key(frame: Frame, key: str, checked: Checked) -> tuple[TrueClasses, tuple[Notice, ...]]:
    column = single_column(frame.profile, key, pointer("key"))
    spelt, warnings = _as_in_the_dataset(frame, column, checked)
    ids, classes = _agreed(spelt, checked)

    def true_classes(table: pa.Table, first_row: int) -> pa.Array:
        [cells] = columns_of(table, [column])
        return classes.take(pc.index_in(cells.distinct, ids).take(cells.codes))

    return true_classes, warnings


def _as_in_the_dataset(frame: Frame, column: str, checked: Checked) -> tuple[list[str], tuple[Notice, ...]]:
    """Each id, undoing what a download and a spreadsheet do to one wherever it matches no row as it stands."""
    if "" in checked.ids:
        raise checked.refusal("unknown_id", checked.ids.index(""), "A label has no id. Give it one, or take it out.")
    wanted = pa.array({*checked.ids, *map(unguarded, checked.ids)})
    exact = {each for ids in _ids(frame, column) for each in ids.filter(pc.is_in(ids, wanted)).to_pylist()}
    written = [each if each in exact else unguarded(each) for each in checked.ids]
    if not (others := [each for each in dict.fromkeys(written) if each not in exact]):
        return written, ()
    actual = _alike(others, _ids(frame, column))
    loose = match_keys(others, actual, noun="item")
    if unknown := [each for each, at in zip(others, loose.bags, strict=True) if at < 0]:
        more = f", nor {len(unknown) - 1:,} more of the ids" if unknown[1:] else ""
        detail = f"No row has {quote(unknown[0])} in the column {quote(column)}{more}. Check `key` and the dataset."
        raise checked.refusal("unknown_id", written.index(unknown[0]), detail)
    meant = {each: actual[at] for each, at in zip(others, loose.bags, strict=True)}
    return [meant.get(each, each) for each in written], loose.warnings


def _alike(written: list[str], ids: Iterator[pa.Array]) -> list[str]:
    """All the ids that might match one of these loosely, and few others. `match_keys` takes seconds for a million."""

    def outline(keys: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(pc.ascii_lower(keys), "[^a-z1-9]+", "")

    wanted = outline(pa.array(map(fold, written)))
    kept = [each.filter(pc.or_(pc.is_in(outline(each), wanted), pc.invert(pc.string_is_ascii(each)))) for each in ids]
    return list(pc.unique(pa.chunked_array(kept)).to_pylist())


def _ids(frame: Frame, column: str) -> Iterator[pa.Array]:
    """Those in each part."""
    for table in frame.tables():
        [cells] = columns_of(table, [column])
        yield cells.distinct.take(np.flatnonzero(np.bincount(cells.codes)))


def _agreed(ids: Sequence[Id], checked: Checked) -> tuple[pa.Array, pa.Array]:
    """Each id once, and its class."""
    classes: dict[Id, str] = {}
    for item, (each, label) in enumerate(zip(ids, checked.classes, strict=True)):
        if (earlier := classes.setdefault(each, label)) != label:
            detail = f"{quote(each)} is corrected both to {quote(earlier)} and to {quote(label)}. Keep one."
            raise checked.refusal("conflicting_corrections", item, detail)
    return pa.array(list(classes)), pa.array(list(classes.values()))
