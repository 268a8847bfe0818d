"""The wide and long forms of votes, soft labels, and their bad input, through `meanmap.fit`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import meanmap
from harness.labels import blobs, corrupt, pair_flip
from meanmap.client import MeanmapError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SOURCES, CLASSES = ["ann", "bo", "cy"], np.array(["no", "yes"], object)
WIDE, LONG = {"kind": "annotators", "columns": SOURCES}, {"key": "id", "annotator": "worker", "label": "label"}


@pytest.fixture(scope="module")
def wide():
    x, y = blobs(200)
    frame = pd.DataFrame(x).add_prefix("x").assign(id=[f"t{row}" for row in range(len(y))], truth=CLASSES[y])
    for seed, name in enumerate(SOURCES):
        frame[name] = np.where(np.arange(len(y)) % 5 == seed, None, CLASSES[corrupt(y, pair_flip(0.2, 2), seed)])
    return frame.assign(checked=frame.pop("truth").where(frame.index < 20))


def long_of(wide):
    return wide.melt("id", SOURCES, "worker", "label").dropna().sample(frac=1, random_state=0).reset_index(drop=True)


def refusal(rows, supervision):
    with pytest.raises(MeanmapError) as caught:
        meanmap.fit(rows, supervision)
    return caught.value.code, caught.value.errors[0]


def test_every_form_of_the_same_votes_gives_the_same_model(wide):
    audit, items, votes = {"audit_column": "checked"}, wide.drop(columns=SOURCES), long_of(wide)
    expected = meanmap.fit(wide, WIDE | audit, l2=0.01)
    respelt = wide.assign(ann=wide.ann.fillna("-1"), bo=wide.bo.str.title().fillna("skip"))[wide.columns[::-1]]
    per_vote = items.merge(votes).assign(seconds=np.arange(len(votes)) % 7, task=lambda rows: "task-" + rows.id)
    per_vote.loc[per_vote.duplicated("id"), "checked"] = None  # it need stand in only one of an item's rows
    others = [
        meanmap.fit(respelt, WIDE | audit | {"abstain": [-1, "skip"]}, l2=0.01),
        meanmap.fit(
            items, {"kind": "annotators", "votes": LONG | {"dataset": pd.concat([votes, votes[:9]])}} | audit, l2=0.01
        ),
        meanmap.fit(per_vote, {"kind": "annotators", "votes": LONG} | audit, l2=0.01),
    ]
    for model, tolerance in zip(others, (1e-6, 1e-6, 0.01), strict=True):  # the last has other rows, so other folds
        assert model["rows"] == 200 and {each["name"] for each in model["inputs"]} == {"x0", "x1", "x2", "x3"}
        np.testing.assert_allclose(
            model.predict(wide).probabilities, expected.predict(wide).probabilities, atol=tolerance
        )
        assert [each["votes"] for each in model.annotators()["data"]] == [160] * 3
    assert "'seconds'" in next(each["detail"] for each in others[-1].warnings if each["code"] == "columns_of_votes")
    assert others[-1].verdict["level"] == "sound"


def test_bad_votes_are_refused_with_their_place(wide):
    wide = wide.drop(columns="checked")
    slip = wide.assign(bo=wide.bo.mask(wide.index == 17, "yess"))
    place = {"pointer": "/supervision/columns/1", "row": 17, "column": "bo"}
    assert refusal(slip, WIDE | {"classes": ["no", "yes"]}) == ("unknown_class", place)
    assert "rare_class" in [each["code"] for each in meanmap.fit(slip, WIDE, l2=0.1).warnings]
    assert refusal(wide, WIDE | {"abstain": ["no", "yes"]}) == ("no_votes", {"pointer": "/supervision/columns"})
    assert refusal(wide.assign(**dict.fromkeys(SOURCES)), WIDE)[0] == "no_votes"
    assert refusal(wide, {"kind": "annotators", "columns": ["ann", "ann"]})[0] == "column_used_twice"
    assert refusal(wide, {"kind": "annotators"})[0] == "votes_required"

    items, votes = wide.drop(columns=SOURCES), long_of(wide)
    for column, value, code in (
        ("id", "t999", "unknown_item"),
        ("id", None, "missing_key"),
        ("worker", None, "missing_annotator"),
    ):
        broken = votes.assign(**{column: votes[column].mask(votes.index == 33, value)})
        found, place = refusal(items, {"kind": "annotators", "votes": LONG | {"dataset": broken}})
        assert (found, place["row"], place["column"]) == (code, 33, column)
    clashing = items.merge(votes).assign(checked=lambda rows: CLASSES[rows.index % 2])
    assert (
        refusal(clashing, {"kind": "annotators", "votes": LONG, "audit_column": "checked"})[0] == "conflicting_labels"
    )


def test_sources_that_name_the_classes_differently_are_merged_or_doubted(wide):
    def fitted(**spellings):
        respelt = {name: wide[name].map(dict(zip(CLASSES, own, strict=True))) for name, own in spellings.items()}
        model = meanmap.fit(wide.drop(columns="checked").assign(**respelt), WIDE, l2=0.1)
        return model.classes, model.verdict["level"], {each["code"]: each["detail"] for each in model.warnings}

    assert fitted(ann=(False, True), bo=(0, 1), cy=(0.0, 1.0))[:2] == ([0, 1], "sound")
    for spellings in ({"cy": "NY"}, {"ann": (0, 1), "bo": (0, 1), "cy": (1, 2)}):
        _, level, warnings = fitted(**spellings)
        assert level == "caution" and "'cy'" in warnings["classes_differ_by_source"]
    assert "Column 'cy'" in fitted(cy=("skip", "yes"))[2]["abstention_as_class"]


def test_annotators_whose_names_differ_only_in_case_stay_apart_with_a_warning(wide):
    votes = long_of(wide).replace({"worker": {SOURCES[1]: SOURCES[0].upper()}})
    model = meanmap.fit(wide[["id", "x0", "x1"]], {"kind": "annotators", "votes": LONG | {"dataset": votes}}, l2=0.01)
    assert len(model.annotators()["data"]) == 3
    assert SOURCES[0].upper() in next(each["detail"] for each in model.warnings if each["code"] == "annotators_alike")


def test_a_listed_class_may_have_checked_rows_and_no_votes(wide):
    rules, audited = (
        wide.replace({name: {"no": "-"} for name in SOURCES}),
        {"abstain": ["-"], "audit_column": "checked"},
    )
    rules = rules.assign(checked=rules.checked.fillna("-"))
    assert refusal(rules, WIDE | audited)[0] == "one_class"
    assert meanmap.fit(rules, WIDE | audited | {"classes": ["no", "yes"]}, l2=0.1).classes == ["no", "yes"]
    assert refusal(rules, WIDE | audited | {"classes": ["no", "yes", "maybe"]})[0] == "unknown_class"
    slip = wide.assign(checked=wide.checked.mask(wide.index == 7, "maybe"))
    place = {"pointer": "/supervision/audit_column", "row": 7, "column": "checked"}
    assert refusal(slip, WIDE | audited) == ("unknown_class", place)


def test_votes_for_an_item_of_no_weight_are_left_out(wide):
    items = wide[["id", "x0"]].assign(w=wide.index % 2)
    votes = {"kind": "annotators", "votes": LONG | {"dataset": long_of(wide)}, "weight_column": "w"}
    model = meanmap.fit(items, votes, l2=0.1)
    assert model["rows"] == 100 and model["diagnostics"]["votes"] == wide[SOURCES][1::2].count().sum()


def test_a_text_that_names_its_item_is_still_a_feature(wide):
    rows = long_of(wide.assign(id=[f"this is the text of item {row}, in words" for row in wide.index]))
    for supervision in (
        {"kind": "annotators", "votes": LONG},
        {"kind": "labels", "column": "label", "item_column": "id"},
    ):
        assert "id" in [each["name"] for each in meanmap.fit(rows, supervision, l2=0.1)["inputs"]]


def test_neither_copies_nor_a_handful_of_audited_rows_vouch_for_votes(wide):
    copies = meanmap.fit(wide.drop(columns="checked").assign(bo=wide.ann, cy=wide.ann), WIDE, l2=0.1)
    assert copies.verdict["level"] == "caution" and "never disagree" in copies.verdict["summary"]
    alone = meanmap.fit(
        wide[["x0", "x1", "ann", "checked"]], WIDE | {"columns": ["ann"], "audit_column": "checked"}, l2=0.1
    )
    assert "cannot be estimated" in alone.verdict["summary"] and alone.annotators()["data"][0]["accuracy"] is None


def test_rows_that_no_rule_picks_are_only_a_caution():
    frame = pd.DataFrame({"x": np.linspace(-1, 3, 200)})
    rules = frame.assign(low=np.where(frame.x < 0, "no", None), high=np.where(frame.x.between(0, 1), "yes", None))
    model = meanmap.fit(rules, WIDE | {"columns": ["low", "high"]}, l2=0.1)
    assert {each["code"]: each["level"] for each in model.verdict["findings"]}["rows_left_out"] == "caution"


def test_one_source_cannot_tell_its_own_accuracy(wide):
    model = meanmap.fit(wide[["x0", "x1", "ann"]], {"kind": "annotators", "columns": ["ann"]}, l2=0.01)
    assert [(each["accuracy"], each["matrix"]) for each in model.annotators()["data"]] == [(None, None)]
    assert "cannot be estimated" in model.verdict["summary"] and model["diagnostics"]["noise_identified"] is False


def test_held_out_votes_give_the_true_accuracy_and_an_audit_is_used_alone():
    x, y = blobs(6000, distance=2)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    frame = frame.assign(**{name: corrupt(y, pair_flip(0.3, 2), seed) for seed, name in enumerate(SOURCES)})
    model = meanmap.fit(frame[:500].drop(columns=SOURCES), {"kind": "labels", "column": "y"}, l2=0.01)
    right = model.predict(frame).labels == y
    found = model.evaluate(frame, WIDE)
    assert found["metrics"]["accuracy"]["value"] == pytest.approx(right.mean(), abs=0.03)
    assert "noise_estimated" in [each["code"] for each in found["warnings"]]
    assert found["agreement"] < right.mean() - 0.1
    audited = model.evaluate(frame.assign(y=frame.y[:300]), WIDE | {"audit_column": "y"})
    assert audited["metrics"]["accuracy"]["value"] == pytest.approx(right[:300].mean())
    assert model.evaluate(frame, WIDE | {"columns": ["ann"]})["metrics"]["accuracy"] is None


def test_soft_labels_are_weighted_copies_of_each_row():
    x, _ = blobs(150)
    frame = pd.DataFrame((x - x.mean(axis=0)) / x.std(axis=0)).add_prefix("x")
    p = np.random.default_rng(0).beta(np.exp(x[:, 0]), np.exp(x[:, 1]))
    peer = LogisticRegression(C=1 / (0.05 * 150), tol=1e-10)
    peer.fit(pd.concat([frame] * 2), np.repeat([0, 1], 150), np.r_[1 - p, p])
    one = meanmap.fit(frame.assign(p=p), {"kind": "soft_labels", "column": "p"}, l2=0.05)
    both = meanmap.fit(frame.assign(p=p, q=1 - p), {"kind": "soft_labels", "columns": {"yes": "p", "no": "q"}}, l2=0.05)
    assert (one.classes, both.classes) == ([0, 1], ["no", "yes"])
    for model in (one, both):
        np.testing.assert_allclose(model.predict(frame).probabilities, peer.predict_proba(frame), atol=1e-4)


def test_bad_probabilities_are_refused_with_their_place():
    frame = pd.DataFrame({"x": range(6), "p": [0.2, 0.9, None, 70, 0.5, 0.1], "q": [0.8, 0.1, None, 0.3, 0.2, 0.9]})
    place = {"pointer": "/supervision/column", "row": 3, "column": "p"}
    assert refusal(frame, {"kind": "soft_labels", "column": "p"}) == ("probability_out_of_range", place)
    code, place = refusal(frame.replace(70, 0.7), {"kind": "soft_labels", "columns": {"a": "p", "b": "q"}})
    assert (code, place["row"]) == ("probabilities_do_not_sum_to_one", 4)
    assert refusal(frame.assign(p=1), {"kind": "soft_labels", "column": "p"})[0] == "one_class"
