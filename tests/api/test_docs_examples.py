"""What `/docs` offers works as it is."""

import json

import pytest

from harness.service import ok
from meanmap.api.examples import PASTE_HERE
from meanmap.supervision.registry import DESCRIPTORS


@pytest.fixture(scope="module")
def bodies(sqlite_api):
    paths = ok(sqlite_api.get("/openapi.json"))["paths"]
    return {name: paths[f"/v1/{name}"]["post"]["requestBody"]["content"] for name in ("datasets", "models")}


def pasted(example, *ids):
    text = json.dumps(example["value"])
    for place, own in zip(PASTE_HERE, ids, strict=False):
        text = text.replace(place, own)
    return json.loads(text)


def test_there_is_an_example_of_each_kind_of_supervision_and_each_can_be_fitted(sqlite_api, bodies):
    uploads, fits = (bodies[name]["application/json"]["examples"] for name in ("datasets", "models"))
    ids, models = [], []
    for example in uploads.values():
        dataset = ok(sqlite_api.post("/v1/datasets", json=pasted(example, *ids[-1:])))
        ids.append(dataset["id"])
        if dataset["supervision"]:
            models.append(sqlite_api.create("models", **pasted(fits["dataset"], ids[-1])))
    models.append(sqlite_api.create("models", **pasted(fits["peers"], *ids[-2:])))
    assert {model["supervision"]["kind"] for model in models} == DESCRIPTORS.keys()
    assert ok(sqlite_api.post("/v1/datasets", content=bodies["datasets"]["text/csv"]["example"]))["rows"] == 2


@pytest.mark.parametrize("untouched", ["", "string"])
def test_a_file_is_all_that_the_form_needs(sqlite_api, bodies, untouched):
    fields = bodies["datasets"]["multipart/form-data"]["schema"]["properties"]
    assert all(schema["examples"] == [""] for name, schema in fields.items() if name != "file")
    sent = dict.fromkeys(fields.keys() - {"file", "name"}, untouched) | {"name": ""}
    dataset = ok(sqlite_api.post("/v1/datasets", data=sent, files={"file": ("rows.csv", b"a,b\n1,2\n")}))
    assert (dataset["name"], dataset["supervision"], dataset["metadata"]) == ("rows.csv", None, {})
