"""What holds for step 1 under every kind in `KINDS`."""

import json

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError

from harness.arrays import fitted
from harness.kinds import SIMULATIONS
from harness.labels import blobs, true_operator
from meanmap.core.links import decide
from meanmap.core.matrix import Matrix
from meanmap.supervision.registry import KINDS, AnyDescriptor
from tests.support.steps import estimated

ADAPTER = TypeAdapter(AnyDescriptor)
ROWS = 6000


@pytest.fixture(params=[(name, classes) for name, (_, counts) in SIMULATIONS.items() for classes in counts], ids=str)
def case(request):
    name, classes = request.param
    x, y = blobs(ROWS, classes, prior=[0.65, 0.35] if classes == 2 else [0.45, 0.35, 0.2])
    return x, y, *SIMULATIONS[name][0](x, y)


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
    estimate = estimated(x, supervision, batches=1, **columns)
    np.testing.assert_allclose(estimate.operator, true_operator(x, y), atol=0.04)
    np.testing.assert_allclose(estimated(x, supervision, batches=7, **columns).operator, estimate.operator, atol=1e-6)
    assert estimate.suggested_l2 > 0
    json.dumps([estimate.diagnostics, estimate.estimator], allow_nan=False)


@pytest.mark.parametrize("method", ["auto", "two_step"])
def test_a_linear_model_is_nearly_as_good_as_one_from_the_labels(case, method):
    x, y, supervision, columns = case

    def accuracy(fit):
        return np.mean(decide(fit.predictor.scores(Matrix(x))) == y)

    fit = fitted(x, supervision, {"method": method}, **columns)
    assert accuracy(fit) > accuracy(fitted(x, {"kind": "labels", "column": "y"}, {"l2": 1e-4}, y=y)) - 0.015
    assert "auto" not in (fit.recipe.method, fit.recipe.solver, fit.recipe.l2)
