"""The base of everything that users write in a request."""

from pydantic import BaseModel, ConfigDict


class Spec(BaseModel):
    """Unknown fields, NaN and infinities are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
