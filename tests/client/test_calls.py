import os
import pickle
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import meanmap.client
from meanmap.client import Client, MeanmapError
from tests.support.callers import KEY
from tests.support.people import LABELS, customers, in_bags


def test_the_public_names_stay():
    assert meanmap.client.__all__ == ["Client", "MeanmapError", "Model", "Predictions", "Resource"]
    methods = {name for name in vars(Client) if not name.startswith("_")}
    assert " ".join(sorted(methods)) == (
        "annotators audit batch_predict close correct evaluate explain export_onnx fit group_estimates model "
        "output predict rename request roll_back set_alias upload with_threshold"
    )


def test_importing_it_loads_nothing_of_the_server():
    script = "import sys, meanmap.client; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert {name.split(".")[1] for name in loaded if name.startswith("meanmap.")} == {"client", "exchange"}
    assert not {"fastapi", "sqlalchemy", "pydantic", "numpy", "pyarrow", "pandas"} & set(loaded)


def test_every_form_of_the_same_rows_gives_the_same_model(client, model, tmp_path):
    frame = customers()
    frame.to_csv(path := tmp_path / "rows.csv", index=False)

    def theta(fitted):
        return client.request("GET", f"/v1/models/{fitted.id}/theta")["theta"]

    for data in (path, pa.table(frame), iter(frame.to_dict("records"))):
        assert theta(client.fit(data, LABELS, l2=model["l2"])) == pytest.approx(theta(model), abs=1e-4)
    assert model.classes == ["no", "yes"]
    assert pickle.loads(pickle.dumps(model)).report_url == model.report_url


def test_totals_may_be_a_frame_with_the_bags_as_its_index(client):
    rows, counts = in_bags(customers().sort_values("age"))
    totals = pd.DataFrame(counts).T.rename_axis("bag")
    in_table = {"kind": "proportions", "bag_column": "bag", "totals": {"counts": {"no": "no", "yes": "yes"}}}
    model = client.fit(rows, in_table, totals=totals, method="two_step", l2=0.01)
    assert model["class_prior"]["yes"] == pytest.approx((customers().churned == "yes").mean(), abs=0.01)


def test_a_dataset_is_reused_under_other_supervision_given_as_a_series(client):
    rows = customers().drop(columns="churned").assign(bag=np.arange(400) // 100)
    shares = pd.Series([0.1, 0.9, 0.5, np.nan])
    dataset = client.upload(rows)
    model = client.fit(dataset, {"kind": "proportions", "bag_column": "bag", "proportions": shares}, l2=np.float32(1))
    assert (model["dataset"], model["rows"]) == (dataset.id, 300)


def test_awkward_frames_are_read_as_they_print(client):
    frame = pd.DataFrame(
        {0: [1, "a", None], "band": pd.cut([1, 5, 9], [0, 4, 10]), "count": pd.array([1, None, 3], "Int64")},
        index=[7, 3, 5],
    )
    columns = {column["name"]: column for column in client.upload(frame)["columns"]}
    assert list(columns) == ["0", "band", "count"]
    assert (columns["0"]["levels"], columns["0"]["missing"]) == (["1", "a"], 1)
    assert columns["band"]["levels"] == ["(0, 4]", "(4, 10]"]
    assert (columns["count"]["type"], columns["count"]["missing"]) == ("number", 1)


def test_a_file_is_streamed(client, tmp_path):
    (path := tmp_path / "big.csv").write_text("x,note\n" + f"1,{'n' * 1000}\n" * 8000)
    tracemalloc.start()
    try:
        assert client.upload(path)["rows"] == 8000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


def test_a_pipe_is_read(client, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=("x\n1\n2\n",), daemon=True).start()
    assert client.upload(pipe)["rows"] == 2


def test_a_refusal_carries_the_code_and_the_place_and_leaves_no_dataset(client):
    before = client.request("GET", "/v1/datasets?limit=1")["data"]
    with pytest.raises(MeanmapError, match="double_hinge") as raised:
        client.fit(customers(), LABELS, loss="hinge")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.status, error.errors[0]["pointer"]) == ("loss_not_linear_odd", 422, "/loss")
    assert client.request("GET", "/v1/datasets?limit=1")["data"] == before


def test_a_failed_job_raises_its_own_code(client):
    rows = [{"x": 1, "y": "a"}, {"x": 1, "y": "b"}] * 10 + [{"x": 2, "y": None}]  # x varies only where y is unknown
    with pytest.raises(MeanmapError) as raised:
        client.fit(rows, {"kind": "labels", "column": "y"})
    assert (raised.value.code, raised.value.status) == ("no_features", None)


@pytest.mark.parametrize("name", ["nobody", "../datasets", "..", "a?b#c", ""])
def test_a_name_stays_a_name(client, name):
    with pytest.raises(MeanmapError) as raised:
        client.model(name)
    assert raised.value.code == "not_found"


@pytest.mark.parametrize("data", [{"age": 3}, np.ones((2, 2)), 5])
def test_what_is_not_rows_is_a_type_error(client, model, data):
    for call in (client.upload, lambda data: client.predict(model, data)):
        with pytest.raises(TypeError, match="a dict for each row"):
            call(data)


