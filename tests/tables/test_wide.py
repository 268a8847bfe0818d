"""Columns that are read together come out as they would one by one. The cells are made up."""

import numpy as np
import pyarrow as pa
import pytest

from meanmap.tables import wide
from tests.tables.support import parquet, read, refusal

ROWS = 60
PLAIN = [
    ["0", "1", "2"],
    ["7", "-300", "70000", "", "NA", "n/a"],
    ["0.5", "1.25", "-3", "NaN", "?"],
    ["1.50", "2.0", "1e-05", "-0", "3E+2", "0.1234567890123456789"],
    ["9007199254740993", "12345678901234567890"],
    ["4.0", "5.0"],
    [str(number) for number in range(500)],
    [f"{number / 7:.4f}" for number in range(500)],
]
OTHERS = [["1.234", "5.678"], ["01", "2"], ["1", "None"], ["a", "b"], [""], ["2024-01-02", "3"], ["+1", " 2", "9e999"]]


def csv_of(vocabularies, seed):
    random = np.random.default_rng(seed)
    columns = [random.choice(cells, ROWS) for cells in vocabularies]
    lines = [[*(f"x{at}" for at in range(len(columns))), "id"], *zip(*columns, map(str, range(ROWS)), strict=True)]
    return "".join(",".join(line) + "\n" for line in lines)


def typed_file():
    random = np.random.default_rng(0)
    normal, gaps = random.normal(size=ROWS), random.random(ROWS) < 0.2
    return parquet(
        double=normal,
        nan=np.where(gaps, np.nan, normal.round()),
        single=pa.array(normal.round(1).astype(np.float32), mask=gaps),
        whole=pa.array(random.integers(3, size=ROWS), mask=gaps),
        large=2**60 + np.arange(ROWS) % 2,
        infinite=np.where(gaps, np.inf, normal),
        flag=gaps,
    )


def seen(dataset):
    """The moments' rounding aside."""
    profile = dataset.profile.model_dump()
    moments = [
        each["numbers"].pop(name) for each in profile["columns"] if each["numbers"] for name in ("means", "squares")
    ]
    stored = {name: [(each.values.type, each.dialect) for each in dataset.cells(name)] for name in dataset.types}
    cells = {name: (dataset.text(name), dataset.numbers(name)) for name in dataset.types}
    return np.ravel(moments), (profile, stored, cells, dataset.read_as, dataset.warnings)


@pytest.mark.parametrize("part_bytes", [4000, 2**20], ids=["several parts", "one part"])
@pytest.mark.parametrize(
    ("content", "together"),
    [(csv_of(OTHERS + PLAIN + OTHERS, 0), len(PLAIN)), (typed_file(), 5)],
    ids=["text", "typed"],
)
def test_the_profile_and_the_cells_are_the_same(monkeypatch, content, together, part_bytes):
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", part_bytes)
    moments, rest = seen(read(content))
    counts = []

    def counted(*arguments):
        counts.append(len(found := wide.read_together(*arguments)))
        return found

    monkeypatch.setattr("meanmap.tables.ingest.read_together", counted)
    monkeypatch.setattr(wide, "FEWEST_COLUMNS", 1)
    monkeypatch.setattr(wide, "_BLOCK_CELLS", 5 * ROWS)
    own_moments, own_rest = seen(read(content))
    assert set(counts) == {together}
    assert own_rest == rest
    np.testing.assert_allclose(own_moments, moments, rtol=1e-12, atol=1e-12)


def test_a_later_decimal_comma_is_refused_with_both_rows(monkeypatch):
    monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 200)
    monkeypatch.setattr(wide, "FEWEST_COLUMNS", 1)
    problem = refusal("x;y\n" + "1;1\n" * 50 + "0.5;1\n" * 50 + "0,5;1\n" * 50)
    assert (problem.code, [place.row for place in problem.places]) == ("mixed_spellings", [50, 100])


def test_zeros_of_either_sign_are_counted_together():
    assert read(parquet(x=[0.0, -0.0, -0.0, 1.0])).profile.columns[0].spellings.counts == {"0": 3, "1": 1}
