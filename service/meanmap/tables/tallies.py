"""Counting rows by a few columns, and finding each row's entry in the count."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.classes import far_too_many
from meanmap.core.cpus import parallel_map
from meanmap.core.limits import Limits
from meanmap.core.matrix import Floats, Ints
from meanmap.core.names import listing, quote
from meanmap.core.problems import Notice, Place, Refusal
from meanmap.core.tally import ClassValue, Reading, Tally
from meanmap.tables.cells import Cells
from meanmap.tables.formats.values import value_text
from meanmap.tables.parts import columns_of, whole
from meanmap.tables.profile import MOST_LEVELS, Column, Profile
from meanmap.tables.spelling.dialect import BOOLEANS, TRUTH_VALUES, Dialect, Levels
from meanmap.tables.spelling.numbers import read_number, write_number
from meanmap.tables.weights import WeightColumn
from meanmap.tables.withheld import check_marks, looks_withheld

_AS_GIVEN = Dialect(missing=())  # for labels whose gaps and decimal commas have been dealt with
_ROWS_PER_VALUE = 20  # in a sample that should show so many different values


def is_in_profile(profile: Profile, readings: Sequence[Reading]) -> bool:
    columns = [profile.column(reading.column, reading.place) for reading in readings]
    return len(columns) <= 1 and all(column.levels is not None and column.one_dialect for column in columns)


def check_few_classes(
    profile: Profile, reading: Reading, tables: Iterable[pa.Table], weights: WeightColumn | None, limits: Limits
) -> None:
    """Refuse ids or measurements by a sample of the first part, since a tally spends microseconds on each value."""
    column, most = profile.column(reading.column, reading.place), 2 * max(limits.max_classes, MOST_LEVELS)
    if column.levels is not None or column.rows <= most:
        return
    _check(reading := replace(reading, column=column.name), column, weights)
    table = next(iter(tables))
    rows = np.arange(table.num_rows) if weights is None else np.flatnonzero(weights(table))
    cells = columns_of(table, [column.name])[0].take(rows[:: len(rows) // (_ROWS_PER_VALUE * most) + 1])
    found: dict[str | None, str] = {}
    for cell in pc.unique(cells.text()).drop_null():
        found.setdefault(cells.dialect.level(text := cell.as_py()), text)
        if len(found) > most:
            raise far_too_many([text for level, text in found.items() if level is not None], reading, limits)


def tally(
    profile: Profile, readings: Sequence[Reading], tables: Iterable[pa.Table], weights: WeightColumn | None = None
) -> Tally:
    """Rows of weight 0 are in no entry."""
    if not readings:
        total = profile.rows if weights is None else sum(weights(table).sum() for table in tables)
        return Tally((), (), np.array([total], float))
    columns = [profile.column(reading.column, reading.place) for reading in readings]
    readings = [replace(reading, column=column.name) for reading, column in zip(readings, columns, strict=True)]
    for reading, column in zip(readings, columns, strict=True):
        _check(reading, column, weights)

    if weights is None and is_in_profile(profile, readings) and (spellings := columns[0].spellings):
        cells = Cells(pa.array(spellings.counts, pa.string()), None, columns[0].dialect)
        found, counts = _group([_read(cells, readings[0])], np.array(list(spellings.counts.values()), float))
    else:
        pieces = list(parallel_map(lambda table: _tally_part(table, readings, weights), tables))
        found = [pa.concat_arrays(arrays) for arrays in zip(*(arrays for arrays, _ in pieces), strict=True)]
        counts = np.concatenate([counts for _, counts in pieces])

    warnings: tuple[Notice, ...] = ()
    for position, (reading, column) in enumerate(zip(readings, columns, strict=True)):
        if reading.role == "label":
            found[position], notices = _classes(found[position], counts, column)
            warnings += notices
    found, counts = _group(found, counts)
    return Tally(tuple(readings), tuple(values.to_pylist() for values in found), counts, warnings)


def _check(reading: Reading, column: Column, weights: WeightColumn | None) -> None:
    if weights is not None and weights.name == column.name:
        detail = f"Column {quote(column.name)} is the `weight_column`, so it can be nothing else. Name another."
        raise Refusal("column_used_twice", detail, reading.place)
    if column.type in ("vector", "sparse"):
        detail = f"Column {quote(column.name)} holds vectors, and the supervision needs one value per row."
        if reading.role == "label" and column.type == "vector":
            detail += (
                f" If they are votes, make a row of each with the option `explode`: {quote(column.name)}. If they are "
                "probabilities, give each class a column and use the kind `soft_labels`."
            )
        raise Refusal("wrong_type", detail, reading.place, Place(column=column.name))
    if reading.role == "number" and reading.withheld_below is None and column.misfits("number"):
        remedy = (
            "Correct the cell, or remove a footer. If it marks an unknown value, list it in the option `missing` "
            "(within the option `totals` for a file uploaded as `totals`)."
        )
        if any(map(looks_withheld, column.strays.get("number", ()))):
            remedy += " If it marks a count that was withheld for being small, give the threshold as `withheld_below`."
        raise column.refuse_as("number", remedy, reading.place)


def _tally_part(
    table: pa.Table, readings: Sequence[Reading], weights: WeightColumn | None
) -> tuple[list[pa.Array], Floats]:
    values = list(map(_read, columns_of(table, [reading.column for reading in readings]), readings))
    found, counts = _group(values, np.ones(table.num_rows) if weights is None else weights(table), in_order=False)
    return [each.filter(counts > 0) for each in found], counts[counts > 0]


def _read(cells: Cells, reading: Reading) -> pa.Array:
    """A value a row that does not depend on the part's dialect, with null for none."""
    if reading.role == "number":
        if reading.withheld_below is not None:
            check_marks(cells, reading, reading.withheld_below)
        return pa.array(cells.numbers() + 0.0, from_pandas=True)  # the sum turns −0 into 0
    if reading.role == "key":
        return pc.if_else(pc.equal(cells.distinct, ""), None, cells.distinct).take(cells.codes)
    return pa.array([_label(cell, cells.dialect) for cell in cells.coded.dictionary.to_pylist()], pa.string()).take(
        cells.codes
    )


