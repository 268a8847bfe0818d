"""`architecture: linear`: choose l2 on held-out supervision, then solve on all the rows.

The last fit never starts from the search's, so giving the chosen l2 gives the same model.
"""

from collections.abc import Mapping
from typing import Literal

from meanmap.core.links import Link
from meanmap.core.matrix import Floats
from meanmap.core.progress import Progress, between
from meanmap.core.rows import Rows
from meanmap.models.learner import Contender, Fit, Setting
from meanmap.models.linear.predictor import LinearPredictor
from meanmap.optim.cross_validation import CrossValidation
from meanmap.optim.l2_search import L2Search, search_l2
from meanmap.optim.objective import LinearObjective, Solving
from meanmap.optim.options import Options
from meanmap.optim.solvers.solution import Penalty
from meanmap.optim.validation import UnitLosses, Validation

_SEARCH_SHARE = 0.6  # of the progress bar


class LinearInFeatures(Contender):
    """Its scores are X·θ, however the columns became X."""

    linear = True

    def fit(
        self,
        objective: LinearObjective,
        rows: Rows,
        validation: Validation | None,
        options: Options,
        setting: Setting,
        progress: Progress,
    ) -> Fit:
        if options.l2 != "auto":
            search = L2Search(options.l2, {})
        else:
            searching, progress = between(progress, 0, _SEARCH_SHARE), between(progress, _SEARCH_SHARE, 1)
            if validation is None:
                search = L2Search(*objective.choose_l2(options.l1, searching))
            else:
                search = search_l2(objective, rows, validation, options.l1, options.seed, searching)
        how = Solving(solver=options.solver, seed=options.seed, progress=progress)
        solution = objective.solve(rows, Penalty(search.chosen, options.l1), how)
        return Fit(
            predictor=LinearPredictor(objective.link, solution.theta),
            learner=self,
            l2=search.chosen,
            convergence=solution.convergence,
            selection=[
                {"method": options.method, "l2": l2, "held_out_loss": loss, "chosen": l2 == search.chosen}
                for l2, loss in search.losses.items()
            ],
            held_out=search.held_out,
            warnings=solution.warnings,
        )

    def trial(
        self, folds: CrossValidation, options: Options, setting: Setting, progress: Progress
    ) -> UnitLosses | None:
        return folds.linear_fits(options, progress).losses

    @classmethod
    def load(cls, arrays: Mapping[str, Floats], link: Link | None) -> LinearPredictor:
        return LinearPredictor(link, arrays["0"])


class Linear(LinearInFeatures):
    """The score is θ·x plus an intercept."""

    name: Literal["linear"] = "linear"

    learns_from_sums = True
