"""`architecture: auto`. It is no model of its own: the winner of a `contest` is fitted as if it had been named."""

from collections.abc import Sequence
from typing import Literal

from meanmap.models.additive import Additive
from meanmap.models.learner import Contender
from meanmap.models.linear.learner import Linear, LinearInFeatures
from meanmap.models.trees.learner import Trees


class Auto(LinearInFeatures):
    """`linear`, unless `additive` or `trees` clearly explains held-out supervision better. `selection` says why."""

    name: Literal["auto"]

    learns_from_sums = True

    def contenders(self) -> Sequence[Contender]:
        return Linear(), Additive(name="additive"), Trees(name="trees")
