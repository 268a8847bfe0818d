"""`serve`, `api`, `worker`, `migrate` and `openapi`."""

import argparse
import sys

from meanmap.cli.environment import Commands, open_workspace
from meanmap.processes import import_arrow_on_malloc


def add_commands(commands: Commands) -> None:
    for name, run, summary in (
        ("serve", _serve, "migrate, then run the API and a worker"),
        ("api", _api, "run the API alone"),
    ):
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument(
            "--host", default="127.0.0.1", help="an address other than loopback needs a key (default: %(default)s)"
        )
        command.add_argument("--port", type=int, default=8000, help="(default: %(default)s)")
        command.set_defaults(run=run)
    commands.add_parser("worker", help="run jobs").set_defaults(run=_worker)
    commands.add_parser("migrate", help="create or upgrade the database's schema").set_defaults(run=_migrate)
    commands.add_parser("openapi", help="print the API's description as YAML").set_defaults(run=_openapi)


def _serve(arguments: argparse.Namespace) -> None:
    from meanmap.store.schema import migrate
    from meanmap.worker.companion import worker_alongside

    workspace = open_workspace()
    migrate(workspace.database)
    with worker_alongside(workspace.settings):
        import_arrow_on_malloc()
        from meanmap.api.server import Server  # while the worker starts

        Server(workspace, arguments.host, arguments.port, beside_worker=True).serve_until_stopped()


def _api(arguments: argparse.Namespace) -> None:
    workspace = open_workspace()
    import_arrow_on_malloc()
    from meanmap.api.server import Server  # only now, so that a wrong setting is reported at once

    Server(workspace, arguments.host, arguments.port).serve_until_stopped()


def _worker(_: argparse.Namespace) -> None:
    from meanmap.worker.main import run_worker
    from meanmap.worker.pulse import Pulse

    settings = open_workspace().settings
    run_worker(settings, Pulse(settings.data_dir))


def _migrate(_: argparse.Namespace) -> None:
    from meanmap.store.schema import migrate

    migrate(open_workspace().database)
    print("The schema is up to date.")


def _openapi(_: argparse.Namespace) -> None:
    import orjson
    import yaml

    from meanmap.api.application import create_app

    document = orjson.loads(orjson.dumps(create_app().openapi()))  # a copy shares nothing, so YAML uses no anchors
    sys.stdout.buffer.write(yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=120).encode())
