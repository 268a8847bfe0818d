"""Signing in with a key, and out."""

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from meanmap.api.access import COOKIE, fresh_snapshot, lacks
from meanmap.api.bodies import chunks
from meanmap.api.pages.failures import UNKNOWN_KEY, sign_in_page
from meanmap.api.pages.shell.addresses import local_path
from meanmap.api.pages.shell.forms import plain_form
from meanmap.api.pages.shell.visits import Visit, Visiting
from meanmap.api.paths import SIGN_IN, SIGN_OUT
from meanmap.app.serving import sign_ins
from meanmap.app.serving.keys import digest
from meanmap.core.problems import TooLarge

router = APIRouter(include_in_schema=False)

_MOST_BYTES = 64 * 1024  # anyone may post here


@router.get(SIGN_IN)
def ask_for_key(visit: Visiting) -> Response:
    then = local_path(visit.query.text("next"))
    return sign_in_page(visit.request.scope, then) if visit.replica.catalog.snapshot.needs_key else visit.redirect(then)


@router.post(SIGN_IN)
async def sign_in(visit: Visiting) -> Response:
    request, body = visit.request, b""
    async for chunk in chunks(request, "max_body_bytes"):
        if len(body := body + chunk) > _MOST_BYTES:
            raise TooLarge("body_too_large", "That is too long to be a key. Paste the key alone.")
    form, snapshot = plain_form(body), await fresh_snapshot(visit.replica)
    then, presented = local_path(form.text("next")), digest(form.text("key").strip().encode())
    if not snapshot.needs_key:
        return visit.redirect(then)
    if presented not in snapshot.scopes:
        page = sign_in_page(request.scope, then, UNKNOWN_KEY, 401)
        page.headers["WWW-Authenticate"] = "Bearer"
        return page
    if "read" not in snapshot.scopes[presented]:
        return sign_in_page(request.scope, then, f"{lacks('read').detail} Sign in with another key.", 403)
    await run_in_threadpool(_end_any_sign_in, visit)
    token = await run_in_threadpool(sign_ins.sign_in, visit.workspace, presented)
    return _with_cookie(visit, then, token, sign_ins.SIGN_IN_SECONDS)


@router.post(SIGN_OUT)
def sign_out(visit: Visiting) -> Response:
    _end_any_sign_in(visit)
    return _with_cookie(visit, SIGN_IN, "", 0)


def _end_any_sign_in(visit: Visit) -> None:
    if token := visit.request.cookies.get(COOKIE):
        sign_ins.sign_out(visit.workspace, token)


def _with_cookie(visit: Visit, then: str, token: str, seconds: int) -> Response:
    """It is `Lax` so that a link to a report opens. Forms from other origins are refused whatever they carry."""
    response, is_secure = visit.redirect(then), visit.request.url.scheme == "https"
    path = visit.replica.settings.root_path or "/"
    response.set_cookie(COOKIE, token, seconds, path=path, secure=is_secure, httponly=True, samesite="lax")
    return response
