"""The kinds of supervision. A new kind is one file here and one entry in `KINDS`."""

from typing import TYPE_CHECKING, Annotated, TypeAlias, Union

from pydantic import Field

from meanmap.learn.supervision.base import Descriptor
from meanmap.learn.supervision.labels import Labels
from meanmap.learn.supervision.mean_operator import MeanOperator
from meanmap.learn.supervision.noise_rates import NoiseRates
from meanmap.learn.supervision.peers import Peers
from meanmap.learn.supervision.positive_unlabeled import PositiveUnlabeled
from meanmap.learn.supervision.proportions import Proportions
from meanmap.learn.supervision.transition_matrix import TransitionMatrix
from meanmap.learn.supervision.unknown_noise import UnknownNoise

KINDS: tuple[type[Descriptor], ...] = (
    Labels,
    Proportions,
    NoiseRates,
    TransitionMatrix,
    UnknownNoise,
    PositiveUnlabeled,
    MeanOperator,
    Peers,
)

if TYPE_CHECKING:  # a type checker cannot read a union that is built at run time, and callers need only the base
    Supervision: TypeAlias = Descriptor
else:
    Supervision = Annotated[Union[KINDS], Field(discriminator="kind")]  # noqa: UP007
