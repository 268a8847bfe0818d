import pandas as pd
import pytest

from harness.service import ok

TABLE = pd.DataFrame({"ward": list("aabb"), "unit": [1, 2, 1, 2], "old": [10, 50, 90, 70], "young": [90, 150, 10, 30]})
TABLE = TABLE.assign(ann=[20, 60, 70, 55], bo=[50, 90, 10, 20], cy=[1, 2, 0, 1], di=[2, 0, 1, 1])
WIDE = {
    "kind": "proportions",
    "bag_column": ["ward", "unit"],
    "groups": {"name": "age", "counts": ["old", "young"]},
    "totals": {"counts": ["ann", "bo", "cy", "di"]},
    "pool": {"below": 0.05},
    "rest_class": "home",
}


@pytest.mark.parametrize("api", ["sqlite"], indirect=True)
def test_a_wide_table_is_stored_as_it_came_and_fitted_and_evaluated_as_a_long_one(api):
    dataset = api.upload(TABLE, WIDE)
    assert ok(api.get(f"/v1/datasets/{dataset}"))["rows"] == 4
    model = api.create("models", dataset=dataset, l2=0.01)
    assert (model["rows"], [each["name"] for each in model["inputs"]]) == (500, ["age"])
    assert model["classes"] == ["home", "ann", "bo", "other"]
    later = api.upload(TABLE.assign(bo=[1, 2, 0, 1], cy=TABLE.bo), WIDE)
    assert api.create("evaluations", model=model["id"], dataset=later)["rows"] == 500
