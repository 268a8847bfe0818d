"""The way round FastAPI for predictions, where its routing and middleware would cost more than the scoring does.

These endpoints take a request and give a response, so they can be called as they are, behind the same gate. They stay
on their routers too, for the OpenAPI document and for the answer to a wrong method.
"""

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from meanmap.api.gate import Gate
from meanmap.api.inference import routes as inference
from meanmap.api.paths import route_path
from meanmap.api.replica import Replica
from meanmap.api.routes import predictions

_ROUTES = [
    route
    for router in (predictions.router, inference.router)
    for route in router.routes
    if isinstance(route, APIRoute) and route.methods == {"POST"}
]


class Shortcut:
    def __init__(self, app: ASGIApp, replica: Replica) -> None:
        self._app, self._gate, self._prefix = app, Gate(_call_endpoint, replica), replica.settings.root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST":
            scope["root_path"] = self._prefix
            path = route_path(scope)
            for route in _ROUTES:
                if found := route.path_regex.fullmatch(path):
                    scope["route"], scope["path_params"] = route, found.groupdict()
                    return await self._gate(scope, receive, send)
        return await self._app(scope, receive, send)


async def _call_endpoint(scope: Scope, receive: Receive, send: Send) -> None:
    response = await scope["route"].endpoint(Request(scope, receive))
    await response(scope, receive, send)
