"""The methods of fitting. `method: auto` takes the first in `METHODS` that can follow the recipe."""

from meanmap.learn.methods.alternating import Alternating
from meanmap.learn.methods.bag_likelihood import BagLikelihood
from meanmap.learn.methods.base import Method
from meanmap.learn.methods.forward_correction import ForwardCorrection
from meanmap.learn.methods.networks import BackwardCorrection, NetworkLikelihood
from meanmap.learn.methods.peer_aggregates import CompletedMoments, RadoRidge
from meanmap.learn.methods.two_step import TwoStep

METHODS: tuple[Method, ...] = (
    ForwardCorrection(),
    BagLikelihood(),
    TwoStep(),
    Alternating(),
    CompletedMoments(),
    RadoRidge(),
    NetworkLikelihood(),
    BackwardCorrection(),
)
