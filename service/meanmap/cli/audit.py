"""`meanmap audit MODEL` lists the labels to check, and `meanmap correct MODEL FILE` learns from the answers."""

import argparse
import sys

from meanmap.cli.calling import add_file_and_flags, add_url, in_plain_words, json_object, say
from meanmap.cli.environment import Commands
from meanmap.cli.fit import add_alias, hand_over
from meanmap.core.audit_columns import CORRECT_LABEL
from meanmap.core.problems import Refusal


def add_commands(commands: Commands) -> None:
    summary = "rank a model's training labels, most suspect first, and print CSV to fill in"
    audit = commands.add_parser("audit", help=summary, description=summary, allow_abbrev=False)
    audit.add_argument("model", metavar="MODEL", help="a model's id, or an alias")
    audit.add_argument(
        "--column", action="append", metavar="COLUMN", help="copy this column, such as the text; may be repeated"
    )
    audit.add_argument("--top", type=int, metavar="N", help="print only the N most suspect (default: all)")
    add_url(audit)
    audit.set_defaults(run=_audit)

    summary = "add checked labels to a copy of a model's dataset, fit it again, and print the new model's id"
    correct = commands.add_parser("correct", help=summary, description=summary, allow_abbrev=False)
    correct.add_argument("model", metavar="MODEL", help="a model's id, or an alias")
    add_file_and_flags(correct)
    correct.add_argument(
        "--labels", metavar="COLUMN", help=f"the file's column of true classes (default: {CORRECT_LABEL})"
    )
    correct.add_argument("--key", metavar="COLUMN", help="the column of ids in both (default: the file's `row`)")
    correct.add_argument("--random", action="store_true", help="the rows were picked at random, not as suspects")
    correct.add_argument("--supervision", type=json_object, metavar="JSON", help="in place of the model's own")
    add_alias(correct)
    correct.set_defaults(run=_correct)


def _audit(flags: argparse.Namespace) -> None:
    import pyarrow as pa

    from meanmap.client import Client
    from meanmap.tables import csv_lines

    if flags.top is not None and flags.top < 1:
        raise Refusal("invalid_flags", "--top is a number of rows. Give 1 or more, or leave it out.")
    with in_plain_words(), Client(flags.url) as client:
        ranked = client.audit(flags.model, columns=flags.column or ())
        shown = ranked[: flags.top]
        shown = shown.append_column(CORRECT_LABEL, pa.nulls(len(shown), pa.string()))
        sys.stdout.buffer.write(csv_lines(pa.array([name]) for name in shown.column_names))
        sys.stdout.buffer.writelines(csv_lines(batch.columns) for batch in shown.to_batches())
        sys.stdout.buffer.flush()
    say(
        f"Listed {len(shown):,} of {len(ranked):,} labels. Write the true class of each row that you check in "
        f"`{CORRECT_LABEL}`, even where the label is right, and give the file to `meanmap correct`."
    )


def _correct(flags: argparse.Namespace) -> None:
    from meanmap.client import Client

    with in_plain_words(), Client(flags.url) as client:
        model = client.model(flags.model)  # once, as an alias may move meanwhile
        dataset = client.correct(
            model,
            flags.file,
            key=flags.key,
            label=flags.labels,
            random=flags.random,
            supervision=flags.supervision,
            options=flags.options,
        )
        made = dataset["corrections"]
        say(f"Dataset: {dataset.id}, with {made['rows']:,} checked rows in the column {made['column']}.")
        naming = {field: model[field] for field in ("name", "metadata") if model.get(field)}
        hand_over(client, client.fit(dataset, like=model, **naming), flags.alias)
