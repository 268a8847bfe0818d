import io

import numpy as np
import pandas as pd
import pytest

from harness.service import code_and_places, ok, refused
from tests.support.people import LABELS, customers, in_bags

NOISY = {"kind": "unknown_noise", "column": "churned"}
TRUTH = customers(120).assign(id=[f"c{row:03}" for row in range(120)])


@pytest.fixture(scope="module")
def clean(sqlite_api):
    return sqlite_api.upload(TRUTH, LABELS)


def content(api, dataset):
    csv = api.get(f"/v1/datasets/{dataset}/content").content
    return pd.read_csv(io.BytesIO(csv), dtype=str, keep_default_na=False)


def send(api, dataset, **body):
    return api.post(f"/v1/datasets/{dataset}/corrections", json=body)


def codes(resource):
    return [warning["code"] for warning in resource["warnings"]]


def in_two_parts(api, frame, supervision):
    halves = [api.upload(half) for half in (frame[:50], frame[50:])]
    return ok(api.post("/v1/datasets", json={"concat": halves, "supervision": supervision}))["id"]


def test_an_audit_carries_columns_and_comes_back_from_a_spreadsheet_as_corrections(sqlite_api):
    """The ids look like formulas, and their column has the name of the audit's own `row`."""
    api, wrong = sqlite_api, np.arange(120) % 6 == 0
    rows = TRUTH.drop(columns="id").assign(row="=" + TRUTH.id, note=TRUTH.id + ', "so"\nthere')
    rows["churned"] = TRUTH.churned.mask(wrong, TRUTH.churned.map({"yes": "no", "no": "yes"}))
    features = {"include": ["age", "spend", "plan"]}
    model = api.create("models", dataset=in_two_parts(api, rows, LABELS), features=features, l2=0.02)
    audit = api.create("label-audits", model=model["id"], columns=["NOTE", "row", "note"])
    table = content(api, audit["output"])
    numbers = table.row.astype(int)
    assert list(table)[-2:] == ["note", "dataset_row"] and "column_renamed" in codes(audit)
    assert table.note.tolist() == rows.note[numbers].tolist() != rows.note.tolist()
    assert table.dataset_row.tolist() == ("'" + rows.row[numbers]).tolist()

    table["correct_label"] = TRUTH.churned[numbers].str.upper().to_numpy()
    table.loc[40:, "correct_label"] = ""
    expected, filled = rows.churned.mask(rows.index.isin(numbers[:40]), TRUTH.churned), api.upload(table)
    for key in (None, "row"):
        made = ok(send(api, model["dataset"], key=key, table={"dataset": filled}))
        assert content(api, made["id"]).churned.tolist() == expected.tolist() != rows.churned.tolist()
        assert made["corrections"]["rows"] == 40 and not made["warnings"]
    assert codes(ok(send(api, model["dataset"], table={"dataset": filled}, random=True))) == ["suspects_as_random"]

    refit, fresh = api.create("models", dataset=made["id"], like=model["id"]), rows.assign(churned=expected)
    uploaded = api.fit(fresh, LABELS, features=features, l2=0.02)
    assert api.predict(refit["id"], TRUTH)["scores"] == pytest.approx(api.predict(uploaded["id"], TRUTH)["scores"])
    assert "training_data" in codes(api.create("evaluations", model=model["id"], dataset=made["id"]))
    unknown = api.post("/v1/label-audits", json={"model": model["id"], "columns": ["note", "text"]})
    assert code_and_places(unknown) == ("unknown_column", [{"pointer": "/columns/1", "column": "text"}])


def test_the_old_dataset_is_unchanged_and_either_can_be_deleted(api):
    old = api.upload(TRUTH, LABELS)
    before, opposite = content(api, old), {"yes": "no", "no": "yes"}[TRUTH.churned[7]]
    body = {"json": {"key": "id", "labels": {"c007": opposite}}, "headers": {"Idempotency-Key": old}}
    new, again = (ok(api.post(f"/v1/datasets/{old}/corrections", **body)) for _ in range(2))
    assert new == again and new["columns"] == ok(api.get(f"/v1/datasets/{old}"))["columns"]
    ok(api.delete(f"/v1/datasets/{ok(send(api, old, labels={'7': opposite}))['id']}"))
    assert content(api, old).equals(before)
    ok(api.delete(f"/v1/datasets/{old}"))
    assert content(api, new["id"]).compare(before).index.tolist() == [7]


