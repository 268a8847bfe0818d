"""The Open Inference Protocol, through Triton's own client and by hand."""

import gzip
import json
import struct

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from harness.service import ok, service
from tests.support.exports import made_up_export
from tests.support.people import LABELS, customers

FRAME = customers(20, seed=1).drop(columns="churned")
X = np.array([[1, 2], [-4, 3], [0, 1]])


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with service(
        tmp_path_factory.mktemp("service"), api_key="key", max_prediction_rows=5000, max_body_bytes=10**6
    ) as api:
        api.mixed = api.fit(customers(), LABELS)["id"]
        summing = ok(api.post("/v1/models/import", json=made_up_export()))["id"]
        for name, model in (("mixed", api.mixed), ("sum", summing)):
            ok(api.put(f"/v1/aliases/{name}", json={"model": model}))
        yield api


def key():
    return {"Authorization": "Bearer key"}  # a new one each time, since the client adds to it


@pytest.fixture
def client(api):
    with triton.InferenceServerClient(api.url.removeprefix("http://")) as made:
        yield made


def tensor(name, array, binary=True):
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary_data=binary)


def columns(frame, binary=True):
    return [tensor(name, frame[name].to_numpy()[:, None], binary) for name in frame]


def test_the_client_finds_the_server_and_its_models(api, client):
    assert client.is_server_live() and client.is_server_ready()
    assert client.get_server_metadata(key())["extensions"] == ["binary_tensor_data"]
    assert client.is_model_ready("mixed", api.mixed, key()) and not client.is_model_ready("absent", headers=key())
    metadata = client.get_model_metadata("mixed", headers=key())
    assert metadata["versions"] == [api.mixed] and json.loads(metadata["parameters"]["classes"]) == ["no", "yes"]
    assert [tuple(each.values()) for each in metadata["inputs"] + metadata["outputs"]] == [
        ("age", "FP64", [-1, 1]),
        ("spend", "FP64", [-1, 1]),
        ("plan", "BYTES", [-1, 1]),
        ("label", "BYTES", [-1]),
        ("score", "FP64", [-1]),
        ("probability", "FP64", [-1, 2]),
    ]


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
@pytest.mark.parametrize("binary", [True, False])
def test_the_answer_is_that_of_v1(api, client, binary, compression):
    frame = FRAME.assign(spend=FRAME.spend.mask(FRAME.index == 3)) if binary else FRAME  # NaN is a missing value
    expected = api.predict("mixed", frame)
    result = client.infer(
        "mixed", columns(frame, binary)[::-1], request_id="r1", headers=key(), request_compression_algorithm=compression
    )
    assert [result.get_response()[field] for field in ("id", "model_name", "model_version")] == [
        "r1",
        "mixed",
        api.mixed,
    ]
    assert [label.decode() for label in result.as_numpy("label")] == expected["labels"]
    assert result.as_numpy("score") == pytest.approx(expected["scores"], abs=1e-12)
    assert result.as_numpy("probability") == pytest.approx(np.array(expected["probabilities"]), abs=1e-12)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i1", "i4", "i8", "u2", "?"])
def test_a_model_of_numbers_takes_one_tensor_of_any_numeric_type(client, dtype, binary):
    x = (abs(X) if dtype.startswith("u") else X).astype(dtype)
    scores = client.infer("sum", [tensor("input", x, binary)], headers=key()).as_numpy("score")
    assert scores.tolist() == x.astype(float).sum(axis=1).tolist()


def test_outputs_are_chosen_and_each_is_binary_or_not(client):
    wanted = [triton.InferRequestedOutput("probability"), triton.InferRequestedOutput("label", binary_data=False)]
    result = client.infer("sum", [tensor("input", X.astype("f2"))], outputs=wanted, headers=key())
    first, second = result.get_response()["outputs"]
    assert first["parameters"] == {"binary_data_size": 48} and second["data"] == ["yes", "no", "yes"]
    assert result.as_numpy("probability")[:, 1] == pytest.approx(1 / (1 + np.exp(-X.sum(axis=1))))


def test_more_classes_get_a_score_each_and_no_link_means_no_probability(api, client):
    frame = customers().drop(columns="churned")
    model = api.fit(frame, {"kind": "labels", "column": "plan"}, loss="unhinged", l2=0.1)["id"]
    result = client.infer(model, [tensor("input", frame[["age", "spend"]].to_numpy()[:5])], headers=key())
    assert result.as_numpy("score") == pytest.approx(np.array(api.predict(model, frame[:5])["scores"]))
    assert result.as_numpy("probability") is None


def test_the_client_is_told_why(client):
    for name, version, inputs, headers, why in [
        ("mixed", "", columns(FRAME)[:2], key(), "plan"),
        ("mixed", "1", columns(FRAME), key(), "is at version mdl_"),
        ("absent", "", columns(FRAME), key(), "no model or alias"),
        ("mixed", "", columns(FRAME), None, "A key is needed"),
    ]:
        with pytest.raises(InferenceServerException, match=why):
            client.infer(name, inputs, version, headers=headers)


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
        ("sum", [sent([2, 2], [[1, 2, 3], [4]])], b"", 400, "nested otherwise"),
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
        ("mixed", [*NUMBERS, sent([1, 2], ["plus", "pro"], "BYTES", "plan")], b"", 400, "one value a row"),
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
