"""Newton boosting of any objective, with one ensemble for each fold.

Each ensemble starts from its fold's linear fit: from a constant, weak supervision sometimes gives no way forward. They
advance in step, and stop together when the held-out supervision of all the folds is no longer explained any better.

The Hessian is that of a clean label, p(1 − p). The objective's own may be nearly zero where its gradient is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import lightgbm
import numpy as np

from meanmap.core.cpus import available_cpus, parallel_map
from meanmap.core.folds import Fold
from meanmap.core.links import softmax
from meanmap.core.matrix import Floats
from meanmap.core.progress import Progress
from meanmap.models.trees.conversion import Node, as_predictor
from meanmap.models.trees.inputs import TreeInputs
from meanmap.models.trees.predictor import TreesPredictor
from meanmap.models.trees.shape import Shape, clean_hessian
from meanmap.optim.cross_validation import CrossValidation
from meanmap.optim.objective import Objective
from meanmap.optim.validation import UnitLosses

_LONGEST_STRIDE = 10  # rounds between looks at the held-out supervision, which at first come after every round
_PATIENT_ROUNDS, _PATIENT_SHARE = 30, 0.2  # without progress; the second, of the rounds so far
_PROGRESS = 0.002  # the share of its gain over the linear fit by which the held-out loss must fall


@dataclass(frozen=True)
class Boosted:
    ensembles: Sequence["Ensemble"]
    kept: int  # looks at the held-out supervision, after the one at the start
    losses: UnitLosses  # of the held-out units, by then
    rounds: int  # by then
    history: list[float]  # the mean training loss at the start of each round
    settled: bool  # whether it stopped of its own accord

    def predictor(self, inputs: TreeInputs) -> TreesPredictor:
        """The mean of the folds' scores."""
        theta = np.mean([each.theta for each in self.ensembles], axis=0)
        trees = (tree for each in self.ensembles for tree in each.trees(self.kept))
        return as_predictor(theta, trees, inputs, 1 / len(self.ensembles))


class Ensemble:
    def __init__(
        self, fold: Fold, objective: Objective, theta: Floats, inputs: TreeInputs, parameters: dict[str, Any]
    ) -> None:
        training = fold.training.collect()
        self.theta, self.held, self.held_scores = theta, fold.held, fold.held.x @ theta
        self.history: list[float] = []
        self._objective, self._training = objective, training.with_x(np.zeros((len(training), 0)))
        self._held_table, self._rounds = inputs.table(fold.held.x), [0]
        start = training.x @ theta
        data = lightgbm.Dataset(
            inputs.table(training.x),
            label=np.zeros(len(training)),
            init_score=start if start.shape[1] > 1 else start[:, 0],
            categorical_feature=list(range(len(inputs.numbers), inputs.width)),
            params=parameters,
        ).construct()
        varies = any(data.feature_num_bin(column) > 1 for column in range(inputs.width))
        self._booster = lightgbm.Booster(parameters, data) if varies else None

    def advance(self, rounds: int) -> None:
        booster, before = self._booster, self._rounds[-1]
        for _ in range(rounds if booster else 0):
            cast(lightgbm.Booster, booster).update(fobj=self._derivatives)
        self._rounds.append(booster.current_iteration() if booster else 0)  # a round that splits nothing is dropped
        if booster and self._rounds[-1] > before:
            threads = booster.params["num_threads"]
            added = booster.predict(self._held_table, start_iteration=before, raw_score=True, num_threads=threads)
            self.held_scores += np.reshape(added, self.held_scores.shape)

    def trees(self, advances: int) -> list[Node]:
        if self._booster is None or not (rounds := self._rounds[advances]):
            return []
        return [each["tree_structure"] for each in self._booster.dump_model(num_iteration=rounds)["tree_info"]]

    def _derivatives(self, scores: Floats, _: object) -> tuple[Floats, Floats]:
        by_row = scores.reshape(len(self._training), -1)
        losses, gradient = self._objective.loss_and_gradient(by_row, self._training)
        self.history.append(float(losses.sum()) / self._training.weight)
        return gradient.reshape(scores.shape), clean_hessian(by_row, self._training).reshape(scores.shape)


def boost(
    folds: CrossValidation, thetas: Sequence[Floats], inputs: TreeInputs, shape: Shape, seed: int, progress: Progress
) -> Boosted:
    """`shape` is resolved. The folds share the cores, and LightGBM has only those that are left over."""
    assert shape.rounds is not None
    common = _parameters(shape, inputs.width, folds.objective.outputs, len(folds.sample) / folds.sample.weight)
    common |= {"num_threads": max(1, available_cpus() // len(thetas))}
    seeds = np.random.default_rng(seed).integers(2**31, size=len(thetas)).tolist()
    ensembles = [
        Ensemble(fold, cast(Objective, objective), theta, inputs, common | {"seed": own})
        for (fold, objective), theta, own in zip(folds.folds, thetas, seeds, strict=True)
    ]

    def held_out() -> UnitLosses:
        return UnitLosses.join([folds.validation.losses(softmax(each.held_scores), each.held) for each in ensembles])

    best = start = held_out()
    to_beat, looks, done, last_progress, kept, settled = start.total, 0, 0, 0, (0, 0), False
    while done < shape.rounds and not settled:
        progress(done / shape.rounds, f"boosting round {done + 1:,} of at most {shape.rounds:,}")
        stride = min(1 + done // 2, _LONGEST_STRIDE, shape.rounds - done)
        list(parallel_map(partial(Ensemble.advance, rounds=stride), ensembles))
        looks, done = looks + 1, done + stride
        if (losses := held_out()).total < best.total:
            best, kept = losses, (looks, done)
        if losses.total < to_beat:
            to_beat, last_progress = losses.total - _PROGRESS * (start.total - losses.total), done
        settled = done - last_progress >= max(_PATIENT_ROUNDS, _PATIENT_SHARE * done)
    histories = [each.history for each in ensembles if each.history]
    history = np.mean(histories, axis=0).tolist() if histories else []
    return Boosted(ensembles, kept[0], best, kept[1], history, settled)


def _parameters(shape: Shape, columns: int, outputs: int, rows_per_weight: float) -> dict[str, Any]:
    """LightGBM counts stored rows, of which a table of counts has few."""
    assert shape.leaf_rows is not None
    rows = max(1, round(shape.leaf_rows * min(rows_per_weight, 1)))
    return {
        "objective": "none",
        "num_class": outputs,
        "learning_rate": shape.learning_rate,
        "num_leaves": shape.leaves,
        "max_depth": shape.depth,
        "min_data_in_leaf": rows,
        "min_data_per_group": rows,
        "cat_smooth": rows / 2,
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "lambda_l2": 1.0,
        "max_delta_step": 4.0,  # a wrong label where the model is sure has a gradient and almost no Hessian
        # Random thresholds and features make smoother ensembles, which weak supervision needs.
        "extra_trees": True,
        "feature_fraction": min(max(0.7, 4 / columns), 1),  # a tree with one column could find no interaction
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
