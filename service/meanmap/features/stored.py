"""The stored form of an encoder, which is also part of an exported model.

version 1   its inputs, each by a transformer in `_RELEASED`
version 2   any transformer, `bounds` on an input, and crosses. Only what version 1 cannot hold is written so.
"""

from typing import Any, Literal

from pydantic import Field, ValidationError

from meanmap.core.names import quote
from meanmap.core.problems import Refusal
from meanmap.core.spec import Spec
from meanmap.features.crosses import MOST_CROSSES, Cross
from meanmap.features.transformers import (
    Boolean,
    Category,
    Date,
    EmbeddedText,
    HashedText,
    Input,
    Number,
    Sparse,
    Vector,
)
from meanmap.features.transformers.raw import RawTransformer

_MOST_FEATURES = 2**26
_RELEASED = frozenset({Number, Boolean, Date, Vector, Category, HashedText, Sparse})


class StoredEncoder(Spec):
    version: Literal[1, 2]
    inputs: tuple[Input, ...] = Field(min_length=1)
    crosses: tuple[Cross, ...] | None = Field(default=None, min_length=1, max_length=MOST_CROSSES)
    only_crosses: bool | None = None

    def fault(self) -> str | None:
        if len({item.name.strip() for item in self.inputs}) < len(self.inputs):
            return "two inputs have one name"
        if sum(item.sparse_width for item in self.inputs) > _MOST_FEATURES:
            return f"it has over {_MOST_FEATURES:,} features"
        if self.version != (needed := _version(self.inputs, self.crosses or ())):
            return f"what it holds is written as version {needed}"
        if len(self.inputs) > 1 and any(isinstance(item, RawTransformer) for item in self.inputs):
            return "a column that a network reads as it is must be the only one"
        if self.only_crosses and not self.crosses:
            return "it has only crosses, and lists none"
        if len({item.model for item in self.inputs if isinstance(item, EmbeddedText)}) > 1:
            return "its columns are embedded by different models"
        inputs = {item.name: item for item in self.inputs}
        return next(filter(None, (cross.fault(inputs) for cross in self.crosses or ())), None)


def _version(inputs: tuple[Input, ...], crosses: tuple[Cross, ...]) -> Literal[1, 2]:
    bounded = any(getattr(item, "bounds", None) for item in inputs)
    return 1 if not crosses and not bounded and _RELEASED.issuperset(map(type, inputs)) else 2


def dump_encoder(inputs: tuple[Input, ...], crosses: tuple[Cross, ...], only_crosses: bool) -> dict[str, Any]:
    if crosses:
        stored = StoredEncoder(version=2, inputs=inputs, crosses=crosses, only_crosses=only_crosses)
    else:
        stored = StoredEncoder(version=_version(inputs, crosses), inputs=inputs)
    return stored.model_dump(mode="json", exclude_none=True)


def load_encoder(document: Any) -> StoredEncoder:
    cause: str | None
    try:
        stored = StoredEncoder.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{quote('.'.join(map(str, first['loc'])))}: {first['msg'][:200]}"
    else:
        if (cause := stored.fault()) is None:
            return stored
    raise Refusal("invalid_encoder", f"The model's encoder is not valid ({cause}). Export the model again.")
