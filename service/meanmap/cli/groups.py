"""`meanmap groups MODEL --by COLUMN`: a CSV line for each group and class."""

import argparse
import sys
import textwrap
from pathlib import Path
from typing import Any

from meanmap.cli.calling import add_url, in_plain_words, say
from meanmap.cli.environment import Commands

_FIGURES = {"share": "value", "low": "low", "high": "high", "least": "least", "most": "most"}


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

    with in_plain_words(), Client(flags.url) as client:
        estimate = client.group_estimates(flags.model, flags.by)
        if flags.by_bag:
            table = client.output(estimate)
            flags.by_bag.write_bytes(_csv(table.column_names, [column.to_pylist() for column in table.columns]))
        lines = [
            [*group["values"].values(), group["rows"], name, *(round(share[each], 4) for each in _FIGURES.values())]
            for group in estimate["groups"]
            for name, share in group["shares"].items()
        ]
        sys.stdout.buffer.write(_csv([*estimate["by"], "rows", "class", *_FIGURES], list(zip(*lines, strict=True))))
        sys.stdout.buffer.flush()
    say(textwrap.fill(estimate["assumes"], 100))


def _csv(names: list[str], columns: list[Any]) -> bytes:
    import pyarrow as pa

    from meanmap.tables import csv_lines

    return bytes(csv_lines(pa.array([name]) for name in names)) + bytes(csv_lines(map(pa.array, columns)))
