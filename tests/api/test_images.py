"""A model of images, through every route that takes or gives one."""

import io
import json
import struct

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from harness.service import code_and_places, ok, refused
from tests.support.pages import visit
from tests.support.pictures import file_of, in_base64, stripes, zipped
from tests.support.rings import torch_installed  # noqa: F401

RESNET = {"name": "resnet", "channels": 4, "epochs": 4, "batch_size": 32}
LABELS = {"kind": "labels", "column": "y"}
TRUE = np.arange(300) % 3
GIVEN = np.where(np.arange(300) < 4, (TRUE + 1) % 3, TRUE)
PIXELS = stripes(TRUE)
FILES = [file_of(each) for each in PIXELS]

pytestmark = pytest.mark.parametrize("api", ["sqlite"], indirect=True)


def upload(api, content):
    return ok(api.post("/v1/datasets", data={"supervision": json.dumps(LABELS)}, files={"file": content}))


def output_of(api, resource):
    return pd.read_parquet(io.BytesIO(api.get(f"/v1/datasets/{resource['output']}/content?format=parquet").content))


@pytest.fixture(scope="module")
def model(torch_installed, api):  # noqa: F811
    table = pd.DataFrame({"file": [f"{row}.png" for row in range(300)], "y": GIVEN, "camera": ["a", "b"] * 150})
    archive = zipped({"rows.csv": table.to_csv(index=False), **dict(zip(table.file, FILES, strict=True))})
    return api.create("models", dataset=upload(api, archive)["id"], architecture=RESNET)


def test_every_form_of_request_gives_the_same_scores(api, model):
    assert model["inputs"] == [{"name": "image", "type": "image", "width": None}]
    assert "columns_not_read" in {warning["code"] for warning in model["warnings"]}
    path, files = f"/v1/models/{model['id']}/predict", FILES[:6]
    found = ok(api.post(path, json={"rows": [{"image": in_base64(each)} for each in files]}))
    assert found["labels"] == TRUE[:6].tolist()

    tensor, infer = {"name": "image", "datatype": "BYTES", "shape": [6, 1]}, f"/v2/models/{model['id']}/infer"
    framed = b"".join(struct.pack("<I", len(each)) + each for each in files)
    head = json.dumps({"inputs": [tensor | {"parameters": {"binary_data_size": len(framed)}}]}).encode()
    imported = ok(api.post("/v1/models/import", json=ok(api.get(f"/v1/models/{model['id']}/export"))))
    session = onnxruntime.InferenceSession(api.get(f"/v1/models/{model['id']}/export?format=onnx").content)
    batch = output_of(api, api.create("batch-predictions", model=model["id"], dataset=model["dataset"], keep=["image"]))
    for scores in (
        ok(api.post(path, content=pd.DataFrame({"image": files}).to_parquet()))["scores"],
        ok(api.post(path, content=zipped({f"{row}.png": each for row, each in enumerate(files)})))["scores"],
        ok(api.post(infer, json={"inputs": [tensor | {"data": list(map(in_base64, files))}]}))["outputs"][1]["data"],
        ok(api.post(infer, content=head + framed, headers={"Inference-Header-Content-Length": str(len(head))}))[
            "outputs"
        ][1]["data"],
        api.predict(imported["id"], pd.DataFrame({"image": map(in_base64, files)}))["scores"],
        session.run(["score"], {"image": PIXELS[:6]})[0],
        batch.filter(like="score")[:6],
    ):
        np.testing.assert_allclose(np.reshape(scores, (6, 3)), found["scores"], atol=1e-4)
    assert batch.image.tolist() == FILES

    larger = PIXELS[:2].repeat(3, axis=1).repeat(2, axis=2)
    resized = api.predict(model["id"], pd.DataFrame({"image": [in_base64(file_of(each)) for each in larger]}))
    np.testing.assert_allclose(session.run(["score"], {"image": larger})[0], resized["scores"], atol=0.1)


def test_it_is_evaluated_audited_and_reported_like_any_model(api, model):
    held_out = upload(api, pd.DataFrame({"image": map(file_of, stripes(TRUE, seed=5)), "y": TRUE}).to_parquet())
    assert api.create("evaluations", model=model["id"], dataset=held_out["id"])["metrics"]["accuracy"]["value"] > 0.95
    assert set(output_of(api, api.create("label-audits", model=model["id"])).row[:4]) == {0, 1, 2, 3}
    assert "residual network of 8 layers" in api.get(f"/v1/models/{model['id']}/report").text
    assert len(ok(api.get(f"/v1/statistics/{model['statistic']}/mu"))["features"]) == 48

    form = visit(api, f"/console/models/{model['id']}/try")
    assert form.submit("Score", file=("a.png", file_of(PIXELS[10]))).texts("#answer h2 b") == [str(TRUE[10])]
    assert list(form.submit("Score", file=("a.png", b"no image")).errors) == ["file"]


def test_a_broken_image_is_refused_by_row_before_any_job(api, model):
    files, place = [FILES[0], FILES[1], FILES[2][:50]], ("invalid_image", [{"row": 2, "column": "image"}])
    rows = [{"image": in_base64(each)} for each in files]
    assert code_and_places(api.post(f"/v1/models/{model['id']}/predict", json={"rows": rows})) == place
    dataset = upload(api, pd.DataFrame({"image": files, "y": [0, 1, 2]}).to_parquet())["id"]
    assert code_and_places(api.post("/v1/models", json={"dataset": dataset, "architecture": RESNET})) == place
    for collection in ("batch-predictions", "evaluations"):
        assert code_and_places(api.post(f"/v1/{collection}", json={"dataset": dataset, "model": model["id"]})) == place
    missing = ok(api.post(f"/v1/models/{model['id']}/predict", json={"rows": [{"image": None}]}))
    assert [warning["code"] for warning in missing["warnings"]] == ["missing_image"]


def test_other_architectures_leave_images_out_or_name_the_resnet(api):
    frame = pd.DataFrame({"image": FILES, "size": TRUE + np.linspace(0, 1, 300), "y": TRUE})
    dataset = upload(api, frame.to_parquet())["id"]
    assert [each["name"] for each in api.create("models", dataset=dataset)["inputs"]] == ["size"]
    for request in ({"features": {"include": ["image"]}}, {"architecture": {"name": "lstm"}}):
        problem = refused(api.post("/v1/models", json={"dataset": dataset, **request}))
        assert problem["code"] == "incompatible_architecture" and "'resnet'" in problem["detail"]
