"""The way round FastAPI for predictions, where its routing and dependencies would cost more than the scoring does.

These endpoints take a request and give a response, so they can be called as they are. They stay on their routers too,
for the OpenAPI document and for the answer to a wrong method.
"""

from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from meanmap.api.inference import routes as inference
from meanmap.api.routes import predictions

_ROUTES = [
    route
    for router in (predictions.router, inference.router)
    for route in router.routes
    if isinstance(route, APIRoute) and route.methods == {"POST"}
]


async def take_shortcut(path: str, scope: Scope, receive: Receive, send: Send) -> bool:
    """Whether this was a prediction, and has been answered."""
    if scope["method"] == "POST":
        for route in _ROUTES:
            if found := route.path_regex.fullmatch(path):
                scope["route"], scope["path_params"] = route, found.groupdict()
                response = await route.endpoint(Request(scope, receive))
                await response(scope, receive, send)
                return True
    return False
