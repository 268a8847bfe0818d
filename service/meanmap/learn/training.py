"""From what the user asked for to a fitted model."""

from dataclasses import replace

from meanmap.core.names import listing, quote
from meanmap.core.problems import Refusal, pointer
from meanmap.learn.losses import DEFAULT_RHO, loss_named
from meanmap.learn.methods import METHODS
from meanmap.learn.methods.base import Method
from meanmap.learn.recipe import Linear, Recipe
from meanmap.learn.step_two import check_penalty, choose_solver
from meanmap.learn.supervision.base import Signal
from meanmap.learn.task import Fit, Task


def resolve(recipe: Recipe, signal: Signal) -> Recipe:
    """Settle every choice but `l2`, or refuse a recipe that cannot work. It reads no rows, and is idempotent."""
    name = recipe.loss or signal.default_loss
    loss = loss_named(name, recipe.rho)
    recipe = recipe.model_copy(update={"loss": name, "rho": recipe.rho or (DEFAULT_RHO if name == "rho" else None)})
    if recipe.l2 != "auto":
        check_penalty(loss, recipe.l2)
    if recipe.l2 == 0 and signal.weak:
        raise Refusal(
            "l2_required",
            "Under weak supervision the objective usually has no minimum when `l2` is 0, as no labelling of the rows "
            "agrees with the supervision exactly. Give a positive `l2`, or 'auto'.",
            pointer("l2"),
        )
    method = _method(recipe, signal)
    solver = choose_solver(loss, recipe.solver, recipe.l1) if isinstance(recipe.architecture, Linear) else "auto"
    return recipe.model_copy(update={"method": method.name, "solver": solver})


def fit(task: Task) -> Fit:
    recipe = resolve(task.recipe, task.signal)
    return _method(recipe, task.signal).fit(replace(task, recipe=recipe))


def _method(recipe: Recipe, signal: Signal) -> Method:
    serving = [method for method in METHODS if method.serves(recipe, signal)]
    objections = []
    for method in serving:
        if recipe.method in ("auto", method.name):
            if (objection := method.rules_out(recipe, signal)) is None:
                return method
            objections.append(objection)
    if objections:
        raise Refusal("incompatible_method", objections[0], pointer("method"))
    if not serving:
        detail = f"The architecture {quote(recipe.architecture.name)} cannot learn from this supervision. Use 'linear'."
        raise Refusal("incompatible_architecture", detail, pointer("architecture"))
    others = dict.fromkeys(["auto", *(method.name for method in serving)])
    detail = (
        f"The method {quote(recipe.method)} does not apply to this kind of supervision with the architecture "
        f"{quote(recipe.architecture.name)}. Use one of {listing(others)}."
    )
    raise Refusal("incompatible_method", detail, pointer("method"))
