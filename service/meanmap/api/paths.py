"""Which part of the service a request is for."""

from starlette.types import Scope

SIGN_IN, SIGN_OUT = "/console/sign-in", "/console/sign-out"


def route_path(scope: Scope) -> str:
    """The path without the prefix that the service is mounted under, which a proxy may or may not have removed."""
    path: str = scope["path"]
    prefix = scope.get("root_path")
    return path.removeprefix(prefix) if prefix and f"{path}/".startswith(f"{prefix}/") else path


def is_in_console(scope: Scope) -> bool:
    return f"{route_path(scope)}/".startswith("/console/")
