"""Models whose fields are described by the docstrings that follow them.

pydantic's `use_attribute_docstrings` reads them as each class is defined, which takes a third of the time that this
package does to import. Here they are read only when a JSON schema is asked for.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise

from pydantic import BaseModel, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema


class Described(BaseModel):
    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler, /) -> JsonSchemaValue:
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema).get("properties", {})
        for name, description in descriptions(cls).items():
            if (key := cls.model_fields[name].alias or name) in properties:
                properties[key]["description"] = description
        return schema


def descriptions(model: type[BaseModel]) -> dict[str, str]:
    """By field. The class that last declared a field describes it."""
    found = {}
    for name, field in model.model_fields.items():
        owner = next(each for each in model.__mro__ if name in inspect.get_annotations(each))
        if description := field.description or _docstrings(owner.__module__).get((owner.__name__, name)):
            found[name] = description
    return found


@cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    """By class and attribute."""
    found = {}
    for node in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(node, ast.ClassDef):
            for pair in pairwise(node.body):
                match pair:
                    case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[node.name, name] = inspect.cleandoc(text)
    return found
