"""What pydantic finds wrong with a request, as one refusal that names each place."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from meanmap.core.names import quote, suggestion
from meanmap.core.problems import Place, Refusal, pointer

Checked = TypeVar("Checked", bound=BaseModel)

_MOST_PLACES = 20


def validated(model: type[Checked], given: object) -> Checked:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise as_refusal(error.errors(), given) from error


def as_refusal(errors: Sequence[Mapping[str, Any]], given: object) -> Refusal:
    """One refusal for pydantic's errors. Of a union's many complaints, the deepest is most likely the one meant."""
    found = [(_path(error, given), error) for error in errors[: 10 * _MOST_PLACES]]
    found.sort(key=lambda pair: -len(pair[0]))
    messages: dict[str | None, dict[str, None]] = {}
    for path, error in found:
        messages.setdefault(pointer(*path).pointer, {})[_message(error)] = None
    places = [Place(pointer=where, detail=" Or: ".join(said)) for where, said in messages.items()][:_MOST_PLACES]
    first, kind = places[0], found[0][1]["type"]
    code = kind if kind in ("unknown_field", "loss_not_linear_odd") else "invalid_request"
    return Refusal(code, f"At {first.pointer}: {first.detail}" if first.pointer else str(first.detail), *places)


def _path(error: Mapping[str, Any], given: Any) -> list[str | int]:
    """pydantic's location, less the names of union members, which are no part of the request."""
    path: list[str | int] = []
    steps = error["loc"]
    for step in steps[:-1] if error["type"] == "missing" else steps:
        if isinstance(given, dict) and step in (given.get("kind"), given.get("name")):
            # The member's tag, which may also be a field's name (`proportions`), so it is dropped once met.
            given = {key: value for key, value in given.items() if key not in ("kind", "name")}
        elif (isinstance(given, dict) and step in given) or (isinstance(given, list) and step in range(len(given))):
            path.append(step)
            given = given[step]
    if error["type"] == "missing":
        path.extend(steps[-1:])
    elif error["type"] == "unknown_field":
        path.append(error["ctx"]["field"])
    return path


def _message(error: Mapping[str, Any]) -> str:
    context = error.get("ctx", {})
    match error["type"]:
        case "missing":
            return "This is required." if error["loc"] else "Send a JSON object as the body."
        case "union_tag_invalid":
            tags = context["expected_tags"].replace("'", "").split(", ")
            return f"{quote(context['tag'])} is no {context['discriminator']}. {suggestion(context['tag'], tags)}"
        case "union_tag_not_found":
            return f"The field {context['discriminator']} is required."
        case "model_attributes_type" if isinstance(error["input"], str) and error["loc"][-1:] == ("architecture",):
            return 'This should be a JSON object, such as {"name": "trees"}.'
        case "model_type" | "model_attributes_type" | "dict_type":
            return "This should be a JSON object."
    return str(error["msg"]).removeprefix("Value error, ").rstrip(".?") + ("?" if error["msg"].endswith("?") else ".")
