"""What only a CUDA GPU can show. The other tests of networks also train on one if there is one."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import meanmap
from harness.service import service
from meanmap.exchange.errors import MeanmapError
from tests.support.pictures import file_of, stripes
from tests.support.rings import rings, torch_installed  # noqa: F401

pytestmark = [pytest.mark.faults, pytest.mark.usefixtures("gpu")]

LABELS = {"kind": "labels", "column": "y"}
Y = np.arange(512) % 2


@pytest.fixture(scope="module")
def gpu(torch_installed):  # noqa: F811
    import torch

    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA GPU")
    return torch.cuda


def examples(architecture):
    if architecture == "resnet":
        return pa.table({"x": [file_of(each) for each in stripes(Y, 0)], "y": Y})
    words = np.random.default_rng(0).integers(3000, size=(len(Y), 30))
    return pa.table(
        {"x": [" ".join(f"w{word}" for word in (y, *row)) for y, row in zip(Y, words, strict=True)], "y": Y}
    )


@pytest.mark.parametrize("name", ["mlp", "resnet", "word_embedding", "lstm"])
def test_a_seed_settles_the_model(name):
    table = examples(name)
    first, second = (meanmap.fit(table, LABELS, architecture={"name": name, "epochs": 3}) for _ in range(2))
    assert first["selection"][0]["device"] == "cuda"
    assert first.predict(table).probabilities == second.predict(table).probabilities


def test_a_worker_trains_one_job_after_another_on_it(tmp_path):
    """CUDA cannot start in a process that was forked after it had started."""
    x, y = rings(400)
    with service(tmp_path) as api:
        for seed in range(2):
            frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y})
            model = api.fit(frame, LABELS, architecture={"name": "mlp"}, seed=seed)
            assert model["selection"][0]["device"] == "cuda"
            assert np.mean(api.predict(model["id"], frame)["labels"] == y) > 0.95


def test_running_out_of_its_memory_is_a_refusal_and_the_next_fit_works(gpu):
    table = examples("resnet")
    gpu.empty_cache()
    gpu.set_per_process_memory_fraction((gpu.memory_reserved() + 2**22) / gpu.mem_get_info()[1])
    try:
        with pytest.raises(MeanmapError) as caught:
            meanmap.fit(table, LABELS, architecture={"name": "resnet", "layers": 20, "channels": 128})
    finally:
        gpu.set_per_process_memory_fraction(1.0)
    assert caught.value.code == "gpu_out_of_memory"
    assert meanmap.fit(table, LABELS, architecture={"name": "resnet", "epochs": 1})["selection"][0]["device"] == "cuda"
