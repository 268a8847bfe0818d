"""The losses. A new one is a file here, an entry in `LOSSES` and its name in `Recipe`."""

from meanmap.core.names import quote, suggestion
from meanmap.core.problems import Refusal, pointer
from meanmap.learn.losses.base import Loss
from meanmap.learn.losses.double_hinge import DoubleHinge
from meanmap.learn.losses.logistic import Logistic
from meanmap.learn.losses.matsushita import Matsushita
from meanmap.learn.losses.perceptron import Perceptron
from meanmap.learn.losses.rho import DEFAULT_RHO, Rho
from meanmap.learn.losses.square import Square
from meanmap.learn.losses.unhinged import Unhinged

__all__ = ["DEFAULT_RHO", "LOSSES", "Loss", "loss_named"]

LOSSES: tuple[Loss, ...] = (Logistic(), Square(), Matsushita(), Unhinged(), Perceptron(), DoubleHinge(), Rho())

_BY_NAME = {loss.name: loss for loss in LOSSES}
_STAND_INS = {"hinge": "double_hinge", "exponential": "logistic"}


def loss_named(name: str, rho: float | None = None) -> Loss:
    if name in _STAND_INS:
        raise Refusal(
            "loss_not_linear_odd",
            f"The {name} loss is not linear-odd, so it cannot be learned from μ. Use {quote(_STAND_INS[name])}.",
            pointer("loss"),
        )
    if name not in _BY_NAME:
        raise Refusal("unknown_loss", f"There is no loss {quote(name)}. {suggestion(name, _BY_NAME)}", pointer("loss"))
    if rho is None:
        return _BY_NAME[name]
    if name != Rho.name:
        raise Refusal(
            "rho_without_rho_loss",
            f"`rho` is the slope of the 'rho' loss, and the loss is {quote(name)}. Leave it out, or change the loss.",
            pointer("rho"),
        )
    return Rho(rho)