def _label(cell: str, dialect: Dialect) -> str | None:
    level = dialect.level(cell)
    if level is None or (dialect.sentinels and read_number(level, ".") in dialect.sentinels):  # -1 covers -1.0
        return None
    return level if level != _AS_GIVEN.level(cell) else cell


def _group(columns: Sequence[pa.Array], counts: Floats, *, in_order: bool = True) -> tuple[list[pa.Array], Floats]:
    """The distinct combinations, each with the sum of its counts."""
    keys = [str(position) for position in range(len(columns))]
    table = pa.table([*columns, counts], names=[*keys, "count"])
    grouped = table.group_by(keys, use_threads=False).aggregate([("count", "sum")])
    grouped = grouped.sort_by([(key, "ascending") for key in keys]) if in_order else grouped
    return [whole(grouped[key]) for key in keys], grouped["count_sum"].to_numpy().copy()


def _classes(labels: pa.Array, counts: Floats, column: Column) -> tuple[pa.Array, tuple[Notice, ...]]:
    """Each label as the one value that stands for all its spellings: a boolean, an integer, a float or text."""
    [cells], totals = _group([labels], counts)
    spelt = {cell: total for cell, total in zip(cells.to_pylist(), totals.tolist(), strict=True) if cell is not None}
    if column.type == "number" and not column.misfits("number"):
        spelt = {
            cell: total
            for cell, total in spelt.items()
            if cell.strip().lower() not in column.dialect.gaps(among_values=True)
        }
    levels = Levels(spelt.items(), _AS_GIVEN)
    values: dict[str, ClassValue] = {level: levels.shown(level) for level in levels.counts}
    numbers = {level: read_number(level, ".") for level in values}
    if column.quoted:
        pass
    elif values.keys() <= BOOLEANS.keys():
        values = {level: BOOLEANS[level] for level in values}
    elif all(number is not None and write_number(number) == level for level, number in numbers.items()):
        kind = int if all(level.lstrip("-").isdecimal() for level in values) else float
        values = {level: kind(level) for level in values}
    classes = pa.array([values.get(_AS_GIVEN.level(cell) or "") for cell in spelt], None if values else pa.string())
    merged = levels.notices(column.name) if classes.type == pa.string() else ()
    if len(values) > 2 and values.keys() <= TRUTH_VALUES.keys():
        detail = (
            f"Column {quote(column.name)} has {listing(list(values.values()))}, which were read as {len(values)} "
            "classes. If they all mean yes or no, spell each of the two in one way."
        )
        merged += (Notice(code="classes_alike", detail=detail),)
    return classes.take(pc.index_in(labels, pa.array(spelt, pa.string()))), merged


class Entries:
    """Finds, for each row of a stored part, its entry in a tally of that dataset.

    For a row of weight 0, which the tally left out, the answer is some entry and means nothing.
    """

    def __init__(self, tally: Tally) -> None:
        self._readings = tally.readings
        self._known: list[pa.Array] = []
        self._steps: list[Ints] = []  # the combinations that occur, after each further reading
        entries = np.zeros(len(tally.counts), np.int64)
        for reading, values in zip(tally.readings, tally.values, strict=True):
            if reading.role == "label":
                values = [None if value is None else _AS_GIVEN.level(value_text(value)) for value in values]
            array = pa.array(values, pa.float64() if reading.role == "number" else pa.string())
            self._known.append(pc.unique(array).drop_null())
            combined = self._combine(entries, array, self._known[-1])
            step, entries = np.unique(combined, return_inverse=True)
            self._steps.append(step)
        self._entries = np.argsort(entries)

    @staticmethod
    def _combine(so_far: Ints, values: pa.Array, known: pa.Array) -> Ints:
        codes: Ints = pc.index_in(values, known).fill_null(len(known)).to_numpy()  # a gap is never among the known
        return so_far * (len(known) + 1) + codes

    def __call__(self, table: pa.Table) -> Ints:
        entries = np.zeros(table.num_rows, np.int64)
        columns = columns_of(table, [reading.column for reading in self._readings])
        for reading, cells, known, step in zip(self._readings, columns, self._known, self._steps, strict=True):
            if reading.role == "label":
                levels = [cells.dialect.level(cell) for cell in cells.coded.dictionary.to_pylist()]
                values = pa.array(levels, pa.string()).take(cells.codes)
            else:
                values = _read(cells, reading)
            combined = self._combine(entries, values, known)
            found = combined if step[-1] == len(step) - 1 else np.searchsorted(step, combined)
            entries = np.minimum(found, len(step) - 1)
        return self._entries[entries]
