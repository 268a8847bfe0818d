"""A file sent for prediction. Its dialect is detected as for an upload, but its types are the model's."""

from collections.abc import Callable, Collection, Iterator, Sequence

import pyarrow as pa

from meanmap.core.limits import Limits
from meanmap.core.problems import Notice, Refusal, TooLarge
from meanmap.features.transformers import Date, Input, Number
from meanmap.tables.cells import Cells
from meanmap.tables.conventions import column_readers, settle_decimals, settle_orders
from meanmap.tables.formats import read_file
from meanmap.tables.formats.batches import RawBatch
from meanmap.tables.formats.grid import rows_to_answer, warn_of_unanswered
from meanmap.tables.formats.scan import Scan
from meanmap.tables.options import ReadOptions
from meanmap.tables.spelling.dialect import Dialect


def read_body(
    content: bytes,
    inputs: Sequence[Input],
    bind: Callable[[Collection[str]], list[str]],
    options: ReadOptions,
    limits: Limits,
    hint: str,
) -> tuple[list[Cells], list[Notice]]:
    """The cells of each input. `bind` finds the inputs among the file's column names."""
    limits = limits.model_copy(update={"max_expanded_bytes": min(limits.max_expanded_bytes, limits.max_body_bytes)})
    scan = Scan(options, limits, len(content), expected=[item.name for item in inputs])
    batch = _whole(read_file(content, scan, hint), scan)

    scan.read_as.separator = scan.read_as.separator or options.separator  # typed pieces of a text file may state it
    readers = column_readers(batch.names, options)
    named = dict(zip(bind(batch.names), inputs, strict=True))
    scan.images |= {name: item.type == "image" for name, item in named.items()}
    values = {name: batch.take(name) for name in named}
    numbers = {name: item.decimal for name, item in named.items() if isinstance(item, Number)}
    dates = {name: item.order for name, item in named.items() if isinstance(item, Date)}
    for name in numbers:
        readers[name].bounds.in_request = True
    # Reading a column gathers its votes. Most are numbers written with a point, and that reading can stand.
    read = {name: readers[name].read(values[name]) for name in (*numbers, *dates)}
    decimals, notices = settle_decimals({name: readers[name].decimal for name in numbers}, scan.read_as, numbers)
    known = {name: order for name, order in dates.items() if order}
    orders = settle_orders({name: readers[name].order for name in dates}, known)

    columns = []
    for name, item in named.items():
        decimal = decimals.get(name) or (
            "," if "," in (*decimals.values(), options.decimal) and name not in numbers else "."
        )
        missing = item.missing if readers[name].missing is None else readers[name].missing
        dialect = Dialect(decimal=decimal, date_order=orders.get(name), missing=missing)
        if name in read and not readers[name].decimal.used <= {decimal}:
            readers[name].decimal.learnt = decimal
            read[name] = readers[name].read(values[name])
        cells = read[name] if name in read else Cells(values[name])
        notices += readers[name].bounds.notices(name) if name in numbers else []
        columns.append(Cells(cells.values, cells.spellings, dialect))
    return columns, scan.notices + notices


def _whole(tables: Iterator[pa.Table], scan: Scan) -> RawBatch:
    held, rows = list[pa.Table](), 0
    for table in tables:
        held += [table] if table.num_rows else []
        if (rows := rows + table.num_rows) > scan.limits.max_prediction_rows:
            detail = f"Send at most {scan.limits.max_prediction_rows:,} rows at once, or use a batch prediction."
            raise TooLarge("too_many_rows", detail)
    if not held:
        raise Refusal("no_rows", "The file has no data rows. Send at least one row below the header.")
    if kept := rows_to_answer(held[-1], scan):
        warn_of_unanswered(len(held[-1]) - kept, scan)
        held[-1] = held[-1].slice(0, kept)
    batch = RawBatch(scan, 0, [], {})
    for table in held:
        batch.add(table)
    return batch
