"""The Open Inference Protocol, by hand."""

import gzip
import json
import struct

import pytest

from harness.service import ok
from tests.support.exports import made_up_export
from tests.support.in_process import in_process
from tests.support.people import LABELS, customers


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    limits = {"max_prediction_rows": 5000, "max_body_bytes": 10**6}
    with in_process(tmp_path_factory.mktemp("limited"), api_key="key", **limits) as api:
        summing = ok(api.post("/v1/models/import", json=made_up_export()))
        for name, model in (("mixed", api.fit(customers(), LABELS)), ("sum", summing)):
            ok(api.put(f"/v1/aliases/{name}", json={"model": model["id"]}))
        yield api


def sent(shape, data=None, datatype="FP64", name="input", size=None):
    rest = {"data": data} if size is None else {"parameters": {"binary_data_size": size}}
    return {"name": name, "shape": shape, "datatype": datatype, **rest}


def post(api, model, *inputs, tail=b"", **fields):
    head = json.dumps({"inputs": inputs, **fields}).encode()
    headers = {"Inference-Header-Content-Length": str(len(head))} if tail else {}
    return api.post(f"/v2/models/{model}/infer", content=head + tail, headers=headers)


def test_json_may_be_nested_or_flat_and_hold_null_or_no_rows(api):
    for data, datatype in (([[1, 2], [None, 5]], "FP32"), ([1, 2, None, 5], "INT64")):
        assert ok(post(api, "sum", sent([2, 2], data, datatype)))["outputs"][1]["data"] == [3, 5]
    assert [each["shape"] for each in ok(post(api, "sum", sent([0, 2], [])))["outputs"]] == [[0], [0], [0, 2]]
    numbers = sent([1], [30], name="age"), sent([1], [None], name="spend")
    assert (
        "gold"
        in ok(post(api, "mixed", *numbers, sent([1], ["gold"], "BYTES", "plan")))["parameters"]["unseen_category"]
    )


NUMBERS = sent([1], [30], name="age"), sent([1], [5], name="spend")


@pytest.mark.parametrize(
    ("model", "inputs", "tail", "status", "why"),
    [
        ("sum", [sent([2, 2], [1, 2, 3])], b"", 400, "do not fill"),
        ("sum", [sent([2, 2], [[1, 2, 3], [4]])], b"", 400, "nested differently"),
        ("sum", [sent([1, 3], [1, 2, 3])], b"", 400, "[N, 2]"),
        ("sum", [sent([1, 2], ["1", "2"])], b"", 400, "not FP64"),
        ("sum", [sent([1, 2], ["a", "b"], "BYTES")], b"", 400, "[N, 2]"),
        ("sum", [sent([1, 2], [1, 2], "FP128")], b"", 400, "datatype"),
        ("sum", [sent([1, 2], size=16)], struct.pack("<2d", 1, float("inf")), 400, "finite"),
        ("sum", [sent([1, 2], size=16)], bytes(15), 400, "past the end"),
        ("sum", [sent([1, 2], size=16)], bytes(17), 400, "left after"),
        ("sum", [sent([1, 2**31 - 1], size=16)], bytes(16), 400, "do not fill"),
        ("sum", [sent([2**31 - 1, 2], size=16)], bytes(16), 413, "MAX_PREDICTION_ROWS"),
        ("sum", [sent([1], [1], name="x0"), sent([2], [1, 2], name="x1")], b"", 400, "first dimension"),
        ("sum", [sent([1], [1], name="x0")] * 2, b"", 400, "twice"),
        ("mixed", [*NUMBERS, sent([1, 2], ["plus", "pro"], "BYTES", "plan")], b"", 400, "one value per row"),
        ("mixed", [*NUMBERS, sent([1], None, "BYTES", "plan", size=7)], b"\xff\xff\xff\xffpro", 400, "4-byte length"),
        ("mixed", [*NUMBERS, sent([1], None, "BYTES", "plan", size=5)], b"\x01\0\0\0\xff", 400, "UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_tensor_that_is_not_what_it_says_is_refused(api, model, inputs, tail, status, why):
    reply = post(api, model, *inputs, tail=tail)
    assert reply.status_code == status and why in reply.json()["error"], reply.text


def test_every_error_has_the_protocols_shape(api):
    infer, zipped = "/v2/models/sum/infer", {"Content-Encoding": "gzip"}
    replies = [
        (404, api.get("/v2/nothing")),
        (405, api.get(infer)),
        (400, api.post(infer, content="{")),
        (400, api.post(infer, content="[]")),
        (400, api.post(infer, content="{}", headers={"Inference-Header-Content-Length": "3"})),
        (400, api.post(infer, content="{}", headers=zipped)),
        (413, api.post(infer, content=gzip.compress(bytes(2 * 10**6)), headers=zipped)),
        (400, post(api, "sum", sent([1, 2], [1, 2]), outputs=[{"name": "labels"}])),
    ]
    assert [(reply.status_code, list(reply.json())) for _, reply in replies] == [(s, ["error"]) for s, _ in replies]
    assert ok(api.get("/v2")) == ok(api.get("/v2/"))
