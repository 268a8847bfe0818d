"""Searching, filtering and paging, and lists that stay light."""

import secrets
from contextlib import contextmanager

import pytest
from sqlalchemy import event

from harness.service import ok, refused
from meanmap.store import outlines
from tests.support.people import LABELS, customers, in_bags

ROWS = customers(60).to_dict("records")


def listed(api, collection, field="id", **query):
    return [each[field] for each in ok(api.get(f"/v1/{collection}", params=query))["data"]]


def named(api, name, **more):
    return ok(api.post("/v1/datasets", json={"rows": ROWS, "supervision": LABELS, "name": name} | more))["id"]


def test_what_is_searched_for_is_text_in_any_case(api):
    tag = secrets.token_hex(8)
    names = ["100%", "1000", "a_b", "axb", "Straße ÉTÉ", "ΟΔΟΣ", "c:\\d/e", "it's"]
    ids = [named(api, name, metadata={"run": [tag]}) for name in names]
    for q, found in {
        "%": ["100%"],
        "_": ["a_b"],
        "A_B": ["a_b"],
        "e\u0301te\u0301 STRASSE": ["Straße ÉTÉ"],
        "οδος": ["ΟΔΟΣ"],
        "\\d/": ["c:\\d/e"],
        "'\0": ["it's"],
        "axb 1000": [],
        ids[3][:12]: ["axb"],
        "CHURNED": names[::-1],
    }.items():
        assert listed(api, "datasets", "name", q=f"{tag} {q}") == found, q
    assert listed(api, "datasets", q=tag, limit=2, starting_after=ids[5], view="summary") == [ids[4], ids[3]]


def test_every_list_is_searched_and_filtered_and_jobs_say_what_they_were_for(api):
    name = secrets.token_hex(8)
    dataset = named(api, name)
    model = api.create("models", dataset=dataset, l2=0.1, name="Churn")
    ok(api.put(f"/v1/aliases/Live-{name}", json={"model": model["id"]}))
    batch = api.create("batch-predictions", model=model["id"], dataset=dataset)
    cancelled = ok(api.post("/v1/evaluations", json={"model": model["id"], "dataset": dataset}))
    ok(api.post(f"/v1/jobs/{cancelled['job']}/cancel"))

    level = model["verdict"]["level"]
    for collection, query, found in [
        ("datasets", {"q": name}, [batch["output"], dataset]),
        ("datasets", {"q": name, "origin": "uploaded", "status": "succeeded"}, [dataset]),
        ("statistics", {"dataset": dataset}, [model["statistic"]]),
        ("models", {"q": name, "verdict": level}, [model["id"]]),
        ("models", {"q": name, "verdict": "caution" if level == "sound" else "sound"}, []),
        ("models", {"dataset": "\0"}, []),
        ("batch-predictions", {"model": f"Live-{name}"}, [batch["id"]]),
        ("evaluations", {"dataset": dataset, "status": "succeeded"}, []),
        ("evaluations", {"dataset": dataset, "status": "cancelled"}, [cancelled["id"]]),
        ("jobs", {"q": name}, [cancelled["job"], batch["job"], model["job"]]),
        ("jobs", {"model": model["id"], "kind": "batch_prediction"}, [batch["job"]]),
        ("jobs", {"q": name, "status": "succeeded", "starting_after": cancelled["job"]}, [batch["job"], model["job"]]),
    ]:
        assert listed(api, collection, **query) == listed(api, collection, **query, view="summary") == found
    for query in ({"q": f"live-{name}"}, {"q": f"churn {name}"}, {"model": model["id"]}):
        assert listed(api, "aliases", "name", **query) == [f"Live-{name}"]
    assert [listed(api, f"aliases/Live-{name}/history", "model", q=q) for q in ("churn", "?")] == [[model["id"]], []]
    assert refused(api.get("/v1/jobs?model=nobody"))["code"] == "unknown_model"

    job = ok(api.get(f"/v1/jobs/{batch['job']}"))
    assert (job["model_name"], job["dataset_name"], job["output"]) == ("Churn", name, batch["output"])
    (summary,) = ok(api.get("/v1/models", params={"q": name, "view": "summary"}))["data"]
    assert (summary["first_classes"], summary["column_count"]) == (["no", "yes"], len(model["inputs"]))
    for field in summary.keys() & model.keys():
        own = summary[field]
        assert own.items() <= model[field].items() if isinstance(own, dict) else own == model[field], field


@contextmanager
def statements(api):
    """The SQL that is run meanwhile."""
    run = []

    def note(statement, **_):
        run.append(statement)

    event.listen(api.workspace.database.engine, "before_cursor_execute", note, named=True)
    yield run
    event.remove(api.workspace.database.engine, "before_cursor_execute", note)


def test_inline_totals_are_loaded_only_for_those_who_ask_in_full(api, monkeypatch):
    monkeypatch.setattr(outlines, "BULKY_BYTES", 100)
    rows, counts = in_bags(customers().sort_values("age"))
    model = api.fit(rows, {"kind": "proportions", "bag_column": "bag", "counts": counts}, l2=0.1)
    with statements(api) as run:
        for path in (
            *(f"/v1/{collection}?view=summary" for collection in ("datasets", "statistics", "models", "jobs")),
            *(f"/v1/models/{model['id']}/{part}" for part in ("theta", "export", "report")),
            f"/v1/jobs/{model['job']}",
            f"/v1/datasets/{model['dataset']}/content",
        ):
            assert api.get(path).status_code == 200
            assert not [each for each in run if "resources.request" in each or "resources.result" in each], path
        assert (
            listed(api, "models", "supervision", dataset=model["dataset"])[0]["counts"]
            == model["supervision"]["counts"]
        )
        assert any("resources.request" in each for each in run)


@pytest.mark.faults
def test_a_page_of_several_megabytes_is_whole(sqlite_api):
    shares = {f"{bag}{'x' * 1000}": bag % 10 / 10 for bag in range(400)}
    rows = [{"bag": bag, "x": len(bag)} for bag in shares]
    body = {"rows": rows, "supervision": {"kind": "proportions", "bag_column": "bag", "proportions": shares}}
    made = [ok(sqlite_api.post("/v1/datasets", json=body)) for _ in range(7)]
    assert ok(sqlite_api.get("/v1/datasets?limit=6")) == {"data": made[:0:-1], "has_more": True}
    for each in made:
        ok(sqlite_api.delete(f"/v1/datasets/{each['id']}"))
