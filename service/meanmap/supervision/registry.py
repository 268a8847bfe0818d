"""The kinds of supervision. A new one is a folder beside this file and an entry in `KINDS`."""

from typing import TYPE_CHECKING, Annotated, TypeAlias, Union, get_args

from pydantic import Field

from meanmap.supervision.annotators.descriptor import Annotators
from meanmap.supervision.annotators.soft_labels import SoftLabels
from meanmap.supervision.bags.proportions import Proportions
from meanmap.supervision.descriptor import Descriptor
from meanmap.supervision.labels.clean import Labels
from meanmap.supervision.labels.noise_rates import NoiseRates
from meanmap.supervision.labels.positive_unlabeled import PositiveUnlabeled
from meanmap.supervision.labels.transition_matrix import TransitionMatrix
from meanmap.supervision.labels.unknown_noise import UnknownNoise
from meanmap.supervision.marginals.descriptor import Marginals
from meanmap.supervision.parties.peers import Peers
from meanmap.supervision.supplied.mean_operator import MeanOperator

KINDS: tuple[type[Descriptor], ...] = (
    Labels,
    Proportions,
    NoiseRates,
    TransitionMatrix,
    UnknownNoise,
    PositiveUnlabeled,
    MeanOperator,
    Peers,
    Marginals,
    Annotators,
    SoftLabels,
)

if TYPE_CHECKING:  # a type checker cannot read a union that is built at run time, and callers need only the base
    AnyDescriptor: TypeAlias = Descriptor
else:
    AnyDescriptor = Annotated[Union[KINDS], Field(discriminator="kind")]  # noqa: UP007


DESCRIPTORS = {get_args(kind.model_fields["kind"].annotation)[0]: kind for kind in KINDS}
