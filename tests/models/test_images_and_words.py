"""`resnet`, `word_embedding` and `lstm`, on made-up rows whose class no mean of their features gives away."""

import json
import pickle
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import meanmap
from harness.kinds import SIMULATIONS
from harness.labels import corrupt, stated
from meanmap.core.limits import Limits
from meanmap.core.matrix import Matrix
from meanmap.core.problems import Refusal, TooLarge
from meanmap.exchange.errors import MeanmapError
from meanmap.features.encoder import Encoder
from meanmap.features.statistics import Statistics
from meanmap.features.transformers.pixels import Pixels
from meanmap.models.networks import batches
from meanmap.models.networks.resnet_predictor import Layout
from meanmap.pipeline import loading
from meanmap.tables.cells import Cells
from meanmap.tables.survey import survey
from tests.support.pictures import file_of, stripes
from tests.support.rings import torch_installed  # noqa: F401

FIXTURES = Path(__file__).parent / "fixtures"
LABELS = {"kind": "labels", "column": "y"}
SMALL = {
    "resnet": {"channels": 4, "epochs": 4, "batch_size": 64},
    "word_embedding": {"dimensions": 4, "epochs": 8, "batch_size": 64, "learning_rate": 0.05, "dropout": 0.1},
    "lstm": {"dimensions": 6, "units": 8, "epochs": 12, "batch_size": 64, "learning_rate": 0.05, "dropout": 0},
}
needs_torch = pytest.mark.usefixtures("torch_installed")


def cells(name, y, seed=0):
    """For an LSTM the two classes have the same words, in another order."""
    if name == "resnet":
        return [file_of(each) for each in stripes(y, seed)]
    telling = ["dog bites man", "man bites dog"] if name == "lstm" else ["very dull", "very good", "very odd"]
    filler = np.random.default_rng(seed).integers(12, size=(len(y), 3))
    return [f"w{a} w{b} {telling[each]} w{c}" for each, (a, b, c) in zip(y, filler, strict=True)]


def fit(name, y, supervision, columns, **request):
    table = pa.table({"x": cells(name, y), **columns})
    return meanmap.fit(table, supervision, architecture={"name": name, **SMALL[name]}, **request)


def accuracy(model, name):
    y = np.arange(120) % len(model.classes)
    labels = model.predict([{"x": cell} for cell in cells(name, y, seed=9)]).labels
    return np.mean(np.array(labels).astype(int) == y)


def classes(count, of=2):
    return np.random.default_rng(7).integers(of, size=count)


@needs_torch
@pytest.mark.parametrize("name", SMALL)
def test_each_correction_undoes_noise_that_defeats_the_plain_network(name):
    y, transition = classes(640), np.array([[0.4, 0.6], [0, 1]])
    noisy = {"y": corrupt(y, transition)}
    for method in ("likelihood", "two_step"):
        assert accuracy(fit(name, y, stated(transition), noisy, method=method), name) > 0.95
    assert accuracy(fit(name, y, LABELS, noisy), name) < 0.7


@needs_torch
@pytest.mark.faults
@pytest.mark.parametrize("name", SMALL)
@pytest.mark.parametrize("kind", [kind for kind in SIMULATIONS if kind != "mean_operator"])
def test_it_learns_from_every_kind_of_supervision_that_has_rows(name, kind):
    y, rows_for = classes(800), "word_embedding" if name == "lstm" else name  # forty totals cannot show word order
    supervision, columns = SIMULATIONS[kind][0](np.eye(2)[y], y)
    architecture = {"name": name, **SMALL[name]} | ({} if kind == "proportions" else {"epochs": 4})
    model = meanmap.fit(pa.table({"x": cells(rows_for, y), **columns}), supervision, architecture=architecture)
    assert accuracy(model, rows_for) > 0.95 and "check_failed" not in {
        each["code"] for each in model.verdict["findings"]
    }
    assert list(model["class_prior"].values()) == pytest.approx([0.5, 0.5], abs=0.08)


