"""`meanmap predict MODEL FILE`: a CSV line for each row, with the columns that a batch prediction would give."""

import argparse
import json
import shutil
import sys
import tempfile
from contextlib import closing, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING

from meanmap.cli.calling import add_file_and_flags, in_plain_words, say
from meanmap.cli.environment import Commands
from meanmap.core.names import match, quote, suggestion
from meanmap.core.problems import Refusal

if TYPE_CHECKING:
    from meanmap.client.scoring import Scoring


def add_commands(commands: Commands) -> None:
    summary = "score a file of any size on a running service, and print CSV"
    command = commands.add_parser("predict", help=summary, description=summary, allow_abbrev=False)
    command.add_argument("model", metavar="MODEL", help="a model's id, or an alias")
    add_file_and_flags(command)
    command.add_argument(
        "--keep",
        action="append",
        metavar="COLUMN",
        help="copy this column; may be repeated (default: every column that the model does not read, such as ids)",
    )
    command.add_argument("-o", "--output", type=Path, metavar="FILE", help="(default: standard output)")
    command.set_defaults(run=_predict)


def _predict(flags: argparse.Namespace) -> None:
    from meanmap.client.connection import Connection
    from meanmap.client.scoring import Scoring

    if flags.output and (flags.output.is_dir() or not flags.output.parent.is_dir()):
        raise Refusal("unusable_file", f"Can't write {flags.output}. Name a file in a folder that exists.")
    # Nothing is written until every row has its answer, so a failure never leaves what looks like a whole result.
    with in_plain_words(), closing(Connection(flags.url)) as connection, tempfile.TemporaryFile() as whole:
        scoring = Scoring(connection, flags.model, progress=None)
        _write(scoring, flags, whole)
        whole.seek(0)
        with flags.output.open("wb") if flags.output else nullcontext(sys.stdout.buffer) as output:
            shutil.copyfileobj(whole, output)
            output.flush()
    say(f"Scored {scoring.done:,} rows with {scoring.model}.")


def _write(scoring: "Scoring", flags: argparse.Namespace, file: IO[bytes]) -> None:
    import pyarrow as pa

    from meanmap.core.prediction_columns import prediction_columns
    from meanmap.tables import csv_lines

    for rows, answer in scoring.of_file(flags.file, flags.options or {}):
        kept = {name: rows[name].combine_chunks() for name in _kept(flags.keep, rows.column_names, scoring.input_names)}
        texts = {value: value if isinstance(value, str) else json.dumps(value) for value in answer["classes"]}
        labels = [texts[label] for label in answer["labels"]]
        columns = prediction_columns(answer["classes"], labels, answer["scores"], answer["probabilities"], kept)
        ours = {name: pa.array(values) for name, values in columns.items()}
        if not file.tell():
            file.write(csv_lines(pa.array([name]) for name in kept | ours))
        file.write(csv_lines((kept | ours).values()))


def _kept(asked: list[str] | None, offered: list[str], inputs: list[str]) -> list[str]:
    if asked is None:
        read = set(match(inputs, offered).values())
        return [name for name in offered if name not in read]
    found = match(asked, offered)
    for name in set(asked) - found.keys():
        raise Refusal(
            "unknown_column", f"--keep names {quote(name)}, which is not a column. {suggestion(name, offered)}"
        )
    return [found[name] for name in asked]
