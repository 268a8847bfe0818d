import numpy as np
import pytest

from meanmap.core.batch import Batch
from meanmap.core.folds import Unit
from meanmap.core.matrix import Matrix
from meanmap.optim.validation import UnitLosses, Validation


def test_scores_with_no_link_are_scaled_as_those_of_the_repeated_rows():
    def brier(probabilities, held):
        return UnitLosses((probabilities[:, 1] - held.groups) ** 2, held.row_weights)

    scores, labels, copies = np.array([[-1.0], [0.5], [40]]), np.array([0, 1, 1]), np.array([50, 30, 1])
    plain, weighted = (Batch(Matrix(scores), labels, np.arange(3), weights) for weights in (None, copies * 1.0))
    validation = Validation(Unit.ROW, 2, brier, None)
    ours, theirs = (
        validation.score_losses(None, [(held.x.dense, held)]) for held in (weighted, plain[plain.ids.repeat(copies)])
    )
    assert ours.total == pytest.approx(theirs.total)
