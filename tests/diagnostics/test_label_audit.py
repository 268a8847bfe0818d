from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from harness import worlds as made
from harness.labels import pair_flip
from harness.worlds import World
from meanmap.diagnostics.label_audit import rank_labels
from meanmap.models.registry import Recipe


def ranked(data, **recipe):
    suspects = rank_labels(data.study(), Recipe(**recipe))
    return suspects, (data.columns["y"] != data.y)[suspects.rows]


@pytest.mark.parametrize(("known", "target"), [(True, 0.95), (False, 0.85)])
def test_wrong_labels_come_first_at_pair_flip_04(known, target):
    data = made.noisy(World(3, 6, 2.6), 1500, np.random.default_rng(11), pair_flip(0.4, 3))
    suspects, wrong = ranked(data if known else replace(data, supervision={"kind": "unknown_noise", "column": "y"}))
    assert average_precision_score(wrong, suspects.probability_wrong) >= target
    assert (np.diff(suspects.probability_wrong) <= 0).all() and sorted(suspects.rows) == list(range(1500))
    assert np.mean(suspects.suggested == data.y[suspects.rows]) > 0.9


@pytest.mark.parametrize("design", [None, "single_sample", "case_control"])
def test_the_probabilities_are_calibrated(design):
    random = np.random.default_rng(0)
    suspects, wrong = ranked(
        made.positives(World(), 4000, random, design) if design else made.noisy(World(), 4000, random)
    )
    for part in (slice(0, 500), slice(500, None)):
        assert suspects.probability_wrong[part].mean() == pytest.approx(wrong[part].mean(), abs=0.06)


def test_a_row_is_judged_by_a_model_that_has_not_seen_it():
    """With a feature for each row, a model that had seen one would side with its label."""
    data = made.noisy(World(gap=2), 200, np.random.default_rng(0))
    suspects, wrong = ranked(replace(data, x=np.hstack([data.x, 10 * np.eye(200)])), l2=0.01)
    assert suspects.probability_wrong[wrong].mean() > 0.35


def test_audited_rows_are_certain():
    suspects, wrong = ranked(made.audited(World(), 900, np.random.default_rng(0), share=0.1))
    checked = suspects.rows < 90
    np.testing.assert_array_equal(suspects.probability_wrong[checked], wrong[checked])