@needs_torch
def test_images_on_disk_are_read_in_chunks_and_give_as_good_a_model(monkeypatch):
    monkeypatch.setattr(loading, "_MOST_RAW_BYTES", 1000)
    monkeypatch.setattr(batches, "CHUNK_ENTRIES", 20_000)
    y = classes(640, of=3)
    assert accuracy(fit("resnet", y, LABELS, {"y": y}), "resnet") > 0.95


@needs_torch
@pytest.mark.parametrize("name", SMALL)
def test_onnx_runtime_scores_as_pytorch_does_alone_and_in_company(name):
    import torch

    from meanmap.models.networks.torch_resnet import Convolutions, TorchResNet
    from meanmap.models.networks.torch_sequences import TorchWords, Words

    random = np.random.default_rng(0)
    if name == "resnet":
        network, raw = TorchResNet(0, 1, 1), random.integers(256, size=(5, 21, 30, 3), dtype=np.uint8)
        network.start(lambda: Convolutions(Layout(blocks=2, channels=4, stride=2)), np.ones(3), 0.1, 0)
    else:
        network, raw = TorchWords(0, 1, 1), np.tril(random.integers(1, 10, (5, 7), np.uint16), -1)
        network.start(lambda: Words(9, 3, 5 * (name == "lstm"), 0.5), np.ones(3), 0.1, 0)
    for average in filter(
        torch.is_floating_point, network._average.state_dict().values()
    ):  # so that no fresh zero or one hides a mistake
        average.data *= torch.tensor(random.uniform(0.5, 2, average.shape), device=average.device)
        average.data += 0.1 * (average.ndim == 1)
    x, predictor = Matrix(np.zeros((5, 9)), raw=raw), network.predictor(network.snapshot())
    with network.configured():
        np.testing.assert_allclose(predictor.scores(x), network.scores(x), rtol=1e-4, atol=1e-5)
    travelled = pickle.loads(pickle.dumps(predictor))  # as to a Dask worker
    np.testing.assert_allclose(np.vstack([travelled.scores(x[[row]]) for row in range(5)]), predictor.scores(x), 1e-5)
    assert predictor.scores(x[:0]).shape == (0, 3) and np.ptp(predictor.scores(x), axis=0).min() > 1e-3


@needs_torch
@pytest.mark.parametrize("sparse", [False, True])
def test_adam_follows_its_formula_in_the_rows_that_have_a_gradient(sparse):
    import torch

    from meanmap.models.networks.torch_optimisers import Adam, SparseAdam

    random = np.random.default_rng(0)
    expected, mean, square = random.normal(size=(6, 2)), np.zeros((6, 2)), np.zeros((6, 2))
    optimiser = (SparseAdam if sparse else Adam)([table := torch.tensor(expected)], 0.2, decay=0.3)
    for step in range(1, 6):
        rows, gradient = random.permutation(6)[: 3 if sparse else 6], np.zeros((6, 2))
        gradient[rows] = random.normal(size=(len(rows), 2))
        table.grad = torch.tensor(gradient).to_sparse(1) if sparse else torch.tensor(gradient)
        optimiser.step(pace=0.5)
        gradient += 0.3 * expected
        mean[rows] += 0.1 * (gradient - mean)[rows]
        square[rows] += 0.001 * (gradient**2 - square)[rows]
        expected[rows] -= 0.1 * mean[rows] / (1 - 0.9**step) / np.sqrt(square[rows] / (1 - 0.999**step))
    np.testing.assert_allclose(table, expected, atol=1e-5)


@needs_torch
def test_a_full_gpu_gives_a_refusal_and_any_other_error_stays_itself():
    import torch

    from meanmap.models.networks.torch_network import gpu_memory_checked

    for error in torch.cuda.OutOfMemoryError("CUDA out of memory"), RuntimeError("CUBLAS_STATUS_ALLOC_FAILED"):
        with pytest.raises(Refusal, match=r"GPU ran out of memory.*batch_size"), gpu_memory_checked():
            raise error
    with pytest.raises(RuntimeError, match="shapes"), gpu_memory_checked():
        raise RuntimeError("shapes differ")


