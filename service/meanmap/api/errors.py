"""Problems as HTTP answers: RFC 9457 everywhere but under /v2, whose protocol has a shape of its own."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, TypeVar

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.types import Scope

from meanmap.core import problems
from meanmap.core.names import quote, suggestion
from meanmap.core.problems import Failure, Place, Problem, Refusal, pointer

PROBLEM_JSON = "application/problem+json"


class Stalled(Problem):
    """The caller stopped sending."""


STATUSES: dict[type[Problem], int] = {
    problems.Unauthenticated: 401,
    problems.Forbidden: 403,
    problems.NotFound: 404,
    Stalled: 408,
    problems.Conflict: 409,
    problems.Stale: 412,
    problems.TooLarge: 413,
    problems.Refusal: 422,
    problems.Busy: 429,
    problems.Unavailable: 503,
    problems.StorageFull: 507,
}
_MOST_PLACES = 20

Checked = TypeVar("Checked", bound=BaseModel)


def route_path(scope: Scope) -> str:
    """The path without the prefix that the service is mounted under, which a proxy may or may not have removed."""
    path: str = scope["path"]
    prefix = scope.get("root_path")
    return path.removeprefix(prefix) if prefix and f"{path}/".startswith(f"{prefix}/") else path


def answer(scope: Scope, problem: Problem, status: int | None = None, headers: Mapping[str, str] = {}) -> Response:
    status = status or STATUSES.get(type(problem), 500)
    response: Response
    if f"{route_path(scope)}/".startswith("/v2/"):
        status = 400 if status == 422 else status
        response = Response(orjson.dumps({"error": problem.detail}), status, headers, "application/json")
    else:
        title, places = HTTPStatus(status).phrase, list(problem.places)
        failure = Failure(title=title, status=status, code=problem.code, detail=problem.detail, errors=places)
        response = Response(failure.model_dump_json(), status, headers, PROBLEM_JSON)
    if status in (429, 503):
        response.headers["Retry-After"] = "2"
    if status == 401:
        response.headers.append("WWW-Authenticate", "Bearer")
        response.headers.append("WWW-Authenticate", 'Basic realm="meanmap: the password is a key", charset="UTF-8"')
    return response


def validated(model: type[Checked], given: object) -> Checked:
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise _refusal(error.errors(), given) from error


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(Problem)
    async def ours(request: Request, problem: Problem) -> Response:
        return answer(request.scope, problem)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        errors = error.errors()
        given = error.body if errors[0]["loc"][0] == "body" else dict(request.query_params)
        return answer(request.scope, _refusal([{**each, "loc": each["loc"][1:]} for each in errors], given))

    @app.exception_handler(HTTPException)
    async def the_frameworks(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, Problem):  # FastAPI wraps whatever reading a body raises
            return answer(request.scope, error.__cause__)
        detail = f"{error.detail}: {request.method} {quote(request.scope['path'])}. The routes are listed at /docs."
        problem = Problem(HTTPStatus(error.status_code).name.lower(), detail)
        return answer(request.scope, problem, error.status_code, error.headers or {})


def _refusal(errors: Sequence[Mapping[str, Any]], given: object) -> Refusal:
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
        case "model_type" | "model_attributes_type" | "dict_type":
            return "This should be a JSON object."
    return str(error["msg"]).removeprefix("Value error, ").rstrip(".?") + ("?" if error["msg"].endswith("?") else ".")