def test_rounds_accumulate_in_a_column_that_is_no_random_audit_and_no_feature(sqlite_api):
    api = sqlite_api
    original = in_two_parts(api, TRUTH.assign(id=np.arange(120) // 2, checked_label=1), NOISY)
    first = ok(send(api, original, key="id", labels={"3": "yes", "40": "no"}))
    assert first["supervision"].get("audit_column") is None
    assert (first["supervision"]["recheck_column"], first["corrections"]["rows"]) == ("checked_label_", 4)
    sample = {str(row): TRUTH.churned[row] for row in range(10, 40)}
    second = ok(send(api, first["id"], labels=sample, random=True))
    third = ok(send(api, second["id"], key="id", labels={"3": "no", "5": "yes", "59": "yes"}))
    assert third["supervision"] == second["supervision"] == first["supervision"] | {"audit_column": "audited_label"}
    assert (third["corrections"]["of"], third["corrections"]["original"]) == (second["id"], original)
    found = content(api, third["id"])
    checked, audited = (found[name][found[name] != ""].to_dict() for name in ("checked_label_", "audited_label"))
    assert checked == {6: "no", 7: "no", 10: "yes", 11: "yes", 80: "no", 81: "no", 118: "yes", 119: "yes"}
    assert audited == {int(row): label for row, label in sample.items()} | {10: "yes", 11: "yes"}

    model = api.create("models", dataset=third["id"], l2=0.1)
    assert not {"checked_label_", "audited_label"} & {each["name"] for each in model["inputs"]}
    assert "corrections_as_feature" in codes(api.create("statistics", dataset=first["id"], supervision=LABELS))


def test_an_item_with_a_row_for_each_vote_is_audited_once_and_corrected_in_all_its_rows(sqlite_api):
    api, flips = sqlite_api, np.random.default_rng(0).random(360) < 0.25
    votes = TRUTH.loc[TRUTH.index.repeat(3)].reset_index(drop=True).assign(who=["ann", "bo", "cy"] * 120)
    votes["churned"] = votes.churned.mask(flips, votes.churned.map({"yes": "no", "no": "yes"}))
    supervision = {"kind": "annotators", "votes": {"key": "id", "annotator": "who", "label": "churned"}}
    model = api.fit(votes, supervision, l2=0.1)
    before = content(api, api.create("label-audits", model=model["id"], columns=["id"])["output"])
    assert sorted(before.id) == TRUTH.id.tolist() and (votes.id[before.row.astype(int)] == before.id.tolist()).all()

    truths = TRUTH.set_index("id").churned[before.id[:20]].to_dict()
    made = ok(send(api, model["dataset"], key="id", labels=truths))
    assert content(api, made["id"]).checked_label.tolist() == votes.id.map(truths).fillna("").tolist()
    refit = api.create("models", dataset=made["id"], like=model["id"])
    after = content(api, api.create("label-audits", model=refit["id"], columns=["id"])["output"])
    assert after.set_index("id").suggested[list(truths)].to_dict() == truths and refit["inputs"] == model["inputs"]


@pytest.mark.parametrize(
    ("cells", "options", "sent", "classes"),
    [
        (["0", "1"], {}, True, None),
        (["0", "1"], {}, "1.0", [0, 1]),
        (["FALSE", "TRUE"], {}, True, [False, True]),
        (["0,5", "1,5"], {"decimal": ",", "separator": ";"}, 1.5, [0.5, 1.5]),
        (["EU", "NA"], {"missing": "[]"}, "na", ["EU", "NA"]),
    ],
)
def test_a_replaced_label_is_of_a_class_that_was_there(sqlite_api, cells, options, sent, classes):
    api, lines = sqlite_api, [f"{row};{cells[row % 2] if row else ''}" for row in range(8)]
    dataset = ok(api.post("/v1/datasets", content="\n".join(["x;y", *lines]), params=options))
    reply = send(api, dataset["id"], labels={"0": sent, "2": sent}, supervision={"kind": "labels", "column": "Y"})
    if classes is None:
        assert code_and_places(reply) == ("unknown_class", [{"pointer": "/labels/0"}])
        return
    made = ok(reply)
    assert made["columns"] == [dataset["columns"][0], dataset["columns"][1] | {"missing": 0}]
    statistic = api.create("statistics", dataset=made["id"])
    assert repr(statistic["classes"]) == repr(classes) and list(statistic["class_prior"].values()) == [0.25, 0.75]


def test_ids_whose_zeros_a_spreadsheet_dropped_match_with_a_warning(sqlite_api):
    dataset = sqlite_api.upload(TRUTH.assign(id=TRUTH.id.str[1:], churned=["no", "yes"] * 60), LABELS)
    made = ok(send(sqlite_api, dataset, key="id", labels={"8": "yes", "100": "yes"}))
    assert codes(made) == ["keys_matched_loosely"] and made["corrections"]["rows"] == 2
    assert content(sqlite_api, made["id"]).churned[[6, 8, 100]].tolist() == ["no", "yes", "yes"]


@pytest.mark.parametrize(
    ("body", "code", "place"),
    [
        ({"key": "id", "labels": {"c001": "no", "c999": "no"}}, "unknown_id", {"pointer": "/labels/c999"}),
        ({"key": "id", "labels": {" ": "no"}}, "unknown_id", {"pointer": "/labels/ "}),
        ({"labels": {"120": "no"}}, "unknown_id", {"pointer": "/labels/120"}),
        ({"labels": {"-1": "no"}}, "unknown_id", {"pointer": "/labels/-1"}),
        ({"labels": {"1": "no", "01": "yes"}}, "conflicting_corrections", {"pointer": "/labels/01"}),
        (
            {"key": "id", "labels": {"c001": "no", "C001": "yes"}},
            "conflicting_corrections",
            {"pointer": "/labels/C001"},
        ),
        ({"labels": {"1": "maybe"}}, "unknown_class", {"pointer": "/labels/1"}),
        ({"key": "uid", "labels": {"1": "no"}}, "unknown_column", {"pointer": "/key", "column": "uid"}),
        ({"table": {"dataset": "ds_0"}}, "unknown_dataset", {"pointer": "/table/dataset"}),
    ],
)
def test_bad_corrections_are_refused_with_their_place(sqlite_api, clean, body, code, place):
    assert code_and_places(send(sqlite_api, clean, **body)) == (code, [place])


@pytest.mark.parametrize(
    ("ids", "labels", "code", "place"),
    [
        (["c001", "zz", "c999"], ["no", "", "no"], "unknown_id", {"pointer": "/table/key", "row": 2, "column": "id"}),
        (["c001", ""], ["no", "no"], "unknown_id", {"pointer": "/table/key", "row": 1, "column": "id"}),
        (
            ["c001"] * 3,
            ["no", "No", "yes"],
            "conflicting_corrections",
            {"pointer": "/table/key", "row": 2, "column": "id"},
        ),
        (["c001", "c002"], ["?", "noo"], "unknown_class", {"pointer": "/table/label", "row": 1, "column": "true"}),
        (["c001", "c002"], ["", ""], "no_corrections", {"pointer": "/table/label", "column": "true"}),
    ],
)
def test_a_bad_table_is_refused_with_its_row(sqlite_api, clean, ids, labels, code, place):
    table = {"dataset": sqlite_api.upload(pd.DataFrame({"id": ids, "true": labels})), "label": "true"}
    assert code_and_places(send(sqlite_api, clean, key="id", table=table)) == (code, [place])


def test_supervision_that_corrections_would_falsify_or_cannot_use_is_refused(sqlite_api, clean):
    rates = {"kind": "noise_rates", "column": "churned", "rates": {"no": 0.1, "yes": 0.2}}
    problem = refused(send(sqlite_api, clean, labels={"1": "no"}, supervision=rates))
    assert problem["code"] == "cannot_correct" and "unknown_noise" in problem["detail"]
    rows, counts = in_bags(TRUTH)
    bags = sqlite_api.upload(rows, {"kind": "proportions", "bag_column": "bag", "counts": counts})
    assert refused(send(sqlite_api, bags, labels={"1": "no"}))["code"] == "cannot_correct"
    assert refused(send(sqlite_api, sqlite_api.upload(rows), labels={"1": "no"}))["code"] == "supervision_required"
    refused(send(sqlite_api, "ds_0", labels={"1": "no"}), 404)


def test_a_fit_like_another_keeps_what_was_asked_and_chooses_the_rest_again(sqlite_api, clean):
    api = sqlite_api
    first = api.create("models", dataset=clean, features={"include": ["age"]}, seed=3, threshold=0.4)
    second = api.create("models", like=first["id"], dataset=api.upload(TRUTH[:60], LABELS), threshold=None)
    assert (second["inputs"], second["seed"], second["threshold"], second["rows"]) == (first["inputs"], 3, None, 60)
    assert second["l2"] != first["l2"]
    assert api.create("models", like=first["id"], l1=0.01, l2=0.1)["dataset"] == clean
    imported = ok(api.post("/v1/models/import", json=ok(api.get(f"/v1/models/{first['id']}/export"))))
    assert code_and_places(api.post("/v1/models", json={"like": imported["id"]}))[0] == "imported_model"
