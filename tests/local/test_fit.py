import json
import logging
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import meanmap
from harness.labels import blobs
from harness.service import ok
from meanmap.client import MeanmapError
from tests.docs.markdown import ROOT

EXAMPLES = ROOT / "examples"
LABELS = {"kind": "labels", "column": "y"}
NOISY = {"kind": "noise_rates", "column": "churned", "rates": {"yes": 0.3, "no": 0.1}}
TOTALS = {"key": "precinct", "counts": {"no": "votes_against", "yes": "votes_for"}}
BAGS = {"kind": "proportions", "bag_column": "precinct", "totals": TOTALS}
CUSTOMERS = pd.read_csv(EXAMPLES / "customers.csv")


@pytest.mark.parametrize(
    ("name", "supervision", "totals"), [("customers.csv", NOISY, None), ("voters.csv", BAGS, "results.csv")]
)
def test_it_is_the_services_model_and_each_can_take_the_others(api, tmp_path, name, supervision, totals):
    files = {"file": (EXAMPLES / name).read_bytes()} | ({"totals": (EXAMPLES / totals).read_bytes()} if totals else {})
    dataset = ok(api.post("/v1/datasets", files=files, data={"supervision": json.dumps(supervision)}))["id"]
    theirs = api.create("models", dataset=dataset, seed=3)
    ours = meanmap.fit(EXAMPLES / name, supervision, totals=totals and EXAMPLES / totals, seed=3)

    assert dict(ours) == {field: theirs[field] for field in ours}
    export = ok(api.get(f"/v1/models/{theirs['id']}/export"))
    assert ours.export() == export
    assert {"model": theirs["id"], **ours.theta()} == ok(api.get(f"/v1/models/{theirs['id']}/theta"))
    assert ours.mu().items() <= ok(api.get(f"/v1/statistics/{theirs['statistic']}/mu")).items()
    evaluation = api.create("evaluations", model=theirs["id"], dataset=dataset)
    assert (
        ours.evaluate(EXAMPLES / name, supervision, totals=totals and EXAMPLES / totals)["metrics"]
        == evaluation["metrics"]
    )

    rows = pd.read_csv(EXAMPLES / name).head(50)
    ours.save(tmp_path / "ours.json")
    (tmp_path / "theirs.json").write_text(json.dumps(export))
    imported = ok(api.post("/v1/models/import", json=json.loads((tmp_path / "ours.json").read_text())))
    loaded = meanmap.load(tmp_path / "theirs.json")
    assert_allclose(api.predict(imported["id"], rows)["scores"], loaded.predict(rows).scores, atol=1e-12)
    assert (loaded.verdict, loaded.mu(), loaded.theta()["theta"]) == (None, None, ours.theta()["theta"])


def test_it_loads_no_server_and_no_database():
    script = (
        "import sys, meanmap; bare = 'numpy' in sys.modules; "
        f"meanmap.fit({str(EXAMPLES / 'customers.csv')!r}, {NOISY}); print(bare, *sys.modules)"
    )
    bare, *loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert bare == "False" and "meanmap.pipeline" in loaded
    unwanted = {
        "fastapi",
        "starlette",
        "uvicorn",
        "httpx",
        "sqlalchemy",
        "sqlite3",
        "dbos",
        "alembic",
        "torch",
        "sklearn",
    }
    assert not unwanted & set(loaded)


@pytest.mark.parametrize(
    "form",
    [lambda frame: frame, pa.table, lambda frame: frame.to_dict("records"), lambda frame: dict(frame.items())],
    ids=["pandas", "arrow", "records", "columns"],
)
def test_every_form_of_a_table_gives_the_files_model_and_predictions(form):
    expected, model = (meanmap.fit(data, NOISY, l2=0.01) for data in (EXAMPLES / "customers.csv", form(CUSTOMERS)))
    assert_allclose(
        model.predict(form(CUSTOMERS)).scores, expected.predict(EXAMPLES / "customers.csv").scores, atol=1e-9
    )


@pytest.mark.parametrize("form", [np.asarray, csr_array], ids=["dense", "sparse"])
def test_a_bare_array_stands_for_the_one_that_was_fitted_even_if_a_column_was_left_out(form):
    x, y = blobs(300)
    x[:, 2] = 0
    model = meanmap.fit({"X": form(x), "y": y}, LABELS)
    assert model.predict(form(x)).scores == model.predict({"X": form(x)}).scores
    assert np.mean(model.predict(form(x)).labels == y) > 0.9
    with pytest.raises(MeanmapError, match="array of 4 columns"):
        model.predict(form(x[:, 1:]))


def test_a_loaded_model_takes_its_inputs_in_order(tmp_path):
    x, y = blobs(300)
    (model := meanmap.fit(np.c_[x, y], {"kind": "labels", "column": "column_5"})).save(tmp_path / "model.json")
    assert_allclose(meanmap.load(tmp_path / "model.json").predict(x).scores, model.predict(x).scores)


