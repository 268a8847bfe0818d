"""`meanmap summarize FILE`. It runs at a party, needs no service, and sends nothing anywhere."""

import argparse
import sys
from pathlib import Path

from meanmap.cli.environment import Commands
from meanmap.core.problems import Refusal


def add_commands(commands: Commands) -> None:
    parser = commands.add_parser(
        "summarize",
        help="write the aggregates that stand in for a party's rows under `peers`",
        epilog="Aggregates are not a privacy guarantee. Read docs/parties.md before you hand them over.",
    )
    parser.add_argument("file", type=Path, help="a table in any format that the service reads")
    parser.add_argument("--column", "--label", required=True, help="the column that holds the labels")
    lists = {
        "shared": "the columns that every party has; only rados need them",
        "include": "use only these columns",
        "exclude": "leave out these columns",
    }
    for name, meaning in lists.items():
        parser.add_argument(f"--{name}", nargs="+", action="extend", metavar="COLUMN", help=meaning)
    parser.add_argument("--estimator", choices=["moment_completion", "rados"], default="moment_completion")
    parser.add_argument(
        "--min-rows", type=int, default=5, metavar="N", help="pool or refuse smaller groups (default: %(default)s)"
    )
    parser.add_argument("--options", default="{}", metavar="JSON", help="how to read the file, as for an upload")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="in place of standard output")
    parser.set_defaults(run=_summarize)


def _summarize(arguments: argparse.Namespace) -> None:
    if not 1 <= arguments.min_rows <= 10_000:
        raise Refusal("invalid_argument", "--min-rows must be from 1 to 10,000.")
    try:
        content = _summary(arguments)
        if arguments.output is None:
            sys.stdout.buffer.write(content)
        else:
            arguments.output.write_bytes(content)
    except OSError as error:
        raise Refusal("unusable_path", f"{error.filename}: {error.strerror}. Check the path.") from error


def _summary(arguments: argparse.Namespace) -> bytes:
    from tempfile import TemporaryDirectory

    from pydantic import ValidationError

    from meanmap.core.limits import Limits
    from meanmap.core.tally import Reading
    from meanmap.features.features import Features
    from meanmap.supervision.parties.holdings import own_names, read_holding
    from meanmap.supervision.parties.summarising import summarise
    from meanmap.tables import Frame, ReadOptions, read_table

    try:
        options = ReadOptions.model_validate_json(arguments.options)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refusal(
            "invalid_argument", " ".join(["--options", *map(str, first["loc"])]) + f": {first['msg']}"
        ) from error
    features = Features(include=arguments.include, exclude=arguments.exclude or [])
    limits = Limits(max_upload_bytes=sys.maxsize, max_expanded_bytes=sys.maxsize)  # nothing is uploaded
    with TemporaryDirectory(prefix="meanmap-") as folder:
        upload = read_table(arguments.file, Path(folder), options, limits, arguments.file.name)
        holding, notices = read_holding(Frame.of(upload), Reading(arguments.column, "label"), features, limits)
        shared = own_names(holding, arguments.shared or [])
        summary, pooling = summarise(holding, arguments.estimator, shared, arguments.min_rows)
    for notice in (*upload.warnings, *notices, *pooling):
        print(f"meanmap: warning: {notice.detail}", file=sys.stderr)
    return summary.model_dump_json(exclude_defaults=True).encode() + b"\n"
