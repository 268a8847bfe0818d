import pickle

import pyarrow as pa
import pytest

from meanmap.core.limits import Limits
from meanmap.core.problems import Place
from meanmap.core.tally import Reading
from meanmap.tables import Frame, ReadOptions, read_table, stacking

LINES = [f"0{row};{row},50;{2 * row};{'' if row % 3 else 'x'};2020-01-0{row + 1}" for row in range(7)]


def test_a_stacked_table_is_its_rows_repeated(tmp_path, monkeypatch):
    def read(name, lines):
        (tmp_path / name).write_text("\n".join(["code;a;b;note;day", *lines]))
        return Frame.of(read_table(tmp_path / name, tmp_path / f"{name}.parts", ReadOptions(), Limits()))

    monkeypatch.setattr(stacking, "_CELLS_OF_A_SMALL_PART", 1)
    groups = {name: Reading(name, "number") for name in "ab"}
    layout = stacking.Stacking("group", Place(), groups, False, None, None, [Reading("row", "key")], [])
    long, weights = stacking.stack(read("wide.csv", LINES), layout)
    long = pickle.loads(pickle.dumps(long))  # as on the way to a cluster
    expected = read("long.csv", [line for line in LINES for _ in "ab"])

    names = list(expected.profile.by_name)
    assert long.part_rows == [8, 6]
    assert pa.concat_tables([long.select(names, part) for part in (0, 1)]) == expected.select(names, 0)
    for name in names:
        own, theirs = long.profile.column(name), expected.profile.column(name)
        assert (own.summary(), own.spellings, own.repeats) == (theirs.summary(), theirs.spellings, theirs.repeats)
    assert long.profile.column("a").numbers.squares == pytest.approx(expected.profile.column("a").numbers.squares)
    by_row = long.tally(Reading("row", "key"), weights=weights)
    assert by_row.counts.tolist() == [3 * row + 0.5 for row in range(7)]
