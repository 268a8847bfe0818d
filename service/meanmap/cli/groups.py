"""`meanmap groups MODEL --by COLUMN`: a CSV line for each group and class."""

import argparse
import sys
import textwrap
from pathlib import Path

from meanmap.cli.calling import add_url, in_plain_words, say
from meanmap.cli.environment import Commands
from meanmap.core.group_columns import group_columns


def add_commands(commands: Commands) -> None:
    summary = "estimate each group's share of each class in a model's own data, and print CSV"
    command = commands.add_parser("groups", help=summary, description=summary, allow_abbrev=False)
    command.add_argument("model", metavar="MODEL", help="a model's id, or an alias")
    command.add_argument(
        "--by", action="append", required=True, metavar="COLUMN", help="the column of groups; may be repeated"
    )
    command.add_argument("--by-bag", type=Path, metavar="FILE", help="also write each bag's shares to this CSV file")
    add_url(command)
    command.set_defaults(run=_groups)


def _groups(flags: argparse.Namespace) -> None:
    from meanmap.client import Client
    from meanmap.tables.export import csv_of

    with in_plain_words(), Client(flags.url) as client:
        estimate = client.group_estimates(flags.model, flags.by)
        if flags.by_bag:
            table = client.output(estimate)
            flags.by_bag.write_bytes(csv_of(table.column_names, [column.to_pylist() for column in table.columns]))
        sys.stdout.buffer.write(csv_of(*group_columns(estimate)))
        sys.stdout.buffer.flush()
    say(textwrap.fill(estimate["assumes"], 100))
