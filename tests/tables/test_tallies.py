import pickle

import numpy as np
import pytest

from meanmap.core.problems import Refusal
from meanmap.core.tally import Reading
from meanmap.tables import Entries, Frame, Profile
from meanmap.tables.tallies import is_in_profile
from tests.tables.support import column, read


def rows_by_tally(frame, *readings):
    """Each row's values, by way of the tally and the entries, whose counts must agree."""
    tally = frame.tally(*readings)
    find = pickle.loads(pickle.dumps(Entries(tally)))
    entries = np.concatenate([find(table) for table in frame.tables()])
    assert np.bincount(entries).tolist() == tally.counts.tolist()
    return [[values[entry] for entry in entries] for values in tally.values]


@pytest.fixture(params=["from the profile", "by a scan"])
def values(request, monkeypatch):
    if request.param == "by a scan":
        monkeypatch.setattr("meanmap.tables.tallies.is_in_profile", lambda *_: False)
        monkeypatch.setattr("meanmap.tables.parts.PART_BYTES", 20)
    return lambda content, role, **options: rows_by_tally(read(content, **options).frame, Reading(" X", role))[0]


@pytest.mark.parametrize(
    "keys",
    [
        ["01", "1", "NA", "1", "", "1.0"],
        ["4001.10", "4001.1", "1e3", "1000", "+7", "-0"],
        ["9007199254740993", "9007199254740992", "1"],
        ["a", "A", "nan"],
    ],
)
def test_keys_stay_text(values, keys):
    assert values(column(*keys), "key") == [key or None for key in keys]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["Yes", " yes ", "yes", "NO", "NA", ""], ["yes", "yes", "yes", "NO", None, None]),
        (["3", "3.0", "-1", "+1", "none"], [3, 3, -1, 1, None]),
        (["0.5", "0.50", "1"], [0.5, 0.5, 1.0]),
        (["0,5", "0,50", "1,0"], [0.5, 0.5, 1.0]),
        (["TRUE", "false", "True"], [True, False, True]),
        (["01", "1", "02"], ["01", "1", "02"]),
        (["none", "mild", "-"], ["none", "mild", "-"]),
        (["0", "1", "1.0", "1", "unsure"], ["0", "1", "1", "1", "unsure"]),
        (["Köln", "Ko\u0308ln", "Köln"], ["Köln"] * 3),
        (["", "NA"], [None, None]),
    ],
)
def test_labels_keep_their_own_values(values, cells, labels):
    assert repr(values(column(*cells), "label")) == repr(labels)


def test_labels_that_json_gave_as_text_stay_text(values):
    assert values([{"x": "0"}, {"x": "1"}], "label") == ["0", "1"]
    assert repr(values([{"x": 0}, {"x": 1.0}, {"x": None}], "label")) == "[0, 1, None]"


def test_numbers(values):
    assert values(column("30%", "0.3", "", "1"), "number") == [0.3, 0.3, None, 1]
    with pytest.raises(Refusal, match="row 2 holds 'most'"):
        values(column("0.1", "0.2", "most"), "number")


def test_merged_labels_are_reported():
    [notice] = read(column("Yes", "yes", "no")).frame.tally(Reading("x", "label")).warnings
    assert "'Yes', 'yes' as 'yes'" in notice.detail


def test_several_readings_over_joined_uploads():
    first, second = read("bag,rate\nb,0.5\na,0.25\n,0.5\n"), read("RATE;Bag\n0,5;b\n0,75;c\n")
    frame = Frame(Profile.concat([first.profile, second.profile]), [*first.frame.parts, *second.frame.parts], [3, 2])
    readings = Reading("bag", "key"), Reading("rate", "number")
    assert not is_in_profile(frame.profile, readings)
    assert rows_by_tally(frame, *readings) == [["b", "a", None, "b", "c"], [0.5, 0.25, 0.5, 0.5, 0.75]]
    assert frame.tally(readings[1]).counts.tolist() == [1, 3, 1]
    assert frame.tally().counts.tolist() == [5]


def test_a_quick_tally_reads_no_part():
    frame = Frame(read(column(0, 1, 1)).profile, [lambda: pytest.fail("a part was fetched")], [3])
    assert is_in_profile(frame.profile, [Reading("x", "label")])
    assert frame.tally(Reading("x", "label")).counts.tolist() == [1, 2]


def test_an_exact_name_wins_and_a_loose_one_must_be_alone():
    frame = read("age,Age\n1,2\n").frame
    assert frame.tally(Reading("Age", "number")).values == ([2],)
    with pytest.raises(Refusal, match="no column 'AGE'"):
        frame.tally(Reading("AGE", "number"))
