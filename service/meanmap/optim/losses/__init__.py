"""The losses. A new one is a file here, an entry in `LOSSES` and its name in `LossName`."""

from typing import Literal, TypeAlias

from meanmap.core.names import quote
from meanmap.core.problems import Refusal, pointer
from meanmap.optim.losses.base import Loss
from meanmap.optim.losses.double_hinge import DoubleHinge
from meanmap.optim.losses.logistic import Logistic
from meanmap.optim.losses.matsushita import Matsushita
from meanmap.optim.losses.perceptron import Perceptron
from meanmap.optim.losses.rho import DEFAULT_RHO, Rho
from meanmap.optim.losses.square import Square
from meanmap.optim.losses.unhinged import Unhinged

__all__ = ["DEFAULT_RHO", "LOSSES", "Loss", "LossName", "loss_named"]

LossName: TypeAlias = Literal["logistic", "square", "matsushita", "unhinged", "perceptron", "double_hinge", "rho"]
LOSSES: tuple[Loss, ...] = (Logistic(), Square(), Matsushita(), Unhinged(), Perceptron(), DoubleHinge(), Rho())

_BY_NAME = {loss.name: loss for loss in LOSSES}


def loss_named(name: LossName, rho: float | None = None) -> Loss:
    if rho is None:
        return _BY_NAME[name]
    if name != Rho.name:
        raise Refusal(
            "rho_without_rho_loss",
            f"`rho` is the slope of the 'rho' loss, and the loss is {quote(name)}. Leave it out, or change the loss.",
            pointer("rho"),
        )
    return Rho(rho)
