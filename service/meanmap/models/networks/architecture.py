"""The options that networks share, the limits on their size, and the user's description of dense layers."""

from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field

from meanmap.core.problems import Refusal, pointer
from meanmap.core.spec import Spec

MOST_WEIGHTS = 40_000_000  # every replica holds them, at 8 bytes each
MOST_ACTIVATIONS = 2**26  # in one step; each takes about 16 bytes, with its gradient and its dropout
_USUAL_UNITS, _FEWEST_UNITS, _USUAL_WEIGHTS = 128, 16, 2**23
_STEPS_PER_EPOCH, _BATCH_ROWS = 30, range(16, 256)

_Width = Annotated[int, Field(ge=1, le=4096, strict=True)]
Dropout = Annotated[float, Field(ge=0, le=0.9)]
Epochs = Annotated[int, Field(ge=1, le=10_000)]
LearningRate = Annotated[float, Field(ge=1e-6, le=1)]
BatchSize = Annotated[int, Field(ge=1, le=16_384)]


class DenseLayers(Spec):
    hidden: Annotated[list[_Width], Field(min_length=1, max_length=32)] | None = None
    """The units in each hidden layer. By default one layer of 128, or fewer over very many features."""
    dropout: Dropout = 0.1
    """The share of hidden units that each training step switches off."""
    epochs: Epochs = 200
    """The most passes over the rows. Training stops sooner once held-out supervision no longer improves."""
    learning_rate: LearningRate = 0.01
    batch_size: BatchSize | None = None
    """The rows in a step: 16 to 256 by default, by the size of the data. A bag is never split."""

    def hidden_for(self, width: int) -> list[int]:
        return self.hidden or [max(_FEWEST_UNITS, min(_USUAL_UNITS, _USUAL_WEIGHTS // width))]

    def resolved(self, rows: int, width: int, outputs: int) -> Self:
        """With every default, for that many rows of `width` features. Refuses a network that is too large to serve."""
        hidden = self.hidden_for(width)
        check_size([width, *hidden, outputs])
        batch_size = self.batch_size or usual_batch_size(rows)
        return self.model_copy(update={"hidden": hidden, "batch_size": batch_size})


def count_weights(widths: list[int]) -> int:
    return sum(inputs * outputs for inputs, outputs in pairwise(widths))


def check_size(widths: list[int]) -> None:
    if (weights := count_weights(widths)) > MOST_WEIGHTS:
        detail = (
            f"The network would have {weights:,} weights, and {MOST_WEIGHTS:,} is the most. "
            "Use narrower `hidden` layers, or fewer features."
        )
        raise Refusal("network_too_large", detail, pointer("architecture", "hidden"))


def usual_batch_size(rows: int, most: int = _BATCH_ROWS.stop) -> int:
    return max(_BATCH_ROWS.start, min(most, rows // _STEPS_PER_EPOCH))


def most_rows_in_a_step(activations: int) -> int:
    """`activations` counts the numbers that the layers make of one row."""
    return max(1, MOST_ACTIVATIONS // activations)


def check_step(activations: int, batch_size: int, largest_bag: int, remedy_for_bags: str) -> None:
    """Refuse a step that could not be held in memory. `largest_bag` is 0 if the rows are not in bags."""
    most = most_rows_in_a_step(activations)
    if largest_bag > most:
        detail = (
            f"A network takes each bag in one step. The largest has {largest_bag:,} rows, and this network has room "
            f"for {most:,}. {remedy_for_bags}"
        )
        raise Refusal("bag_too_large", detail, pointer("architecture"))
    if batch_size > most:
        detail = f"This network has room for {most:,} rows in a step. Lower `batch_size`."
        raise Refusal("network_too_large", detail, pointer("architecture", "batch_size"))
