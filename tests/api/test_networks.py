import os

import numpy as np
import pandas as pd
import pytest

from harness.service import ok, refused, service
from tests.support.rings import flipped, rings, torch_installed  # noqa: F401

MLP = {"name": "mlp", "hidden": [32, 16], "epochs": 20}


def parcels(count, seed):
    """Whether a parcel is late takes all three columns to tell."""
    random, (place, far) = np.random.default_rng(seed + 1), rings(count, seed=seed)
    urgent, by_air = random.random((2, count)) < 0.5
    filler = [" ".join(words) for words in random.choice(["please", "leave", "at", "the", "back", "door"], (count, 4))]
    return pd.DataFrame(
        {
            "place": place.round(3).tolist(),
            "note": np.char.add(np.where(urgent, "urgent ", "whenever "), filler),
            "by": np.where(by_air, "air", "road"),
            "late": np.where(urgent, far, by_air),
        }
    )


TRAIN, TEST = parcels(1500, 0), parcels(400, 5)


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    """A service, with its worker, that cannot import torch."""
    folder = tmp_path_factory.mktemp("bare")
    (folder / "sitecustomize.py").write_text("import sys\nsys.modules['torch'] = None\n")  # None bars the import
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        with service(folder) as running:
            patch.undo()
            yield running


@pytest.fixture(scope="module")
def model(torch_installed, api):  # noqa: F811
    return api.fit(TRAIN, {"kind": "labels", "column": "late"}, architecture=MLP)


def test_a_network_learns_from_vectors_text_and_categories_together(api, model):
    assert [each["type"] for each in model["inputs"]] == ["vector", "text", "category"]
    assert np.mean(api.predict(model["id"], TEST)["labels"] == TEST.late) > 0.95
    assert model["architecture"] == MLP | {"dropout": 0.1, "learning_rate": 0.01, "batch_size": 50}
    assert (model["method"], model["l2"]) == ("likelihood", 1 / len(TRAIN))
    assert refused(api.get(f"/v1/models/{model['id']}/theta"), 409)["code"] == "not_linear"
    assert api.get(f"/v1/models/{model['id']}/report").is_success


@pytest.mark.faults
def test_a_replica_with_no_torch_gives_the_same_scores(api, model, bare):
    imported = ok(bare.post("/v1/models/import", json=ok(api.get(f"/v1/models/{model['id']}/export"))))
    assert bare.predict(imported["id"], TEST)["scores"] == pytest.approx(api.predict(model["id"], TEST)["scores"])


@pytest.mark.faults
def test_with_no_worker_that_has_torch_the_refusal_says_how_to_install_it(bare):
    bare.fit(TRAIN[["by", "late"]], labels := {"kind": "labels", "column": "late"})  # so the worker is up
    problem = refused(bare.post("/v1/models", json={"dataset": bare.upload(TRAIN, labels), "architecture": MLP}))
    assert problem["code"] == "missing_extra" and "[neural]" in problem["detail"]


def test_the_model_shows_the_noise_that_it_was_trained_with(torch_installed, api):  # noqa: F811
    x, y = rings(4000)
    frame = pd.DataFrame(x, columns=["a", "b"]).assign(y=flipped(y, [[0.7, 0.3], [0.1, 0.9]]))
    model = api.fit(frame, {"kind": "unknown_noise", "column": "y"}, architecture=MLP)
    shown = model["transition_matrix"]
    assert (shown["0"]["1"], shown["1"]["0"]) == pytest.approx((0.3, 0.1), abs=0.06)
    assert model["class_prior"]["1"] == pytest.approx(y.mean(), abs=0.06)