def test_parties_are_named_by_their_paths():
    paths = [EXAMPLES / "bank.csv", EXAMPLES / "shop.csv"]
    bank, shop = map(pd.read_csv, paths)
    label, shared = bank.columns[-1], [name for name in bank.columns[:-1] if name in shop]
    model = meanmap.fit(None, {"kind": "peers", "column": label, "shared": shared, "datasets": paths})
    assert {each["name"] for each in model["inputs"]} == {*bank, *shop} - {label}


@pytest.mark.parametrize(
    ("data", "supervision", "more", "code", "place"),
    [
        (CUSTOMERS, NOISY, {"los": "square"}, "unknown_field", "/los"),
        (CUSTOMERS, NOISY, {"dataset": "ds_1"}, "conflicting_fields", "/dataset"),
        (CUSTOMERS, NOISY, {"loss": "hinge"}, "loss_not_linear_odd", "/loss"),
        (CUSTOMERS, NOISY, {"l2": 0}, "l2_required", "/l2"),
        (CUSTOMERS, NOISY, {"totals": CUSTOMERS}, "unused_totals", "/supervision/totals"),
        (CUSTOMERS, LABELS, {}, "unknown_column", "/supervision/column"),
        (None, LABELS, {}, "dataset_required", "/dataset"),
        ({"x": np.ones((5, 2)), "y": [0, 1]}, LABELS, {}, "ragged_row", None),
        (np.ones(5), LABELS, {}, "wrong_shape", None),
    ],
)
def test_a_refusal_is_the_clients_error(data, supervision, more, code, place):
    with pytest.raises(MeanmapError) as caught:
        meanmap.fit(data, supervision, **more)
    assert (caught.value.code, *(each["pointer"] for each in caught.value.errors)) == (code, *filter(None, [place]))


@pytest.mark.parametrize(("content", "code"), [(pickle.dumps({}), "invalid_export"), (b"{}", "invalid_request")])
def test_load_takes_nothing_but_an_export(tmp_path, content, code):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(MeanmapError, match=code):
        meanmap.load(tmp_path / "model")


def test_warnings_are_kept_and_logged_and_no_file_is_left(caplog, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with caplog.at_level(logging.WARNING, "meanmap"):
        model = meanmap.fit(CUSTOMERS.assign(same=1), NOISY)
    assert [warning["code"] for warning in model.warnings] == ["constant_column"] and "'same'" in caplog.text
    assert not list(tmp_path.iterdir())


def test_two_models_are_compared():
    labels = {"kind": "labels", "column": "churned"}
    good, poor = (meanmap.fit(EXAMPLES / "customers.csv", labels, l2=l2) for l2 in (0.01, 10))
    assert poor.evaluate(EXAMPLES / "customers.csv", labels, against=good)["comparison"]["better"] == "against"
    with pytest.raises(TypeError, match="against"):
        good.evaluate(EXAMPLES / "customers.csv", labels, against="live")


@pytest.mark.parametrize("spelt", [int, str])
def test_a_declared_category_of_numbers_stays_one_in_a_frame_but_not_in_a_file(spelt, tmp_path):
    codes = np.arange(120) % 3
    frame = pd.DataFrame({"code": pd.Categorical(map(spelt, codes)), "y": pd.Categorical(1 * (codes == 1))})
    model = meanmap.fit(frame, LABELS, l2=0.01)
    assert model.predict([{"code": code} for code in range(3)]).labels == model.predict(frame[:3]).labels == [0, 1, 0]
    frame.to_feather(path := tmp_path / "rows.arrow")
    for data, features in ((path, {}), (frame, {"types": {"code": "number"}})):
        assert meanmap.fit(data, LABELS, l2=0.01, features=features)["inputs"][0]["type"] == "number"


def test_masked_cells_are_missing(tmp_path):
    x, y = blobs(100)
    masked, gaps = np.ma.masked_greater(x, 1), np.where(x > 1, np.nan, x)
    ours, theirs = (meanmap.fit({"x": each, "z": each[::-1, 0], "y": y}, LABELS, l2=0.1) for each in (masked, gaps))
    assert ours.theta() == theirs.theta()
    ours.save(tmp_path / "model.json")
    loaded = meanmap.load(tmp_path / "model.json")
    assert loaded.predict(np.ma.hstack([masked, masked[:, :1]])) == loaded.predict(np.hstack([gaps, gaps[:, :1]]))


@pytest.mark.parametrize("keyword", [{"weight_column": "months"}, {"sample_weight": np.ones(3)}])
def test_weights_as_a_keyword_are_sent_to_the_supervision(keyword):
    with pytest.raises(MeanmapError, match="Weights go in the supervision"):
        meanmap.fit(CUSTOMERS, NOISY, **keyword)
