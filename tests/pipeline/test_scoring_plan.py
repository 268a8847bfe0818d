from fractions import Fraction

import numpy as np
import pytest

from harness.exports import linear_export
from meanmap.pipeline.model_format import Export
from meanmap.pipeline.scoring_plan import ScoringPlan


def model_of(export):
    return Export.model_validate(export).to_model()


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("mean", "scale"), [(0, 1), (99, 1), (1.7e9, 1e-3), (-1e-90, 1e-99)])
def test_a_plan_scores_as_exact_arithmetic_does(classes, mean, scale):
    export = linear_export(2, classes, vector=3, mean=mean, scale=scale)
    x = mean + scale * np.random.default_rng(0).normal(size=(300, 5))
    standardised = np.vectorize(lambda value: float((Fraction(value) - Fraction(mean)) / Fraction(scale)))(x)
    (layer,), model = export["layers"], model_of(export)
    found, encoded = ScoringPlan.of(model).predict(x), model.predict(model.encoder.encode_array(x)[0])
    np.testing.assert_allclose(
        found.scores.reshape(300, -1), standardised @ layer["weights"] + layer["bias"], atol=1e-12
    )
    np.testing.assert_allclose(found.probabilities, encoded.probabilities, atol=1e-12)
    np.testing.assert_array_equal(found.choices, encoded.choices)


@pytest.mark.parametrize("row", [0, 150, 499])
@pytest.mark.parametrize("value", [np.nan, np.inf, -51])
def test_a_gap_or_a_far_value_is_left_to_the_encoder(row, value):
    plan, x = ScoringPlan.of(model_of(linear_export(3, 2))), np.zeros((500, 3))
    assert plan.predict(x) is not None
    x[row, 2] = value
    assert plan.predict(x) is None
