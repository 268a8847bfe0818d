"""`architecture: trees`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal, Self, cast

from meanmap.core.batch import Batch
from meanmap.core.folds import Unit, sample_groups
from meanmap.core.links import Link
from meanmap.core.problems import Notice
from meanmap.core.progress import Progress, between
from meanmap.core.rows import Rows
from meanmap.models.learner import Contender, Fit, Setting
from meanmap.models.predictor import Arrays
from meanmap.models.trees.conversion import as_predictor
from meanmap.models.trees.inputs import MOST_SPARSE, TreeInputs
from meanmap.models.trees.predictor import TreesPredictor
from meanmap.models.trees.shape import MOST_TREES, Shape, information_share
from meanmap.optim.cross_validation import CrossValidation
from meanmap.optim.l2_search import FoldFits
from meanmap.optim.objective import Objective, Solving
from meanmap.optim.options import Options
from meanmap.optim.solvers.solution import Convergence, Penalty, thinned
from meanmap.optim.validation import UnitLosses, Validation

if TYPE_CHECKING:
    from meanmap.models.trees.boosting import Boosted

_LINEAR_SHARE = 0.2  # of the progress bar
_FEWEST_ROWS = 1000  # are taken however little room there seems to be
_STEP_ONE_ROUNDS = 100  # trees that estimate noise need only show where the labels are in no doubt
# Per row: copies of its features (the sample, its folds and one fold's training rows), and bytes for each of
# LightGBM's columns and for each score, over all the ensembles.
_COPIES, _COLUMN_BYTES, _SCORE_BYTES = 3, 16, 200

_NOTHING_HELD_OUT = Notice(
    code="nothing_held_out",
    detail="There were too few rows or bags to hold any out, and nothing else can stop the boosting. The model has "
    "no trees, and is the linear one.",
)


class Trees(Shape, Contender):
    """Boosted trees on top of a linear score, whose penalty is `l2`. They are stopped early on held-out supervision."""

    name: Literal["trees"]

    def objection(self, options: Options) -> str | None:
        if options.loss != "logistic":
            return f"Trees train through the logistic loss, not {options.loss!r}. Leave out `loss`, or use 'additive'."
        if options.solver != "auto" or options.l1:
            return "Trees are trained by boosting. Leave out `solver` and `l1`, or use 'additive'."
        return None

    def fit(
        self,
        objective: Objective,
        rows: Rows,
        validation: Validation | None,
        options: Options,
        setting: Setting,
        progress: Progress,
    ) -> Fit:
        assert validation is not None  # whatever has a loss for each unit can hold some out
        sample = _affordable(rows, objective, setting, options.seed)
        inputs, folds = (
            TreeInputs.of(setting.columns, sample),
            CrossValidation.of(objective, sample, validation, options.seed),
        )
        if folds is None:
            l2 = objective.default_l2 if options.l2 == "auto" else options.l2
            solution = objective.solve(rows, Penalty(l2), Solving(seed=options.seed, progress=progress))
            predictor, warnings = as_predictor(solution.theta, (), inputs, 1), (*solution.warnings, _NOTHING_HELD_OUT)
            return Fit(predictor=predictor, learner=self, l2=l2, convergence=solution.convergence, warnings=warnings)

        resolved, linear, boosted = self._boost(folds, inputs, options, progress)
        history, of_linear = boosted.history or [boosted.losses.mean], linear.search.held_out
        assert of_linear is not None
        return Fit(
            predictor=boosted.predictor(inputs),
            learner=resolved,
            l2=linear.search.chosen,
            convergence=Convergence(
                converged=boosted.settled,
                iterations=len(boosted.history),
                objective=history[min(boosted.rounds, len(history) - 1)],
                history=thinned(history),
            ),
            selection=[
                {
                    "method": options.method,
                    "l2": linear.search.chosen,
                    "rounds": rounds,
                    "held_out_loss": losses.mean,
                    "chosen": rounds == boosted.rounds,
                }
                for rounds, losses in {0: linear.losses, boosted.rounds: boosted.losses}.items()
            ],
            held_out=replace(of_linear, model=boosted.losses.total),
            warnings=(*_of_sampling(sample, rows), *([] if boosted.settled else [_unsettled(resolved, folds)])),
        )

    def trial(self, folds: CrossValidation, options: Options, setting: Setting, progress: Progress) -> UnitLosses:
        return self._boost(folds, TreeInputs.of(setting.columns, folds.sample), options, progress)[2].losses

    @classmethod
    def load(cls, arrays: Arrays, link: Link | None) -> TreesPredictor:
        return TreesPredictor.of(arrays, link)

    def for_step_one(self) -> Self:
        return self.model_copy(update={"rounds": min(self.rounds or _STEP_ONE_ROUNDS, _STEP_ONE_ROUNDS)})

    def _boost(
        self, folds: CrossValidation, inputs: TreeInputs, options: Options, progress: Progress
    ) -> tuple[Self, FoldFits, "Boosted"]:
        from meanmap.models.trees.boosting import boost  # LightGBM is slow to import, and serving has no need of it

        linear = folds.linear_fits(options, between(progress, 0, _LINEAR_SHARE))
        (fold, objective), theta = folds.folds[0], linear.thetas[0]
        information = information_share(cast(Objective, objective), fold.held.x @ theta, fold.held)
        resolved = self.resolved(information, folds.sample.weight, len(folds.folds) * objective.outputs)
        boosting = between(progress, _LINEAR_SHARE, 1)
        return resolved, linear, boost(folds, linear.thetas, inputs, resolved, options.seed, boosting)


def _affordable(rows: Rows, objective: Objective, setting: Setting, seed: int) -> Batch:
    """All the rows, or as many whole units as the job has memory for."""
    columns = sum(
        len(each.dense) + min(len(each.sparse), 1 if each.type == "category" else MOST_SPARSE)
        for each in setting.columns
    )
    features = 12 * rows.entries / rows.count + 24
    per_row = _COPIES * features + _COLUMN_BYTES * columns + _SCORE_BYTES * objective.outputs
    size = max(int(setting.room / per_row), _FEWEST_ROWS)
    if size >= rows.count:
        return rows.collect()
    return rows.sample(size, seed) if objective.unit is Unit.ROW else sample_groups(rows, size / rows.count, seed)


def _of_sampling(sample: Batch, rows: Rows) -> list[Notice]:
    detail = (
        f"Trees are fitted in memory, which had room for {len(sample):,} of the {rows.count:,} rows, picked at random. "
        "Raise MEANMAP_JOB_MEMORY_BYTES, or use the architecture 'additive', which learns from any number."
    )
    return [Notice(code="rows_sampled", detail=detail)] if len(sample) < rows.count else []


def _unsettled(shape: Shape, folds: CrossValidation) -> Notice:
    room = ((shape.rounds or 0) + 1) * len(folds.folds) * folds.objective.outputs <= MOST_TREES
    remedy = "`architecture.rounds` or `architecture.learning_rate`" if room else "`architecture.learning_rate`"
    detail = f"Boosting reached its limit of {shape.rounds:,} rounds, and more might have helped. Raise {remedy}."
    return Notice(code="rounds_exhausted", detail=detail)