def test_rows_that_differ_only_within_a_cell_of_the_summary_are_no_copies():
    raw = np.zeros((3, 8, 8, 3), np.uint8)
    raw[0, 0, 0] = raw[1, 0, 1] = raw[2, 0, 0] = 255
    first, second, third = Matrix(np.zeros((3, 0)), raw=raw).fingerprints()
    assert first == third != second


def stored(name):
    return json.loads((FIXTURES / f"{name}.json").read_text())


def two_classes(first, second):
    return {"classes": [0, 1], "arrays": {"0": first, "1": second}}


def too_slow_to_score(export):
    shapes = Layout(blocks=18, channels=8, stride=1).shapes(len(export["arrays"]["head"][0]))
    export["arrays"] = {name: np.zeros(shape, int).tolist() for name, shape in shapes.items()}
    export["encoder"]["inputs"][0]["size"] = [512, 512]


@pytest.mark.parametrize("name", SMALL)
def test_a_stored_network_scores_as_it_did(name, tmp_path):
    """Mend the code that fails here, never the fixture."""
    (tmp_path / "model.json").write_text(json.dumps(stored(name)["export"]))
    found = meanmap.load(tmp_path / "model.json").predict(stored(name)["rows"])
    np.testing.assert_allclose(found.scores, stored(name)["scores"], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("resnet", lambda export: export["arrays"].pop("block1b_bias")),
        ("resnet", lambda export: export["arrays"].update(extra=[1])),
        ("resnet", lambda export: export["arrays"].update(head=[1, 2])),
        ("resnet", lambda export: export["arrays"].update(first_weights=np.ones((4, 3, 41, 41)).tolist())),
        ("resnet", lambda export: export["arrays"].update(first_bias=[1e300] * 4)),
        ("resnet", lambda export: export["encoder"]["inputs"][0].update(size=[10**5, 10**5])),
        ("resnet", lambda export: export.update(encoder=stored("lstm")["export"]["encoder"])),
        ("lstm", lambda export: export["arrays"]["embedding"].pop()),
        ("lstm", lambda export: export["encoder"]["inputs"][0].update(length=10**9)),
        ("lstm", lambda export: export["encoder"]["inputs"].append({"name": "z", "type": "category", "levels": ["a"]})),
        ("lstm", lambda export: export.update(architecture="word_embedding")),
        ("word_embedding", lambda export: export.update(classes=[0, 1, 2])),
        ("resnet", lambda export: export.update(architecture="mlp", **two_classes([0] * 49, [[[0]], [[0]]]))),
        ("resnet", lambda export: export.update(architecture="linear", **two_classes([[0]] * 49, [[1], [0]]))),
        ("resnet", too_slow_to_score),
    ],
)
def test_an_import_whose_parts_do_not_fit_is_refused(name, spoil, tmp_path):
    spoil(export := stored(name)["export"])
    (tmp_path / "model.json").write_text(json.dumps(export))
    with pytest.raises(MeanmapError) as caught:
        meanmap.load(tmp_path / "model.json")
    assert caught.value.code in ("invalid_export", "invalid_encoder")


def test_a_request_may_hold_no_more_pixels_than_its_body_may_hold_bytes():
    encoder = Encoder.from_json(stored("resnet")["export"]["encoder"])
    encoder.check_count(10, limits := Limits(max_body_bytes=10 * 8 * 8 * 3))
    with pytest.raises(TooLarge, match="at most 10 rows"):
        encoder.check_count(11, limits)


@pytest.mark.parametrize(
    ("shape", "asked", "expected"),
    [((28, 28), None, (28, 28)), ((3, 20), None, (8, 20)), ((100, 400), None, (32, 128)), ((100, 100), 16, (16, 16))],
)
def test_the_model_takes_the_typical_shape_within_the_size_that_is_asked(shape, asked, expected):
    column = survey("x", Cells(pa.array([file_of(np.zeros(shape, np.uint8))] * 2)), 0)
    assert Pixels.fit(Statistics(column, "image", image_size=asked)).size == expected
