import json

import numpy as np
import pytest

from harness.arrays import Arrays
from meanmap.core.classes import settle_classes
from meanmap.core.label_values import doubts_about, nested_value
from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal
from meanmap.core.tally import Reading

SHARES = [n / 40 for n in range(41)]
ANNOTATED = [
    json.dumps([{"id": n, "at": f"day {n}", "result": [{"id": f"r{n}", "value": {"choices": ["ab"[n % 2]]}}]}])
    for n in range(6)
]


def settled(labels, order=None):
    return settle_classes(labels, order, Reading("y", "label"), Limits())


@pytest.mark.parametrize(
    ("labels", "named"),
    [
        (SHARES, "`soft_labels`"),
        ([n / 5000 for n in range(5000)], "`soft_labels`"),
        ([*SHARES, -1], "`soft_labels`"),
        ([f"{share:.1%}" for share in SHARES], "`soft_labels`"),
        ([*map(str, SHARES), "unknown"], "`soft_labels`"),
        (['["Pos"]', '["Pos","Pos"]', '["Neg"]'], "`explode`: 'y'"),
        (["['Pos']", "['Pos' 'Neg']"], "`annotators`"),
        (["[1]", "[1, 1]", "[0]"], "`explode`: 'y'"),
        (["Pos", "Neg", '{"choices": ["Pos"]}'], "`explode`: 'y.choices'"),
        (ANNOTATED, "`explode`: 'y.result.value.choices'"),
    ],
)
def test_what_is_no_class_is_refused_unless_it_is_listed(labels, named):
    with pytest.raises(Refusal) as caught:
        settled(labels)
    assert named in caught.value.detail
    if len(labels) <= Limits().max_classes:
        assert settled(labels, labels) == labels


@pytest.mark.parametrize(
    ("classes", "named"),
    [
        ([-1, 0, 1], '`missing`, as {"y": [-1]}'),
        (["-100", "0", "1"], "'-100'"),
        (["no", "Skip", "yes"], "'Skip'"),
        ([0, 1 / 3, 2 / 3, 1], "`soft_labels`"),
        (['["Neg"]', '["Pos"]'], "`explode`"),
        (["Neg", "Pos", "Pos#Neg"], "`annotators`"),
        (["[Neg]", "[Pos]", "[Pos, Neg]"], "`annotators`"),
        (["{Neg,Neg}", "{Pos,Neg}"], "`annotators`"),
        ([f"r{n}" for n in range(60)], "ids"),
        ([n * 1.5 for n in range(15)], "measurements"),
    ],
)
def test_what_may_be_no_class_draws_a_warning(classes, named):
    [notice] = doubts_about(settled(classes), "y", 100)
    assert named in notice.detail


@pytest.mark.parametrize(
    "classes",
    [
        [-1, 1],
        [0.0, 1.0],
        [-2, -1, 0, 1, 2],
        [n / 2 for n in range(1, 11)],
        list(range(30)),
        ["[0,10]", "(10,20]"],
        ["[deleted]", "kept"],
        ["known", "unknown"],
        ["Gent, Oost", "Gent"],
    ],
)
def test_ordinary_classes_pass_in_silence(classes):
    assert doubts_about(settled(classes), "y", 100) == ()


@pytest.mark.parametrize(
    "value",
    [["it's", 'a "b"', "c, d"], ["both ' and \"", "a\\b\n"], [{"a": None, "b": [True, -1.5e-09]}, {}], ["None"]],
)
def test_what_python_prints_is_read_back(value):
    assert nested_value(str(value)) == value


@pytest.mark.parametrize("value", [["a b", "c"], [1, -20], [0.0, 1.0], [False, True]])
def test_what_numpy_prints_is_read_back(value):
    assert nested_value(str(np.array(value))) == value


def test_closed_intervals_are_classes():
    bands = ["[18, 24]", "[25, 34]", "[35,99]"]
    assert settled(bands) == bands and not doubts_about(bands, "y")
    for votes in (["[0, 1]", "[1, 0]"], ["[0, 1]", "[0, 2]"]):
        with pytest.raises(Refusal, match="explode"):
            settled(votes)


@pytest.mark.parametrize(("scale", "hint"), [(100, "ids or measurements"), (1, "soft_labels")])
@pytest.mark.parametrize("supervision", [{"kind": "labels", "column": "y"}, {"kind": "annotators", "columns": ["y"]}])
def test_a_measurement_is_refused_before_its_values_are_counted(monkeypatch, supervision, scale, hint):
    monkeypatch.delattr("meanmap.tables.tallies.tally")
    with pytest.raises(Refusal, match=f"at least 2,001.*{hint}") as caught:
        Arrays(np.ones((3000, 1)), supervision, y=scale * np.random.default_rng(0).random(3000)).load()
    assert caught.value.code == "too_many_classes"


def test_values_in_rows_of_no_weight_do_not_count_as_classes():
    labels, weights = np.r_[np.arange(3000) + 0.5, 0, 1, 0, 1], np.r_[np.zeros(3000), 1, 1, 1, 1]
    supervision = {"kind": "labels", "column": "y", "weight_column": "w"}
    assert Arrays(np.ones((3004, 1)), supervision, y=labels, w=weights).load().supervision.classes == [0, 1]
