import pytest

from meanmap.tables import Frame
from tests.tables.support import read

ROWS = [{"code": f"{row:02}", "note": f"n{row}", "size": row / 2} for row in range(12)]


@pytest.mark.parametrize(("start", "stop"), [(0, 3), (7, 11), (10, 15), (12, 13), (5, 99), (24, 30)])
def test_a_few_rows_are_as_they_were_written_whichever_parts_hold_them(start, stop):
    one = read(ROWS, types={"code": "number"}).frame
    twice = Frame(one.profile, [*one.parts] * 2, [*one.part_rows] * 2)
    assert twice.rows(start, stop, ["code", "note", "size"]).to_pylist() == (ROWS * 2)[start:stop]
