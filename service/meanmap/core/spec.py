"""The base of everything that users write in a request."""

from typing import Any

from pydantic import ConfigDict, model_validator
from pydantic_core import PydanticCustomError

from meanmap.core.described import Described
from meanmap.core.names import quote, suggestion


class Spec(Described):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_the_nearest_field(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for name in given:
                if name not in known:
                    detail = f"There is no field {quote(name)}. {suggestion(str(name), known)}"
                    raise PydanticCustomError("unknown_field", "{detail}", {"field": name, "detail": detail})
        return given
