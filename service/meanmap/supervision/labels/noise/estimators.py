"""The estimators of T that a user can name."""

from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from meanmap.core.spec import Spec


class AutomaticNoiseEstimator(Spec):
    """The audit if there is one, else the confident joint."""

    name: Literal["auto"]


class Audit(Spec):
    """Count the errors among the rows that have a value in `audit_column`."""

    name: Literal["audit"]


class ConfidentJoint(Spec):
    """Count the errors among the rows that a model is confident of, then refit the matrix by likelihood."""

    name: Literal["confident_joint"]


class AnchorPoints(Spec):
    """Read each class's noise from the prediction for one row that is surely of that class."""

    name: Literal["anchor_points"]
    quantile: Annotated[float, Field(ge=0.5, le=1)] = 0.97
    """Which row, by the probability of that class: 1 is the highest. A class rarer than 1 − quantile needs more."""


NoiseEstimator: TypeAlias = Audit | ConfidentJoint | AnchorPoints
