"""What a method of fitting is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from pydantic import JsonValue

from meanmap.core.problems import Notice
from meanmap.learn.estimate import Estimate
from meanmap.learn.predictor import Predictor
from meanmap.learn.recipe import Recipe
from meanmap.learn.rows import Rows
from meanmap.learn.solvers.solution import Convergence
from meanmap.learn.supervision.base import Context, Signal

Progress: TypeAlias = Callable[[float, str], None]  # the share done, and what is being done


@dataclass(frozen=True)
class Task:
    rows: Rows
    signal: Signal
    estimate: Estimate
    recipe: Recipe
    context: Context
    progress: Progress = lambda share, stage: None


@dataclass(frozen=True)
class HeldOut:
    """Total losses on supervision that the fit did not see (`Signal.held_out_losses`), kept from the search for l2."""

    units: int  # how many rows or bags were held out
    model: float
    constant: float  # of predicting the class prior for every row


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    recipe: Recipe  # with no `auto` left
    convergence: Convergence
    selection: list[dict[str, JsonValue]] = field(default_factory=list)  # what `auto` tried, each with `chosen`
    held_out: HeldOut | None = None
    warnings: tuple[Notice, ...] = ()
    estimate: Estimate | None = None  # if the method did step 1 again its own way, as a network does for unknown noise
