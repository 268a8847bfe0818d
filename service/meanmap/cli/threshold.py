"""`meanmap threshold MODEL P`: a copy of a model that answers at another threshold."""

import argparse

from meanmap.cli.calling import add_url, in_plain_words
from meanmap.cli.environment import Commands
from meanmap.cli.fit import add_alias, hand_over


def add_commands(commands: Commands) -> None:
    summary = "copy a model of two classes with another threshold, and print the copy's id"
    command = commands.add_parser("threshold", help=summary, description=summary, allow_abbrev=False)
    command.add_argument("model", metavar="MODEL", help="a model's id, or an alias")
    command.add_argument(
        "threshold", type=float, metavar="P", help="predict the second class at this probability and above"
    )
    add_alias(command)
    add_url(command)
    command.set_defaults(run=_threshold)


def _threshold(flags: argparse.Namespace) -> None:
    from meanmap.client import Client

    with in_plain_words(), Client(flags.url) as client:
        hand_over(client, client.with_threshold(flags.model, flags.threshold), flags.alias)
