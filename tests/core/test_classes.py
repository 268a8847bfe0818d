import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meanmap.core.classes import ClassIndex, check_classes, class_key, classes_from_keys, in_order
from meanmap.core.limits import Limits
from meanmap.core.problems import Place, Refusal


def test_numbers_sort_by_value_and_text_by_its_folded_form():
    assert in_order([10, 9, -1, 2.5, 9]) == [-1, 2.5, 9, 10]
    assert in_order(["Yes", " no", "Maybe"]) == ["Maybe", " no", "Yes"]
    assert in_order([True, False]) == [False, True]


@pytest.mark.parametrize(
    ("keys", "classes"),
    [(["10", "9", "-1"], [-1, 9, 10]), (["01", "2"], ["01", "2"]), (["Yes", "no", "YES "], ["no", "Yes"])],
)
def test_keys_are_integers_only_if_all_are_plain(keys, classes):
    assert classes_from_keys(keys) == classes


@pytest.mark.parametrize(
    ("classes", "name", "index"),
    [
        ([0, 1], "1", 1),
        ([0, 1], "1.0", 1),
        ([0.5, 2.0], "2", 1),
        ([False, True], "True", 1),
        ([False, True], 1, None),
        (["no", "yes"], " YES", 1),
        (["01", "1"], 1, 1),
        (["01", "x"], "1", None),
        ([2**60, 2**60 + 1], str(2**60 + 2), None),
    ],
)
def test_a_class_is_found_by_its_text(classes, name, index):
    assert ClassIndex(classes).find(name) == index


@settings(derandomize=True)
@given(st.lists(st.integers() | st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_every_class_is_found_by_its_own_key(values):
    classes = in_order(values)
    index = ClassIndex(classes)
    assert [index.find(class_key(value)) for value in classes] == list(range(len(classes)))


def test_an_unknown_key_is_placed_and_the_nearest_class_offered():
    with pytest.raises(Refusal, match="Did you mean 'yes'") as caught:
        ClassIndex(["no", "yes"]).match({"yess": 1}, "supervision", "rates")
    assert caught.value.places[0].pointer == "/supervision/rates/yess"


@pytest.mark.parametrize(
    ("classes", "code"), [(["a"], "one_class"), ([1, "1"], "duplicate_class"), ([1, 2, 3, 4], "too_many_classes")]
)
def test_unusable_classes(classes, code):
    with pytest.raises(Refusal) as caught:
        check_classes(classes, Limits(max_classes=3), Place())
    assert caught.value.code == code
