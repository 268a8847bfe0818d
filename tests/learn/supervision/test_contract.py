"""What holds for every kind in `KINDS`. A new kind adds a simulation, and inherits the tests."""

import json
from typing import get_args

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from meanmap.core.matrix import Matrix
from meanmap.models.predictor import decide
from meanmap.learn.supervision import KINDS, Supervision
from tests.learn.support import blobs, corrupt, estimated, fitted, pair_flip, stated, supplied, true_operator

ADAPTER = TypeAdapter(Supervision)
ROWS = 6000


def labels(x, y):
    return {"kind": "labels", "column": "y"}, {"y": y}


def proportions(x, y):
    """A row's bag depends on its class alone, so the bags are homogeneous."""
    draws = np.random.default_rng(1)
    bags = corrupt(y, draws.dirichlet(np.ones(40), size=y.max() + 1))
    counts = {
        str(bag): dict(enumerate(np.bincount(y[bags == bag], minlength=y.max() + 1).tolist())) for bag in set(bags)
    }
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": json.loads(json.dumps(counts))}
    return supervision, {"bag": bags.astype(str)}


def noise_rates(x, y):
    rates = np.array([0.1, 0.3, 0.2][: y.max() + 1])
    transition = np.where(np.eye(len(rates)), 1 - rates[:, None], rates[:, None] / (len(rates) - 1))
    supervision = {"kind": "noise_rates", "column": "y", "rates": {str(c): rate for c, rate in enumerate(rates)}}
    return supervision, {"y": corrupt(y, transition)}


def transition_matrix(x, y):
    return stated(pair_flip(0.3, y.max() + 1)), {"y": corrupt(y, pair_flip(0.3, y.max() + 1))}


def unknown_noise(x, y):
    return {"kind": "unknown_noise", "column": "y"}, {"y": corrupt(y, pair_flip(0.25, y.max() + 1))}


def positive_unlabeled(x, y):
    supervision = {"kind": "positive_unlabeled", "column": "y", "positive": 1, "design": "single_sample"}
    return supervision, {"y": y * (np.random.default_rng(1).random(len(y)) < 0.5)}


def mean_operator(x, y):
    return supplied(x, y), {}


# Each makes a kind's supervision and columns from the true labels, for these numbers of classes.
SIMULATIONS = {
    "labels": (labels, (2, 3)),
    "proportions": (proportions, (2, 3)),
    "noise_rates": (noise_rates, (2, 3)),
    "transition_matrix": (transition_matrix, (2, 3)),
    "unknown_noise": (unknown_noise, (2, 3)),
    "positive_unlabeled": (positive_unlabeled, (2,)),
    "mean_operator": (mean_operator, (2, 3)),
}
WITHOUT_ROWS = {"peers"}  # there is no one table to simulate; its own tests recover μ


def name_of(kind):
    return get_args(kind.model_fields["kind"].annotation)[0]


@pytest.fixture(params=[(name, classes) for name, (_, counts) in SIMULATIONS.items() for classes in counts], ids=str)
def case(request):
    name, classes = request.param
    x, y = blobs(ROWS, classes, prior=[0.65, 0.35] if classes == 2 else [0.45, 0.35, 0.2])
    return x, y, *SIMULATIONS[name][0](x, y)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_has_a_simulation(kind):
    assert name_of(kind) in SIMULATIONS.keys() | WITHOUT_ROWS


@pytest.mark.parametrize("kind", KINDS)
def test_the_documented_example_is_valid_and_a_stray_field_is_not(kind):
    example = kind.model_json_schema()["examples"][0]
    assert type(ADAPTER.validate_python(example)) is kind
    with pytest.raises(ValidationError):
        ADAPTER.validate_python(example | {"ratse": 0.1})


def test_a_descriptor_survives_json(case):
    descriptor = ADAPTER.validate_python(case[2])
    stored = json.dumps(descriptor.model_dump(mode="json", exclude_none=True), allow_nan=False)
    assert ADAPTER.validate_python(json.loads(stored)) == descriptor


def test_mu_is_recovered_however_the_rows_are_split(case):
    x, y, supervision, columns = case
    estimate = estimated(x, supervision, blocks=1, **columns)
    np.testing.assert_allclose(estimate.operator, true_operator(x, y), atol=0.04)
    np.testing.assert_allclose(estimated(x, supervision, blocks=7, **columns).operator, estimate.operator, atol=1e-6)
    assert estimate.suggested_l2 > 0
    json.dumps([estimate.diagnostics, estimate.estimator], allow_nan=False)


@pytest.mark.parametrize("method", ["auto", "two_step"])
def test_the_model_is_nearly_as_good_as_one_from_the_labels(case, method):
    x, y, supervision, columns = case

    def accuracy(fit):
        return np.mean(decide(fit.predictor.scores(Matrix(x))) == y)

    fit = fitted(x, supervision, {"method": method}, **columns)
    assert accuracy(fit) > accuracy(fitted(x, {"kind": "labels", "column": "y"}, {"l2": 1e-4}, y=y)) - 0.015
    assert "auto" not in (fit.recipe.method, fit.recipe.solver, fit.recipe.l2)
