"""`meanmap keys create | list | revoke`. They go to the database, so they need no key themselves."""

import argparse
import sys
import time
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from meanmap.cli.environment import Commands, open_workspace
from meanmap.core.problems import Refusal

if TYPE_CHECKING:
    from sqlalchemy.orm import Session


def add_commands(commands: Commands) -> None:
    actions = commands.add_parser("keys", help="make, list and revoke API keys").add_subparsers(required=True)
    create = actions.add_parser("create", help="make a key and print it, this once")
    create.add_argument("name", nargs="?", default="", help="what it is for")
    create.add_argument(
        "--scopes", action="append", metavar="LIST", help="any of predict, read and write, with commas (default: all)"
    )
    create.set_defaults(run=_create)
    actions.add_parser("list", help="show the keys, without their secrets").set_defaults(run=_list)
    revoke = actions.add_parser("revoke", help="stop a key working, on every replica within two seconds")
    revoke.add_argument("key", help="its id or name")
    revoke.set_defaults(run=_revoke)


def _transaction() -> "AbstractContextManager[Session]":
    from meanmap.store.schema import migrate, require_current

    database = open_workspace().database
    (migrate if database.file else require_current)(database)  # a key may be wanted before the first `serve`
    return database.transaction()


def _create(arguments: argparse.Namespace) -> None:
    from meanmap.app.serving.keys import SCOPES, create_key
    from meanmap.core.names import quote, suggestion

    asked = [scope.strip() for scope in ",".join(arguments.scopes or SCOPES).split(",")]
    for scope in set(asked) - set(SCOPES):
        raise Refusal("unknown_scope", f"There is no scope {quote(scope)}. {suggestion(scope, SCOPES)}")
    with _transaction() as session:
        key, secret = create_key(session, arguments.name, [scope for scope in SCOPES if scope in asked])
    print(f"Made {key.id} ({', '.join(key.scopes)}). It is not shown again:", file=sys.stderr)
    print(secret)
    _let_replicas_notice()


def _list(_: argparse.Namespace) -> None:
    from meanmap.app.serving.keys import list_keys

    with _transaction() as session:
        for key in list_keys(session):
            made, state = datetime.fromtimestamp(key.created_at, UTC), "revoked" if key.revoked_at else "active"
            print(f"{key.id}  {made:%Y-%m-%d}  {state:7}  {','.join(key.scopes):18}  {key.name}")


def _revoke(arguments: argparse.Namespace) -> None:
    from meanmap.app.serving.keys import revoke_key

    with _transaction() as session:
        key = revoke_key(session, arguments.key)
    _let_replicas_notice()
    print(f"Revoked {key.id}.")


def _let_replicas_notice() -> None:
    """So that, in the ordinary course, a script's next line finds the change in force."""
    from meanmap.app.serving.keys import REFRESH_SECONDS

    time.sleep(1.5 * REFRESH_SECONDS)
