"""The stored form of an encoder, which is also part of an exported model."""

from typing import Any, Literal

from pydantic import Field, ValidationError

from meanmap.core.names import quote
from meanmap.core.problems import Refusal
from meanmap.core.spec import Spec
from meanmap.features.transformers import Input

_MOST_FEATURES = 2**26


class _Stored(Spec):
    version: Literal[1]
    inputs: tuple[Input, ...] = Field(min_length=1)


def dump_inputs(inputs: tuple[Input, ...]) -> dict[str, Any]:
    return _Stored(version=1, inputs=inputs).model_dump(mode="json", exclude_none=True)


def load_inputs(stored: Any) -> tuple[Input, ...]:
    try:
        inputs = _Stored.model_validate(stored).inputs
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{quote('.'.join(map(str, first['loc'])))}: {first['msg'][:200]}"
    else:
        if len({item.name.strip() for item in inputs}) < len(inputs):
            cause = "two inputs have one name"
        elif sum(item.sparse_width for item in inputs) > _MOST_FEATURES:
            cause = f"it has over {_MOST_FEATURES:,} features"
        else:
            return inputs
    raise Refusal("invalid_encoder", f"The model's encoder is not valid ({cause}). Export the model again.")
