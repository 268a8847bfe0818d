"""The architectures. A new one is a folder beside this file and an entry in `ARCHITECTURES`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, TypeAlias, Union, get_args

from pydantic import Field

from meanmap.core.links import Link
from meanmap.core.matrix import Floats
from meanmap.models.additive import Additive
from meanmap.models.auto import Auto
from meanmap.models.learner import Learner
from meanmap.models.linear.learner import Linear
from meanmap.models.networks.mlp import Mlp
from meanmap.models.networks.resnet import ResNet
from meanmap.models.networks.sequences import Lstm, WordEmbedding
from meanmap.models.predictor import Predictor
from meanmap.models.trees.learner import Trees
from meanmap.optim.options import Options

ARCHITECTURES: tuple[type[Learner], ...] = (Linear, Additive, Trees, Auto, Mlp, ResNet, WordEmbedding, Lstm)

if TYPE_CHECKING:  # a type checker cannot read a union that is built at run time, and callers need only the base
    AnyLearner: TypeAlias = Learner
else:
    AnyLearner = Annotated[Union[ARCHITECTURES], Field(discriminator="name")]  # noqa: UP007

LEARNERS = {get_args(learner.model_fields["name"].annotation)[0]: learner for learner in ARCHITECTURES}


LINEAR: Learner = Linear()


class Recipe(Options):
    """Everything that the user chooses for step 2."""

    architecture: AnyLearner = LINEAR


def from_layers(layers: Sequence[Floats], link: Link | None) -> Predictor:
    """The inverse of `Predictor.layers`. Version 1 of the stored form names no architecture."""
    learner = Linear if len(layers) == 1 else Mlp
    return learner.load({str(number): layer for number, layer in enumerate(layers)}, link)
