import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.parties import bind, summary_of
from meanmap import training
from meanmap.core.problems import Refusal
from meanmap.models.registry import Recipe
from meanmap.supervision.parties.columns import positions

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.normal(size=(60, 3)), columns=["s", "u", "v"]).assign(y=["no", "yes"] * 30)
FIRST, SECOND = FRAME.drop(columns="v"), FRAME.drop(columns="u")


@settings(max_examples=40)
@given(counts=st.lists(st.integers(1, 12), min_size=1, max_size=6), gaps=st.integers(0, 7), rados=st.booleans())
def test_no_small_group_is_written_or_follows_by_subtraction(counts, gaps, rados):
    cells = ["common"] * 20 + [f"level{at}" for at, count in enumerate(counts) for _ in range(count)] + [None] * gaps
    frame = pd.DataFrame({"kind": cells, "s": np.sin(np.arange(len(cells))), "y": np.arange(len(cells)) % 2})
    shared = ["s", "kind"] if sum(counts) + gaps >= 5 else ["s"]  # otherwise the column is withheld
    summary = summary_of(frame, "rados" if rados else "moment_completion", shared, least=5)
    assert summary.counts.min() >= 5 and summary.counts.sum() == len(frame)
    sizes = [summary.sums[:, at].sum() for each, at in positions(summary.columns).items() if each.column == "kind"]
    assert not sizes or (min(sizes) >= 5 and sum(sizes) == len(frame))
    for at, count in enumerate(counts):
        assert count >= 5 or f"level{at}" not in summary.model_dump_json()


@pytest.mark.parametrize(
    ("values", "kept"),
    [([1.0] * 4 + [0.0] * 56, False), ([1.0] * 5 + [0.0] * 55, True), ([7.0] + [2.0] * 39 + [None] * 20, False)],
)
def test_a_number_that_singles_out_a_few_rows_is_withheld(values, kept):
    summary = summary_of(FIRST.assign(claims=values), least=5)
    assert ("claims" in [column.name for column in summary.columns]) == kept


def test_a_few_gaps_in_a_number_get_no_indicator():
    assert not summary_of(FIRST.assign(u=FIRST.u.mask(FIRST.index < 4)), least=5).columns[1].flags_missing
    assert summary_of(FIRST.assign(u=FIRST.u.mask(FIRST.index < 5)), least=5).columns[1].flags_missing


@pytest.mark.parametrize(
    ("frame", "named"),
    [
        (FIRST.assign(y=["rare"] * 4 + ["usual"] * 56), "'rare' has 4 rows"),
        (FIRST.assign(s=[1.0] + [0.0] * 59), "'s'"),
        (FIRST.join(pd.DataFrame(RANDOM.normal(size=(60, 60))).add_prefix("x")), "62 features over 60 rows"),
    ],
)
def test_what_cannot_be_pooled_is_refused(frame, named):
    with pytest.raises(Refusal, match=named) as caught:
        summary_of(frame, shared=["s"], least=5)
    assert caught.value.code == "group_too_small"


def damaged(change):
    summary = summary_of(SECOND).model_dump(mode="json")
    change(summary)
    return summary


def set_products(products):
    return lambda summary: summary.update(products=products)


@pytest.mark.parametrize(
    ("second", "code", "words"),
    [
        (damaged(set_products([[60, 1], [2, 60]])), "invalid_summary", "not symmetric"),
        (damaged(set_products([[60, 90], [90, 60]])), "invalid_summary", "negative variance"),
        (damaged(set_products([[0, 0], [0, 0]])), "invalid_summary", "negative variance"),
        (damaged(set_products([[60, 0], [0]])), "invalid_summary", "2 lists of 2"),
        (damaged(set_products(None)), "invalid_summary", "no `products`"),
        (damaged(lambda summary: summary["groups"][0].update(sums=[1e9, 0])), "invalid_summary", "negative variance"),
        (damaged(lambda summary: summary["groups"][0].update(sums=[0])), "invalid_summary", "1 sums for 2"),
        (damaged(lambda summary: summary["groups"][0].update(block=["a"])), "invalid_summary", "one bin"),
        (damaged(lambda summary: summary["columns"][1].update(name="s")), "invalid_summary", "named twice"),
        (damaged(lambda summary: summary["groups"].pop()), "one_class", "only the class 'no'"),
        (damaged(lambda summary: summary.update(column="z")), "label_columns_differ", "'z'"),
        (summary_of(SECOND.replace({"y": {"no": "nope"}})), "classes_differ", "'nope'"),
        (summary_of(SECOND.rename(columns={"s": "ss"})), "shared_column_missing", "Did you mean 'ss'"),
        (summary_of(SECOND.rename(columns={"v": "U"})), "repeated_column", "Parties 0 and 1"),
        (summary_of(SECOND.rename(columns={"v": "S"})), "repeated_column", "spelt alike"),
        (summary_of(SECOND.assign(s=["a", "b", "c"] * 20)), "shared_types_differ", "'number', 'category'"),
        (summary_of(SECOND, "rados", ["s"]), "wrong_summary", "--estimator moment_completion"),
    ],
)
def test_summaries_that_are_damaged_or_do_not_fit_together_are_refused(second, code, words):
    with pytest.raises(Refusal, match=words) as caught:
        bind([summary_of(FIRST), second], ["s"])
    assert caught.value.code == code
    assert caught.value.places[0].pointer.startswith("/supervision/")


def test_rados_need_two_classes_and_the_same_blocks():
    rados = {"name": "rados"}
    with pytest.raises(Refusal, match="cut by no column"):
        bind([summary_of(FIRST, "rados", ["s"]), summary_of(SECOND, "rados")], ["s"], estimator=rados)
    with pytest.raises(Refusal, match="two classes"):
        bind(
            [summary_of(each.assign(y=[0, 1, 2] * 20), "rados", ["s"]) for each in (FIRST, SECOND)],
            ["s"],
            estimator=rados,
        )


def test_names_and_classes_match_across_parties_as_they_do_elsewhere():
    plain = bind([summary_of(FIRST), summary_of(SECOND)], ["s"])
    respelt = SECOND.rename(columns={"s": "S "}).replace({"y": {"yes": "Yes"}})  # which now sorts first
    loose = bind([summary_of(FIRST), summary_of(respelt)], ["s"])
    assert loose.classes == ["no", "yes"]
    assert loose.alignment.parties[1].by_class() == pytest.approx(plain.alignment.parties[1].by_class())
    assert bind([summary_of(FIRST), summary_of(SECOND)], ["s"], classes=["yes", "no"]).classes == ["yes", "no"]


@pytest.mark.parametrize(
    ("estimator", "recipe", "code"),
    [
        ("moment_completion", {"loss": "logistic"}, "incompatible_method"),
        ("moment_completion", {"solver": "mu_sgd"}, "incompatible_method"),
        ("moment_completion", {"method": "likelihood"}, "incompatible_method"),
        ("moment_completion", {"l2": 0}, "l2_required"),
        ("moment_completion", {"architecture": {"name": "mlp"}}, "incompatible_architecture"),
        ("rados", {"l1": 0.1}, "incompatible_method"),
    ],
)
def test_recipes_that_need_rows_are_refused(estimator, recipe, code):
    bound = bind([summary_of(each, estimator, ["s"]) for each in (FIRST, SECOND)], ["s"], estimator={"name": estimator})
    assert training.resolve(Recipe(), bound).loss == "square"
    with pytest.raises(Refusal) as caught:
        training.resolve(Recipe(**recipe), bound)
    assert caught.value.code == code
