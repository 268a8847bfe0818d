"""Random tables, written in random dialects, read back in blocks and parts of random size."""

import csv
import gzip
import io
from unittest.mock import patch

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from tests.tables.support import read

words = st.text("abé €,;|\t\"\n#'", max_size=8).map("w{}x".format)
rows = st.lists(
    st.tuples(st.integers(-(10**9), 10**9), words, st.none() | st.integers(0, 999), st.dates()), min_size=3, max_size=40
)


@settings(derandomize=True, deadline=None, max_examples=80, database=None, phases=[Phase.generate])
@given(
    rows=rows,
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ","), ("'", ".")]),
    date_format=st.sampled_from(["{0.year:04}-{0:%m-%d}", "{0:%d.%m}.{0.year:04}", "{0.day} {0:%b} {0.year:04}"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.sampled_from(["", "\n\n", "A title\n\n", "# a comment\n", "sep={}\n"]),
    gap=st.sampled_from(["", "NA", "n/a", "NULL"]),
    trailing=st.booleans(),
    compress=st.booleans(),
    block=st.sampled_from([150, 500, 2**20]),
)
def test_what_is_written_is_read(
    rows, separator, marks, date_format, quoting, line_end, encoding, above, gap, trailing, compress, block
):
    def line(*cells):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting).writerow([*cells, *[""] * trailing])
        return text.getvalue().removesuffix("\r\n") + line_end

    spelling = str.maketrans(dict(zip(",.", marks, strict=True)))
    text = above.format(separator).replace("\n", line_end) + line("amount", "note", "count", "day")
    for cents, note, count, day in rows:
        text += line(
            f"{cents / 100:,.2f}".translate(spelling), note, gap if count is None else count, date_format.format(day)
        )
    content = gzip.compress(text.encode(encoding)) if compress else text.encode(encoding)
    small_blocks = patch.multiple("meanmap.tables.formats.text", BLOCK_BYTES=block, HEAD_BYTES=400)
    with small_blocks, patch("meanmap.tables.parts.PART_BYTES", 2 * block):
        dataset = read(content)

    cents, notes, counts, days = map(list, zip(*rows, strict=True))
    assert list(dataset.types) == ["amount", "note", "count", "day"]
    assert dataset.numbers("amount") == [amount / 100 for amount in cents]
    assert dataset.text("note") == notes
    assert dataset.numbers("count") == counts
    assert [day for cells in dataset.cells("day") for day in cells.dates()] == [
        day.toordinal() - 719163 for day in days
    ]