def test_warnings_are_kept_and_logged_once(client, caplog):
    frame = customers().assign(same=1)
    frame.loc[:9, "churned"] = None
    model = client.fit(frame, LABELS, l2=0.01)
    assert len(model.warnings) >= 2 and "constant_column" in [warning["code"] for warning in model.warnings]
    assert caplog.messages == [f"{warning['detail']} ({warning['code']})" for warning in model.warnings]


def test_bars_show_when_asked_for(guarded, client, capsys):
    client.upload(customers())
    assert capsys.readouterr().err == ""
    with Client(guarded.mounted, KEY, progress=True) as shown:
        shown.fit(customers(), LABELS, l2=0.01)
    assert "uploading" in (printed := capsys.readouterr().err) and "fitting" in printed


def test_the_address_and_key_come_from_the_environment(guarded, model, monkeypatch):
    monkeypatch.setenv("MEANMAP_URL", guarded.mounted.removeprefix("http://") + "/")
    monkeypatch.setenv("MEANMAP_API_KEY", f"{KEY}\n")
    with Client() as client:
        assert client.model(model.id).report_url == f"{guarded.mounted}/v1/models/{model.id}/report"
    with Client(api_key="") as client, pytest.raises(MeanmapError) as raised:
        client.model(model.id)
    assert raised.value.code == "unauthenticated"


def test_an_alias_moves_and_rolls_back(client, model):
    narrower = client.fit(customers(), LABELS, l2=0.01, features={"exclude": ["plan"]})
    client.set_alias("client.v1", model)
    with pytest.raises(MeanmapError) as raised:
        client.set_alias("client.v1", narrower)
    assert raised.value.code == "incompatible_model"
    client.set_alias("client.v1", narrower, force=True)
    assert client.model("client.v1").id == narrower.id
    assert client.roll_back("client.v1") == client.model("client.v1").id == model.id


def test_an_evaluation_on_clean_labels_is_the_plain_accuracy(client, model):
    held_out = customers(seed=1)
    right = np.mean(client.predict(model, held_out).labels == held_out.churned)
    assert client.evaluate(model, held_out, LABELS)["metrics"]["accuracy"]["value"] == pytest.approx(right)


def test_group_estimates_and_matched_predictions_agree_with_the_totals_and_each_other(client):
    rows, counts = in_bags(customers().sort_values("age"), 25)
    dataset = client.upload(rows, {"kind": "proportions", "bag_column": "bag", "counts": counts})
    model = client.fit(dataset, l2=0.01)
    cells = client.output(client.group_estimates(model, "plan")).to_pandas().set_index(["bag", "plan"])
    scored = client.output(client.batch_predict(model, dataset, keep=["bag", "plan"], match_totals=True)).to_pandas()
    assert scored.groupby(["bag", "plan"]).probability_yes.mean().to_dict() == pytest.approx(cells.share_yes.to_dict())
    sums = scored.groupby("bag").probability_yes.sum().to_dict()
    assert sums == pytest.approx({bag: count["yes"] for bag, count in counts.items()}, abs=1e-4)


def test_an_audit_puts_flipped_labels_first(client):
    x = np.random.default_rng(0).normal(size=400)
    flipped = np.arange(400) % 10 == 0
    frame = pd.DataFrame({"x": x + 2 * np.sign(x), "y": (x > 0) ^ flipped})
    model = client.fit(frame, {"kind": "noise_rates", "column": "y", "rates": {True: 0.1, False: 0.1}}, l2=0.01)
    suspects = client.audit(model).to_pandas()
    assert set(suspects.row[:40]) == set(np.flatnonzero(flipped))


def test_a_model_is_exported_as_onnx_or_refused_by_column(client):
    import onnxruntime

    frame = pd.DataFrame(
        {"x": np.arange(40.0), "day": "2024-01-0" + pd.Series([*"1234"] * 10), "y": np.arange(40) // 20}
    )
    labels = {"kind": "labels", "column": "y"}
    session = onnxruntime.InferenceSession(client.export_onnx(client.fit(frame[["x", "y"]], labels, l2=0.1)))
    assert session.run(["label"], {"x": np.array([[0.0], [39.0]])})[0].tolist() == ["0", "1"]
    with pytest.raises(MeanmapError, match="column 'day'") as caught:
        client.export_onnx(client.fit(frame, labels, l2=0.1))
    assert (caught.value.code, caught.value.status) == ("not_exportable", 409)


def test_a_file_gives_its_name_and_anything_can_be_renamed(client, tmp_path):
    customers(60).to_csv(path := tmp_path / 'März\t"q".csv', index=False)
    model = client.fit(path, LABELS, l2=1, metadata={"run": np.int64(7)})
    assert (model["name"], model["metadata"]) == ('März "q": churned', {"run": 7})
    assert client.rename(model["dataset"], "spring")["name"] == "spring"
    renamed = client.rename(model, metadata={})
    assert (renamed["name"], renamed["metadata"], renamed["dataset_name"]) == (model["name"], {}, "spring")
    assert client.upload(customers(5))["name"] is None
    assert client.upload(customers(5), name="five", metadata={"a": 1})["name"] == "five"
