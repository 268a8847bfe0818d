"""The Open Inference Protocol, through Triton's own client, which needs a socket."""

import json

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from harness.service import ok
from tests.support.callers import KEY
from tests.support.exports import made_up_export
from tests.support.people import LABELS, customers

pytestmark = pytest.mark.faults

FRAME = customers(20, seed=1).drop(columns="churned")
X = np.array([[1, 2], [-4, 3], [0, 1]])


@pytest.fixture(scope="module")
def mixed(guarded):
    """The id behind the alias `mixed`. The alias `sum` is set too."""
    fitted, summing = guarded.fit(customers(), LABELS), ok(guarded.post("/v1/models/import", json=made_up_export()))
    for name, model in (("mixed", fitted), ("sum", summing)):
        ok(guarded.put(f"/v1/aliases/{name}", json={"model": model["id"]}))
    return fitted["id"]


def key():
    return {"Authorization": f"Bearer {KEY}"}  # a new one each time, since the client adds to it


@pytest.fixture
def client(guarded, mixed):
    with triton.InferenceServerClient(guarded.url.removeprefix("http://")) as made:
        yield made


def tensor(name, array, binary=True):
    made = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
    return made.set_data_from_numpy(array, binary_data=binary)


def columns(frame, binary=True):
    return [tensor(name, frame[name].to_numpy()[:, None], binary) for name in frame]


def test_the_client_finds_the_server_and_its_models(client, mixed):
    assert client.is_server_live() and client.is_server_ready()
    assert client.get_server_metadata(key())["extensions"] == ["binary_tensor_data"]
    assert client.is_model_ready("mixed", mixed, key()) and not client.is_model_ready("absent", headers=key())
    metadata = client.get_model_metadata("mixed", headers=key())
    assert metadata["versions"] == [mixed] and json.loads(metadata["parameters"]["classes"]) == ["no", "yes"]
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
def test_the_answer_is_that_of_v1(guarded, client, mixed, binary, compression):
    frame = FRAME.assign(spend=FRAME.spend.mask(FRAME.index == 3)) if binary else FRAME  # NaN is a missing value
    expected = guarded.predict("mixed", frame)
    result = client.infer(
        "mixed", columns(frame, binary)[::-1], request_id="r1", headers=key(), request_compression_algorithm=compression
    )
    assert [result.get_response()[field] for field in ("id", "model_name", "model_version")] == [
        "r1",
        "mixed",
        mixed,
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


def test_more_classes_get_a_score_each_and_no_link_means_no_probability(guarded, client):
    frame = customers().drop(columns="churned")
    model = guarded.fit(frame, {"kind": "labels", "column": "plan"}, loss="unhinged", l2=0.1)["id"]
    result = client.infer(model, [tensor("input", frame[["age", "spend"]].to_numpy()[:5])], headers=key())
    assert result.as_numpy("score") == pytest.approx(np.array(guarded.predict(model, frame[:5])["scores"]))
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
