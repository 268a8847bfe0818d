"""`meanmap fit FILE`: upload, fit, and say whether to trust the result."""

import argparse
import shutil
import textwrap
from typing import TYPE_CHECKING, Any

from meanmap.cli import supervision
from meanmap.cli.calling import add_file_and_flags, in_plain_words, json_object, say
from meanmap.cli.environment import Commands
from meanmap.core.problems import Refusal

if TYPE_CHECKING:
    from meanmap.client import Client, Model

_SET_BY_FLAGS = ("dataset", "statistic", "supervision", "data", "totals", "options")


def add_commands(commands: Commands) -> None:
    summary = "fit a model to a file on a running service, and print its id"
    usage = "%(prog)s FILE (--labels COLUMN | --bags COLUMN | --report FILE=COLUMN,... | --supervision JSON) [flags]"
    command = commands.add_parser("fit", help=summary, description=summary, usage=usage, allow_abbrev=False)
    add_file_and_flags(command)
    supervision.add_flags(command)
    model = command.add_argument_group("the model")
    model.add_argument("--name", help="by default it is named after the file and the label")
    model.add_argument("--metadata", type=json_object, metavar="JSON", help='your own, such as {"team": "growth"}')
    model.add_argument(
        "--architecture", metavar="NAME", help="linear by default; auto also tries additive and trees, and picks one"
    )
    model.add_argument(
        "--exclude", action="append", metavar="COLUMN", help="keep it out of the features; may be repeated"
    )
    model.add_argument(
        "--embed", action="append", metavar="COLUMN", help="add a pretrained embedding of this text; may be repeated"
    )
    model.add_argument(
        "--request", type=json_object, metavar="JSON", help='other fields of POST /v1/models, such as {"l2": 0.01}'
    )
    model.add_argument(
        "--threshold", type=float, metavar="P", help="predict the second of two classes at this probability and above"
    )
    add_alias(model)
    command.set_defaults(run=_fit)


def _fit(flags: argparse.Namespace) -> None:
    from meanmap.client import Client

    described, request = supervision.supervision_of(flags), _request(flags)
    with in_plain_words(), Client(flags.url) as client:
        model = client.fit(flags.file, described, totals=flags.totals, options=flags.options, **request)
        hand_over(client, model, flags.alias)


def add_alias(flags: argparse._ActionsContainer) -> None:
    flags.add_argument("--alias", metavar="NAME", help="point this alias at it, unless its verdict is `unreliable`")


def hand_over(client: "Client", model: "Model", alias: str | None) -> None:
    """Print a new model's id, say whether to trust it, and move the alias to it."""
    print(model.id, flush=True)
    say(_account(model, client.annotators(model) if "sources" in (model.get("diagnostics") or {}) else []))
    if alias is None:
        return
    if model.verdict and model.verdict["level"] == "unreliable":
        detail = f"The alias was not moved, as the model is unreliable. To move it anyway, PUT {model.id} there."
        raise Refusal("unreliable_model", detail)
    client.set_alias(alias, model)
    say(f"Alias:   {alias} now points at this model.")


def _request(flags: argparse.Namespace) -> dict[str, Any]:
    request = dict(flags.request or {})
    features = {name: columns for name in ("exclude", "embed") if (columns := getattr(flags, name))}
    flagged: dict[str, Any] = {"features": features} if features else {}
    flagged |= {
        name: value for name in ("name", "metadata", "threshold") if (value := getattr(flags, name)) is not None
    }
    flagged |= {} if flags.architecture is None else {"architecture": {"name": flags.architecture}}
    for field in request.keys() & {*_SET_BY_FLAGS, *flagged}:
        raise Refusal("invalid_flags", f"`{field}` is settled by the other arguments. Take it out of --request.")
    return request | flagged


def _account(model: "Model", sources: list[dict[str, Any]]) -> str:
    def wrapped(label: str, text: str, hang: int = 9) -> str:
        width = min(shutil.get_terminal_size((100, 0)).columns, 120)
        return textwrap.fill(text, width, initial_indent=label.ljust(9), subsequent_indent=" " * hang)

    inputs = [each["name"] for each in model["inputs"]]
    named = ", ".join(inputs[:8]) + (f" and {len(inputs) - 8:,} more" if len(inputs) > 8 else "")
    rows = f"{model['rows']:,} rows and " if model["rows"] else ""  # an imported model has none
    lines = [wrapped("Fitted:", f"{rows}{len(model.classes)} classes, from {named}.")]
    if threshold := model.get("threshold"):
        lines.append(wrapped("Answers:", f"{model.classes[1]} where its probability is {threshold} or more."))
    if tried := [each["architecture"] for each in model["selection"] or () if "architecture" in each][1:]:
        chosen = model["architecture"]["name"]
        lines.append(wrapped("Chosen:", f"{chosen}, after trying {' and '.join(tried)} against linear."))
    if len(sources) > 1:
        worst = (f"{each['name']!r} ({each['accuracy']:.0%} of {each['votes']:,} votes)" for each in sources[:3])
        lines.append(wrapped("Sources:", f"{len(sources):,}. The least accurate seem to be {', '.join(worst)}."))
    if verdict := model.verdict:
        lines.append(wrapped("Verdict:", f"{verdict['level']}. {verdict['summary']}"))
        for finding in verdict["findings"]:
            if finding["detail"] not in verdict["summary"]:
                lines.append(wrapped("", f"- {finding['level']}: {finding['detail']}", hang=11))
    return "\n".join([*lines, f"Report:  {model.report_url}"])
