from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from meanmap.core.described import Described

Item = TypeVar("Item")


class Parent(Described):
    kept: int
    """On two
    lines."""
    redeclared: int
    """Lost."""


class Child(Parent, Generic[Item]):
    redeclared: float
    from_: Item = Field(alias="from")
    """Under its alias."""
    stated: int = Field(description="This wins.")
    """Not this."""


class EagerParent(BaseModel, use_attribute_docstrings=True):
    kept: int
    """On two
    lines."""
    redeclared: int
    """Lost."""


class EagerChild(EagerParent, Generic[Item]):
    redeclared: float
    from_: Item = Field(alias="from")
    """Under its alias."""
    stated: int = Field(description="This wins.")
    """Not this."""


def test_the_schemas_are_those_of_pydantics_own_reading():
    for ours, theirs in ((Child, EagerChild), (Child[int], EagerChild[int])):
        for mode in ("validation", "serialization"):
            assert ours.model_json_schema(mode=mode)["properties"] == theirs.model_json_schema(mode=mode)["properties"]
    assert Child.model_json_schema()["properties"]["kept"]["description"] == "On two\nlines."
