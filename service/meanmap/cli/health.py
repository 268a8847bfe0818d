"""`health`: one check for a container, whichever command it runs."""

import argparse
from contextlib import closing, suppress

from meanmap.cli.environment import Commands, read_settings
from meanmap.core.problems import Unavailable


def add_commands(commands: Commands) -> None:
    summary = "exit with 0 if an API on this host is ready, or a worker on it is running"
    command = commands.add_parser("health", help=summary, description=summary)
    command.add_argument("--port", type=int, default=8000, help="the API's (default: %(default)s)")
    command.set_defaults(run=_health)


def _health(arguments: argparse.Namespace) -> None:
    from meanmap.worker.pulse import Pulse

    if not (Pulse(read_settings().data_dir).is_fresh() or _is_ready(arguments.port)):
        detail = f"No API is ready on port {arguments.port}, and no worker is running on this MEANMAP_DATA_DIR."
        raise Unavailable("unhealthy", detail)


def _is_ready(port: int) -> bool:
    from http.client import HTTPConnection, HTTPException

    with suppress(OSError, OverflowError, HTTPException), closing(HTTPConnection("127.0.0.1", port, 3)) as connection:
        connection.request("GET", "/readyz")
        return connection.getresponse().status == 200
    return False
