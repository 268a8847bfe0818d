"""What FastAPI leaves out of HTTP's rules on methods: HEAD wherever there is GET, and a whole `Allow`."""

from starlette.routing import Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

METHODS = ("DELETE", "GET", "HEAD", "PATCH", "POST", "PUT")


def allowed_methods(scope: Scope) -> list[str]:
    """Of all the routes at this path, where the router would name only those of the first."""
    asked = {key: scope[key] for key in ("type", "path", "root_path", "headers")}

    def is_routed(method: str) -> bool:
        return any(route.matches(asked | {"method": method})[0] == Match.FULL for route in scope["app"].routes)

    return [method for method in METHODS if is_routed("GET" if method == "HEAD" else method)]


class HeadAsGet:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "HEAD":
            return await self._app(scope, receive, send)

        async def send_head(message: Message) -> None:
            if message["type"] == "http.response.start":
                await send(message)
                await send({"type": "http.response.body"})  # a download takes this for a disconnect, and stops

        as_get = {**scope, "method": "GET"}  # a copy, since the server reads the method too
        try:
            await self._app(as_get, receive, send_head)
        finally:
            scope["route"] = as_get.get("route")
