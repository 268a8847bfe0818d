import shutil
import threading

import numpy as np
import pytest
from sqlalchemy import func, select

from harness.service import WAIT, code_and_places, ok, refused
from meanmap.features import pretrained
from meanmap.pipeline.hub import Source
from meanmap.store.records import Resource
from tests.support.embedding import BAD, GOOD, WIDTH, reviews, write_model
from tests.support.in_process import in_process

LABELS, EMBED = {"kind": "labels", "column": "happy"}, {"embed": ["review"]}
QUICK = {"features": EMBED, "l2": 0.01}


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.faults)])
def running(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("embedding")
    url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None
    with in_process(folder, database_url=url, embedding_model=str(folder / "tiny"), max_embedded_texts=60) as api:
        api.model_folder = folder / "tiny"
        yield api


@pytest.fixture
def api(running):
    write_model(running.model_folder)
    yield running
    for collection in ("evaluations", "batch-predictions", "label-audits", "models", "statistics", "datasets"):
        for each in ok(running.get(f"/v1/{collection}"))["data"]:
            ok(running.delete(f"/v1/{collection}/{each['id']}"))
    assert stored(running) == (0, 0)


@pytest.fixture
def embedded(monkeypatch):
    """Each text that goes through the real graph, with the thread that ran it."""
    seen, call = [], pretrained.Pretrained.__call__

    def watched(model, texts):
        seen.extend((text, threading.current_thread().name) for text in texts)
        return call(model, texts)

    monkeypatch.setattr(pretrained.Pretrained, "__call__", watched)
    return seen


def stored(api):
    """How many assets there are, and how many blobs."""
    with api.workspace.transaction() as session:
        assets = session.scalar(select(func.count()).where(Resource.kind == "asset"))
    return assets, len(api.workspace.blobs.older_than(2e10))


def forget_open_models():
    pretrained._open.cache_clear()


def failure(api, **body):
    made = api.ended("models", ok(api.post("/v1/models", json=body, headers=WAIT)))
    assert made["status"] == "failed"
    return made["error"]


def test_an_embedding_carries_over_to_words_that_training_never_met(api):
    dataset, test = api.upload(reviews(200), LABELS), reviews(50, 1, unseen=True)
    words, both = api.create("models", dataset=dataset, l2=0.01), api.create("models", dataset=dataset, **QUICK)
    assert np.mean(api.predict(words["id"], test)["labels"] == test.happy) < 0.75
    assert np.mean(api.predict(both["id"], test)["labels"] == test.happy) > 0.95
    assert both["inputs"] == words["inputs"]
    for path in (f"models/{both['id']}/theta", f"statistics/{both['statistic']}/mu"):
        assert {"review:great", "review:the parcel", f"review:embedding[{WIDTH - 1}]"} <= {
            *ok(api.get(f"/v1/{path}"))["features"]
        }
    assert "review:great" in api.get(f"/v1/models/{both['id']}/report").text
    top = ok(api.get(f"/v1/models/{words['id']}/theta", params={"top": 6}))
    signs = {name.removeprefix("review:"): theta > 0 for name, theta in zip(top["features"], top["theta"], strict=True)}
    assert signs == {word: word in GOOD for word in (*GOOD[:3], *BAD[:3])}


def test_a_row_scores_the_same_alone_in_company_and_by_every_route(api, embedded):
    model, rows = api.fit(reviews(100), LABELS, **QUICK)["id"], reviews(12, 1).assign(id=range(12))
    rows.loc[:2, "review"] = [None, "the", "Ünknown " * 5000]
    embedded.clear()
    scores = api.predict(model, rows)["scores"]
    alone = [api.predict(model, rows.iloc[[at]])["scores"][0] for at in range(4)]
    as_file = api.post(f"/v1/models/{model}/predict", content=rows.to_csv(), headers={"Content-Type": "text/csv"})
    tensor = {"name": "review", "shape": [12], "datatype": "BYTES", "data": rows.review.fillna("").tolist()}
    inferred = ok(api.post(f"/v2/models/{model}/infer", json={"inputs": [tensor]}))["outputs"][1]["data"]
    assert {thread for _, thread in embedded} == {"AnyIO worker thread"}, "none may run on the event loop"

    output = api.create("batch-predictions", model=model, dataset=api.upload(rows))["output"]
    lines = api.get(f"/v1/datasets/{output}/content", params={"format": "csv"}).text.splitlines()
    batch = [float(line.split(",")[lines[0].split(",").index("score")]) for line in lines[1:]]
    for found in ([*alone, *scores[4:]], ok(as_file)["scores"], inferred, batch):
        np.testing.assert_allclose(found, scores, atol=1e-12)


def test_a_dataset_is_embedded_once_for_all_that_reads_it(api, embedded):
    rows = reviews(80)
    dataset = api.upload(rows, LABELS)
    model = api.create("models", dataset=dataset, **QUICK)
    assert sorted(text for text, _ in embedded) == sorted(set(rows.review))
    embedded.clear()
    api.create("models", dataset=dataset, **QUICK, loss="square")
    api.create("models", statistic=model["statistic"], l2=1)
    api.create("label-audits", model=model["id"])
    for collection in ("evaluations", "batch-predictions"):
        api.create(collection, model=model["id"], dataset=dataset)
    api.fit(rows.assign(happy=rows.happy[::-1].to_numpy()), LABELS, **QUICK)
    assert not embedded
    assert stored(api)[0] == 3, "a graph, a tokenizer and one chunk of vectors"


def test_a_model_outlives_the_folder_and_its_files_go_with_their_last_user(api):
    rows = reviews(60)
    model = api.fit(rows, LABELS, **QUICK)
    scores, export = api.predict(model["id"], rows)["scores"], ok(api.get(f"/v1/models/{model['id']}/export"))
    shutil.rmtree(api.model_folder)
    forget_open_models()
    imported = ok(api.post("/v1/models/import", json=export))["id"]
    ok(api.delete(f"/v1/models/{model['id']}"))
    ok(api.delete(f"/v1/datasets/{model['dataset']}"))
    assert stored(api) == (2, 2), "the vectors go with the rows"
    forget_open_models()
    assert api.predict(imported, rows)["scores"] == scores

    ok(api.delete(f"/v1/models/{imported}"))
    assert stored(api) == (0, 0)
    assert refused(api.post("/v1/models/import", json=export), 409)["code"] == "embedding_model_missing"
    write_model(api.model_folder)
    assert api.predict(ok(api.post("/v1/models/import", json=export))["id"], rows)["scores"] == scores


def test_a_statistic_keeps_its_files_when_the_operator_names_others(api):
    rows = reviews(60)
    first = api.fit(rows, LABELS, **QUICK)
    scores = api.predict(first["id"], rows)["scores"]
    ok(api.delete(f"/v1/models/{first['id']}"))
    write_model(api.model_folder, seed=1)
    forget_open_models()
    again = api.create("models", statistic=first["statistic"], l2=0.01)
    fresh = api.create("models", dataset=first["dataset"], **QUICK)
    np.testing.assert_allclose(api.predict(again["id"], rows)["scores"], scores)
    assert not np.allclose(api.predict(fresh["id"], rows)["scores"], scores, atol=0.01)


def test_an_import_takes_only_files_that_the_operator_has_named(api, tmp_path):
    export = ok(api.get(f"/v1/models/{api.fit(reviews(60), LABELS, **QUICK)['id']}/export"))
    [item], before = export["encoder"]["inputs"], stored(api)

    def imported(**changes):
        return api.post("/v1/models/import", json=export | {"encoder": {"version": 2, "inputs": [item | changes]}})

    elsewhere = write_model(tmp_path / "other", seed=1)
    theirs = Source(str(elsewhere)).pin().model_dump() | {"name": str(elsewhere)}
    swapped = item["model"] | {"graph": item["model"]["tokenizer"], "tokenizer": item["model"]["graph"]}
    for pin in (theirs, swapped):
        assert refused(imported(model=pin), 409)["code"] == "embedding_model_differs"
    assert refused(imported(model=item["model"] | {"graph": "model.onnx"}))["code"] == "invalid_encoder"
    narrower = {"centres": item["centres"][1:], "terms": [*item["terms"], "new"], "idf": [*item["idf"], 1]}
    assert refused(imported(**narrower))["code"] == "invalid_export"
    assert stored(api) == before


def test_a_model_that_cannot_be_had_says_how_to_supply_one(api, monkeypatch):
    dataset = api.upload(reviews(60), LABELS)
    write_model(api.model_folder, seed=2, save_as_external_data=True, size_threshold=0, location="weights")
    monkeypatch.chdir(api.model_folder)  # where ONNX Runtime would find the weights, which no replica could
    errors = [failure(api, dataset=dataset, **QUICK)]
    (api.model_folder / "tokenizer.json").unlink()
    errors.append(failure(api, dataset=dataset, **QUICK))
    assert [error["code"] for error in errors] == ["embedding_model_unusable", "embedding_model_missing"]
    for error in errors:
        assert "MEANMAP_EMBEDDING_MODEL" in error["detail"] and str(api.model_folder) not in error["detail"]


def test_what_cannot_be_embedded_is_refused_before_any_job(api):
    rows = reviews(70).assign(stars=np.arange(70) % 5, shop=["north", "south"] * 35)
    dataset = api.upload(rows, LABELS)
    for features, code in [
        ({"embed": ["reveiw"]}, "unknown_column"),
        ({"embed": ["happy"]}, "reserved_column"),
        ({"embed": ["stars"]}, "wrong_type"),
        ({"embed": ["shop"], "crosses": [["shop", "stars"]]}, "wrong_type"),
        ({"embed": ["review"], "exclude": ["review"]}, "conflicting_fields"),
    ]:
        found, places = code_and_places(api.post("/v1/models", json={"dataset": dataset, "features": features}))
        assert (found, places[0]["pointer"]) == (code, "/features/embed/0")
    model = api.create("models", dataset=dataset, features={"include": ["stars"], "embed": ["Shop", "review"]}, l2=1)
    assert [each["type"] for each in model["inputs"]] == ["number", "text", "text"]
    path = f"/v1/models/{model['id']}/predict"
    assert refused(api.post(path, json={"rows": rows.to_dict("records")}), 413)["code"] == "too_many_rows"
    assert refused(api.post(path, json={"rows": [{"stars": 1, "shop": "a", "review": {}}]}))["code"] == "invalid_value"
