"""Checked rows: a random audit repairs errors that follow the features, and rows picked in other ways never do."""

import numpy as np
import pytest

from harness.arrays import Arrays, runtime
from harness.labels import blobs, corrupt, pair_flip
from meanmap import pipeline
from meanmap.core.links import decide
from meanmap.core.matrix import Matrix
from meanmap.models.registry import Recipe

KINDS = [{"kind": "unknown_noise", "column": "y"}, {"kind": "annotators", "columns": ["y"]}]


def known(y, rows):
    return np.where(rows, y.astype(object), None)


def accuracy(outcome, x, y):
    return np.mean(decide(outcome.fit.predictor.scores(Matrix(x))) == y)


def findings(outcome):
    return {each.code: each.detail for each in outcome.assessment.verdict.findings}


def audit_of(arrays):
    return pipeline.audit_labels(arrays.datasets, arrays.sources, Recipe(), runtime(), pipeline.Earlier(arrays.encoder))


@pytest.fixture(scope="module")
def biased():
    """The labels come from a rule that leans on a feature which has nothing to do with the class."""
    x, y = blobs(1500, distance=4)
    return x, y, (x[:, 1] - x[:, 0] + 4 * x[:, 2] > 0).astype(int), np.arange(len(y)) < 100


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind["kind"])
def test_an_audit_repairs_what_no_matrix_describes_and_is_quoted(biased, kind):
    x, y, labels, audited = biased
    alone = Arrays(x, kind, y=labels).fit()
    assert accuracy(alone, x, y) < 0.8 and "cannot be estimated" in findings(alone)["noise_estimated"]

    arrays = Arrays(x, kind | {"audit_column": "true"}, y=labels, true=known(y, audited))
    repaired = arrays.fit()
    assert accuracy(repaired, x, y) > 0.95 and "repaired" in findings(repaired)
    assert f"found {(labels != y)[audited].sum()} of 100" in findings(repaired)["noise_audited"]
    suspects, _ = audit_of(arrays)
    assert np.mean(suspects.consensus == y[suspects.rows]) > 0.95


@pytest.mark.parametrize("seed", range(3))
def test_an_audit_changes_no_labels_where_a_matrix_describes_the_errors(seed):
    x, y = blobs(1500, 3, seed=seed)
    true = known(y, np.arange(len(y)) < 100)
    outcome = Arrays(x, KINDS[0] | {"audit_column": "true"}, y=corrupt(y, pair_flip(0.2, 3), seed), true=true).fit(
        l2=0.002
    )
    assert "not_repaired" in findings(outcome)


def test_repaired_labels_are_no_evidence_that_the_features_say_anything():
    draws = np.random.default_rng(0)
    x, y = draws.normal(size=(1000, 30)), draws.integers(2, size=1000)
    true = known(y, np.arange(len(y)) < 100)
    outcome = Arrays(x, KINDS[1] | {"audit_column": "true"}, y=1 - y, true=true).fit()
    assert outcome.assessment.verdict.level == "unreliable", findings(outcome)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind["kind"])
def test_rows_rechecked_for_looking_wrong_count_no_noise_and_are_not_offered_again(kind):
    x, y = blobs(1000, distance=5)
    labels = corrupt(y, pair_flip(0.1, 2))
    rechecked = (labels != y) & (np.arange(len(y)) < 500)
    arrays = Arrays(x, kind | {"recheck_column": "true"}, y=labels, true=known(y, rechecked))
    outcome = arrays.fit()
    assert accuracy(outcome, x, y) > 0.98 and not {"noise_audited", "repaired"} & findings(outcome).keys()
    assert outcome.statistic.study.estimate.diagnostics.get("noise_rate", 0) < 0.1
    suspects, _ = audit_of(arrays)
    assert not suspects.probability_wrong[rechecked[suspects.rows]].any()
    assert np.mean(((labels != y) & ~rechecked)[suspects.rows[:40]]) > 0.9


def test_labels_that_cannot_tell_their_noise_are_still_ranked_with_another_label():
    x, y = blobs(600, 3, distance=1.5)
    suspects, warnings = audit_of(Arrays(x, KINDS[0], y=y))
    assert "cannot be estimated" in warnings[-1].detail
    assert (suspects.suggested != suspects.given)[:50].all() and 0 < suspects.probability_wrong.min() < 0.1
    assert suspects.probability_wrong[0] > 0.5 and (np.diff(suspects.probability_wrong) <= 0).all()
