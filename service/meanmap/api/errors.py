"""Problems as HTTP answers: a page for a person, RFC 9457 for a program, and under /v2 that protocol's own shape."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import Scope

from meanmap.api.methods import allowed_methods
from meanmap.api.pages.failures import failure_page, signs_in_by_form, wants_page
from meanmap.api.paths import route_path as route_path
from meanmap.core import problems
from meanmap.core.names import quote
from meanmap.core.problems import Failure, Problem
from meanmap.core.validation_errors import as_refusal
from meanmap.logs import facts
from meanmap.store.scratch import as_full_disk

log = logging.getLogger("meanmap.requests")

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


def status_of(problem: Problem) -> int:
    return STATUSES.get(type(problem), 500)


def answer(scope: Scope, problem: Problem, status: int | None = None, headers: Mapping[str, str] = {}) -> Response:
    status = status or status_of(problem)
    response: Response
    if wants_page(scope):
        response = failure_page(scope, problem, status)
        response.headers.update(headers)
    elif f"{route_path(scope)}/".startswith("/v2/"):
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
    if status == 401 and not signs_in_by_form(scope):
        response.headers.append("WWW-Authenticate", 'Basic realm="meanmap: the password is a key", charset="UTF-8"')
    return response


def as_problem(error: Exception, request_id: str) -> Problem:
    """Anything unforeseen is logged."""
    if problem := error if isinstance(error, Problem) else as_full_disk(error):
        return problem
    log.error("request raised", exc_info=error, extra=facts(request_id=request_id))
    return Problem("internal_error", f"This is a fault in meanmap. Please report it, with the log for {request_id}.")


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(Problem)
    async def ours(request: Request, problem: Problem) -> Response:
        return answer(request.scope, problem)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        errors = error.errors()
        given = error.body if errors[0]["loc"][0] == "body" else dict(request.query_params)
        return answer(request.scope, as_refusal([{**each, "loc": each["loc"][1:]} for each in errors], given))

    @app.exception_handler(HTTPException)
    async def the_frameworks(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, Problem):  # FastAPI wraps whatever reading a body raises
            return answer(request.scope, error.__cause__)
        detail = f"{error.detail}: {request.method} {quote(request.scope['path'])}. The routes are listed at /docs."
        problem = Problem(HTTPStatus(error.status_code).name.lower(), detail)
        headers = {"Allow": ", ".join(allowed_methods(request.scope))} if error.status_code == 405 else error.headers
        return answer(request.scope, problem, error.status_code, headers or {})
