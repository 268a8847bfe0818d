"""A problem as a page, for a request that a person made."""

from urllib.parse import urlsplit

from fastapi.responses import HTMLResponse
from starlette.datastructures import Headers, QueryParams
from starlette.types import Scope

from meanmap.api.pages.rendering import render
from meanmap.api.pages.shell.addresses import local_path, own_path
from meanmap.api.paths import is_in_console, route_path
from meanmap.core.problems import Problem

UNKNOWN_KEY = "This key is unknown or has been revoked. Check that you copied all of it."

_HEADINGS = {
    403: "That is not allowed",
    404: "There is no such page",
    405: "That cannot be done here",
    408: "The upload stopped",
    409: "That cannot be done now",
    413: "That is too large",
    429: "The service is busy",
    500: "Something went wrong",
    503: "The service is not available",
    507: "The service has no room left",
}
# In place of details that are written for a program's author.
_DETAILS = {
    "not_found": "Check the address. If it led to a dataset, a model or a result, that may have been deleted.",
    "method_not_allowed": "This address does not take that kind of request. Start from the page that has the form.",
}


def _is_navigation(scope: Scope) -> bool:
    """Every browser asks for XHTML when it opens a page. Plain `text/html` is also what Java's client asks for."""
    return "application/xhtml+xml" in Headers(scope=scope).get("accept", "")


def wants_page(scope: Scope) -> bool:
    path = route_path(scope)
    is_page = path in ("", "/", "/docs") or (path.startswith("/v1/models/") and path.endswith("/report"))
    accepts_html = "text/html" in Headers(scope=scope).get("accept", "")
    return is_in_console(scope) or _is_navigation(scope) or (is_page and accepts_html)


def signs_in_by_form(scope: Scope) -> bool:
    """Offered Basic authentication, a browser would cover our form with its own prompt. `?basic` asks for that."""
    return _is_navigation(scope) and "basic" not in QueryParams(scope["query_string"])


def failure_page(scope: Scope, problem: Problem, status: int) -> HTMLResponse:
    if status == 401 and "meanmap.scopes" in scope:  # without them, the service has no keys to sign in with
        had_key = "authorization" in Headers(scope=scope)
        return sign_in_page(scope, _where_they_were(scope), UNKNOWN_KEY if had_key else None, status)
    if problem.code == "insufficient_scope":
        return sign_in_page(scope, _where_they_were(scope), f"{problem.detail} Sign in with another key.", status)
    values = {
        "heading": _HEADINGS.get(status, "That did not work"),
        "detail": _DETAILS.get(problem.code, problem.detail),
        "code": problem.code,
        "status": status,
        "may_resend": scope["method"] == "POST" and status != 403,
    }
    return render(scope, "failure.html", values, status)


def sign_in_page(scope: Scope, then: str, error: str | None = None, status: int = 200) -> HTMLResponse:
    return render(scope, "sign_in.html", {"then": then, "error": error}, status)


def _where_they_were(scope: Scope) -> str:
    """For a form that was sent, the page that it was on."""
    if scope["method"] in ("GET", "HEAD"):
        return own_path(scope)
    try:
        page = urlsplit(Headers(scope=scope).get("referer", ""))
    except ValueError:
        return "/"
    return local_path(page.path.removeprefix(scope["root_path"]) + (f"?{page.query}" if page.query else ""))
