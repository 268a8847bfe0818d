"""`meanmap evaluate MODEL FILE`: measure a model on held-out rows, perhaps against the one that it may replace."""

import argparse
import json
from typing import Any

from meanmap.cli import supervision
from meanmap.cli.calling import add_file_and_flags, in_plain_words, say
from meanmap.cli.environment import Commands
from meanmap.core.problems import Refusal

_MOST_CLASSES = 10  # whose totals are spelt out; the JSON has them all


def add_commands(commands: Commands) -> None:
    summary = "measure a model on a held-out file, and print the evaluation as JSON"
    usage = "%(prog)s MODEL FILE (--labels COLUMN | --bags COLUMN | --supervision JSON) [flags]"
    command = commands.add_parser("evaluate", help=summary, description=summary, usage=usage, allow_abbrev=False)
    command.add_argument("model", metavar="MODEL", help="a model's id, or an alias")
    add_file_and_flags(command)
    supervision.add_flags(command)
    comparing = command.add_argument_group("comparing")
    comparing.add_argument("--against", metavar="MODEL", help="score this model on the same rows")
    comparing.add_argument(
        "--promote", action="store_true", help="move the alias in --against to MODEL, and fail if MODEL is worse"
    )
    comparing.add_argument(
        "--margin",
        type=float,
        metavar="NATS",
        help="with --promote: fail if MODEL's log-loss may be higher by more than this",
    )
    command.set_defaults(run=_evaluate)


def _evaluate(flags: argparse.Namespace) -> None:
    from meanmap.client import Client

    if (flags.promote and flags.against is None) or (flags.margin is not None and not flags.promote):
        detail = "--promote goes with --against ALIAS, and --margin with --promote. See `meanmap evaluate --help`."
        raise Refusal("invalid_flags", detail)
    described = supervision.supervision_of(flags)
    with in_plain_words(), Client(flags.url) as client:
        evaluation = client.evaluate(
            flags.model, flags.file, described, totals=flags.totals, options=flags.options, against=flags.against
        )
        print(json.dumps(evaluation), flush=True)
        say(_account(evaluation))
        if flags.promote:
            client.set_alias(flags.against, evaluation["model"], evaluation=evaluation, margin=flags.margin)
            say(f"Alias:    {flags.against} now points at {evaluation['model']}.")


def _account(evaluation: dict[str, Any]) -> str:
    loss, lines = evaluation["log_loss"], []
    if accuracy := evaluation["metrics"]["accuracy"]:
        lines.append(f"Accuracy: {_with_range(accuracy)}.")
    if f1 := evaluation["metrics"].get("f1"):
        lines.append(f"F1:       {_with_range(f1)}.")
    if best := evaluation.get("best_f1"):
        lines.append(f"Best F1:  {_with_range(best['f1'])}, at the threshold {best['threshold']}.")
    lines.append(f"Log-loss: {loss['value']:.4g} per {loss['per']}, and {loss['constant']:.4g} for a constant rate.")
    for name, total in list(evaluation["totals"].items())[:_MOST_CLASSES]:
        guessed = f" (of which {total['withheld']:,.1f} estimate withheld counts)" if total["withheld"] else ""
        lines.append(
            f"Total:    {name}: {total['predicted']:,.1f} predicted, {total['reported']:,.1f} reported{guessed}."
        )
    if comparison := evaluation["comparison"]:
        difference, better = comparison["log_loss_difference"], comparison["better"]
        interval = "" if difference["low"] is None else f" ({difference['low']:+.3g} to {difference['high']:+.3g})"
        outcome = f"{better} is better" if better else "Neither is clearly better"
        lines.append(f"Against:  the log-loss differs by {difference['value']:+.3g}{interval}. {outcome}.")
    return "\n".join(lines)


def _with_range(metric: dict[str, float]) -> str:
    return f"{metric['value']:.1%} ({metric['low']:.1%} to {metric['high']:.1%})"
