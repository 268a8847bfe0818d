"""`meanmap rename`: give a dataset or a model another name, or other metadata."""

import argparse

from meanmap.cli.calling import add_url, in_plain_words, json_object
from meanmap.cli.environment import Commands
from meanmap.core.problems import Refusal


def add_commands(commands: Commands) -> None:
    summary = "give a dataset or a model another name, or other metadata"
    command = commands.add_parser("rename", help=summary, description=summary, allow_abbrev=False)
    command.add_argument("reference", metavar="ID", help="a dataset's or a model's id, or an alias")
    command.add_argument("name", nargs="?", metavar="NAME")
    command.add_argument("--metadata", type=json_object, metavar="JSON", help="replaces all that it has")
    add_url(command)
    command.set_defaults(run=_rename)


def _rename(flags: argparse.Namespace) -> None:
    from meanmap.client import Client

    if flags.name is None and flags.metadata is None:
        raise Refusal("invalid_flags", "Give a NAME, or --metadata, or both.")
    with in_plain_words(), Client(flags.url) as client:
        client.rename(flags.reference, flags.name, metadata=flags.metadata)
