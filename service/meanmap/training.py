"""Where supervision meets an architecture: choose the method, build its objective, and let the learner minimise it."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import cast

from meanmap.core.matrix import Floats, Matrix
from meanmap.core.names import listing, quote
from meanmap.core.problems import Refusal, pointer
from meanmap.core.progress import Progress, no_progress
from meanmap.core.rows import Rows
from meanmap.models.contest import CONTEST_ROWS, Contest, hold_contest
from meanmap.models.learner import Contender, Fit, Setting
from meanmap.models.registry import Recipe
from meanmap.optim.cross_validation import CrossValidation
from meanmap.optim.l2_search import search_sample
from meanmap.optim.losses import loss_named
from meanmap.optim.losses.base import Loss
from meanmap.optim.losses.rho import DEFAULT_RHO
from meanmap.optim.objective import LinearObjective, Objective
from meanmap.optim.options import check_penalty, choose_solver
from meanmap.optim.validation import Validation
from meanmap.suitability import check_suits
from meanmap.supervision.base import Supervision
from meanmap.supervision.context import Classifier
from meanmap.supervision.methods import Method
from meanmap.supervision.repair import RepairTrial
from meanmap.supervision.study import Study


@dataclass(frozen=True, kw_only=True)
class Fitted(Fit):
    """A fit, with what it was fitted to."""

    recipe: Recipe  # with no `auto` left
    loss: Loss
    objective: LinearObjective
    validation: Validation | None
    contest: Contest | None = None  # that its architecture won, if it was not named
    repair_trial: RepairTrial | None = None

    @property
    def is_repaired(self) -> bool:
        """Whether the objective and the validation are those of repaired labels, and not of the supervision."""
        return self.repair_trial is not None and self.repair_trial.repair is not None


def resolve(recipe: Recipe, supervision: Supervision) -> Recipe:
    """Settle every choice but `l2`, or refuse a recipe that cannot work. It reads no rows, and is idempotent."""
    check_suits(recipe.architecture, supervision, None)
    name = recipe.loss or supervision.default_loss
    loss = loss_named(name, recipe.rho)
    recipe = recipe.model_copy(update={"loss": name, "rho": recipe.rho or (DEFAULT_RHO if name == "rho" else None)})
    if recipe.l2 != "auto":
        check_penalty(loss, recipe.l2)
    if recipe.l2 == 0 and supervision.weak:
        raise Refusal(
            "l2_required",
            "Under weak supervision the objective usually has no minimum when `l2` is 0, as no labelling of the rows "
            "agrees with the supervision exactly. Give a positive `l2`, or 'auto'.",
            pointer("l2"),
        )
    if contenders := recipe.architecture.contenders():  # the method and the solver are left for the winner to settle
        resolve(recipe.model_copy(update={"architecture": contenders[0]}), supervision)
        return recipe
    method = _method(recipe, supervision)
    solver = choose_solver(loss, recipe.solver, recipe.l1) if recipe.architecture.linear else "auto"
    return recipe.model_copy(update={"method": method.name, "solver": solver})


def choose(study: Study, recipe: Recipe, progress: Progress) -> Contest:
    """Among those of the architecture's contenders that can follow the recipe."""
    able: list[tuple[Contender, Recipe]] = []
    for contender in recipe.architecture.contenders():
        with suppress(Refusal) if able else nullcontext():
            able.append((contender, resolve(recipe.model_copy(update={"architecture": contender}), study.supervision)))
    common, folds = able[-1][1], None  # whatever suits the most flexible suits them all
    assert common.loss is not None
    method, loss = _method(common, study.supervision), loss_named(common.loss, common.rho)
    if (validation := study.validation(method, loss)) is not None and not validation.rewards_copying:
        sample = search_sample(study.rows, validation, recipe.seed, CONTEST_ROWS)
        folds = CrossValidation.of(study.objective(method, loss), sample, validation, recipe.seed)
    setting = Setting(study.context.columns, study.context.room)
    return hold_contest([contender for contender, _ in able], folds, common, setting, progress)


def train(study: Study, recipe: Recipe, progress: Progress = no_progress) -> Fitted:
    recipe = resolve(recipe, study.supervision)
    assert recipe.loss is not None
    method, loss = _method(recipe, study.supervision), loss_named(recipe.loss, recipe.rho)
    objective, validation = study.objective(method, loss), study.validation(method, loss)
    trial = study.repair_trial if method.name == "likelihood" else None
    if repair := trial and trial.repair:
        objective, validation = repair.objective(study.rows), repair.validation
    # Only a linear learner is paired with a method whose objective is a function of θ alone, and it accepts one.
    setting = Setting(study.context.columns, study.context.room)
    fit = recipe.architecture.fit(cast(Objective, objective), study.rows, validation, recipe, setting, progress)
    fit = replace(fit, held_out=repair.held_out) if repair else fit
    settled = recipe.model_copy(update={"l2": fit.l2, "architecture": fit.learner})
    return Fitted(
        **vars(fit),
        recipe=settled,
        loss=loss,
        objective=objective,
        validation=validation,
        repair_trial=trial,
    )


def classifier_for(recipe: Recipe, setting: Setting) -> Classifier | None:
    """The recipe's model, for a step 1 that needs one. Step 1 makes linear fits by itself."""
    if recipe.architecture.linear:
        return None
    learner = recipe.architecture.for_step_one()

    def classifier(
        objective: Objective, rows: Rows, validation: Validation, progress: Progress
    ) -> Callable[[Matrix], Floats]:
        return learner.fit(objective, rows, validation, recipe, setting, progress).predictor.scores

    return classifier


def _method(recipe: Recipe, supervision: Supervision) -> Method:
    learner, methods = recipe.architecture, list(supervision.methods())
    if not learner.linear:
        # A likelihood is bounded below, so a flexible model is safer with it.
        methods = sorted((each for each in methods if not each.linear_only), key=lambda each: each.name != "likelihood")
    objections = []
    for method in methods:
        if recipe.method in ("auto", method.name):
            if (objection := learner.objection(recipe) or method.objection(recipe)) is None:
                return method
            objections.append(objection)
    unsuited = (
        f"The method {quote(recipe.method)} does not apply to this kind of supervision with the architecture "
        f"{quote(learner.name)}. Use one of {listing(['auto', *(method.name for method in methods)])}."
    )
    raise Refusal("incompatible_method", objections[0] if objections else unsuited, pointer("method"))
