"""Flags for the usual kinds of supervision. They only spell the JSON, and the service judges it."""

import argparse
from pathlib import Path
from typing import Any

from meanmap.cli.calling import distinct, json_object
from meanmap.core.problems import Refusal

_NEEDS = {
    "noisy": "labels",
    "audit": "labels",
    "flip": "labels",
    "positive": "labels",
    **dict.fromkeys(("rechecked", "abstain"), "labels"),
    "votes": "annotator",
    "annotator": "item",
    "prior": "positive",
    "design": "positive",
    "share": "bags",
    "totals_key": "totals",
    "class_column": "totals",
    "ignore_class": "class_column",
    **dict.fromkeys(("group", "group_share", "size", "group_name", "rest_group"), "bags"),
    **dict.fromkeys(("rest_class", "pool_below", "withheld_below", "count_scale", "count_noise_sd"), "bags"),
}
_OF_REPORTS_TOO = ("size", "withheld_below", "count_scale", "count_noise_sd")


def add_flags(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("supervision (one of these)").add_mutually_exclusive_group(required=True)
    group.add_argument(
        "--labels",
        action="append",
        metavar="COLUMN",
        help="each row has a label, taken as right unless said otherwise; repeat it for the votes of several sources",
    )
    group.add_argument(
        "--soft-labels",
        action="append",
        metavar="[CLASS=]COLUMN",
        help="each row has a probability of a class; once per class, or one bare COLUMN for class 1 against 0",
    )
    group.add_argument(
        "--bags",
        action="append",
        metavar="COLUMN",
        help="each row is in a bag, and only the bags' totals are known; repeat it for a key of several columns",
    )
    group.add_argument(
        "--report",
        action="append",
        metavar="FILE=COLUMN,...",
        help="a table of counts by these columns; once per report. It takes --count, --size (each cell's rows), "
        "--count-noise-sd, --count-scale and --withheld-below",
    )
    group.add_argument("--supervision", type=json_object, metavar="JSON", help="any kind; see docs/supervision.md")
    command.add_argument("--weights", metavar="COLUMN", help="each row counts as this many")
    command.add_argument("--item", metavar="COLUMN", help="rows that share a value here are held out together")

    labels = command.add_argument_group("with --labels")
    group = labels.add_mutually_exclusive_group()
    group.add_argument("--noisy", action="store_true", default=None, help="some are wrong, at rates to be estimated")
    group.add_argument("--audit", metavar="COLUMN", help="the same, with the true label of some rows in this column")
    group.add_argument(
        "--flip",
        action="append",
        metavar="CLASS=RATE",
        help="the probability that a true CLASS is mislabelled; once per class",
    )
    group.add_argument("--positive", metavar="CLASS", help="only some rows of this class are labelled")
    labels.add_argument(
        "--design",
        choices=("single_sample", "case_control"),
        help="whether the --positive rows were marked within one sample, or collected separately",
    )
    labels.add_argument("--prior", type=float, metavar="SHARE", help="the true share of the --positive class, if known")

    labels.add_argument("--rechecked", metavar="COLUMN", help="the true label of rows that were not picked at random")
    labels.add_argument("--abstain", action="append", metavar="VALUE", help="a label that means no vote")

    votes = command.add_argument_group("with one --labels, for a table with a row for each vote")
    votes.add_argument("--annotator", metavar="COLUMN", help="who voted on the --item")
    votes.add_argument("--votes", metavar="FILE", help="that table, if FILE has a row for each item")

    bags = command.add_argument_group("with --bags")
    bags.add_argument("--totals", metavar="FILE", help="a table with a row for each bag, or for each bag and class")
    bags.add_argument(
        "--totals-key", action="append", metavar="COLUMN", help="its columns of bag keys (default: as --bags)"
    )
    group = bags.add_mutually_exclusive_group()
    group.add_argument(
        "--count", action="append", metavar="CLASS=COLUMN", help="its column that counts a class; once per class"
    )
    group.add_argument(
        "--share",
        action="append",
        metavar="CLASS=COLUMN",
        help="or its column of a class's share. With either flag, several bare COLUMNs name their own classes, and "
        "one stands for class 1 against 0; with no --totals or --group, it is a column of FILE that repeats each "
        "bag's share",
    )
    bags.add_argument("--class-column", metavar="COLUMN", help="its column of classes, counted by one --count COLUMN")
    bags.add_argument(
        "--ignore-class", action="append", metavar="VALUE", help="a value of that column that is not a class"
    )
    bags.add_argument("--rest-class", metavar="CLASS", help="a class for the rows that the totals do not count")
    bags.add_argument("--pool-below", type=float, metavar="SHARE", help='merge classes smaller than this as "other"')
    bags.add_argument("--withheld-below", type=float, metavar="N", help="an empty or marked count is less than this")
    bags.add_argument("--count-scale", type=float, metavar="N", help="the count that stands for one row")
    bags.add_argument("--count-noise-sd", type=float, metavar="SD", help="the size of privacy noise on each count")

    wide = command.add_argument_group("with --bags, if FILE has a row for each bag (and the totals, with no --totals)")
    group = wide.add_mutually_exclusive_group()
    group.add_argument(
        "--group", action="append", metavar="[GROUP=]COLUMN", help="its column that counts a group; once per group"
    )
    group.add_argument("--group-share", action="append", metavar="[GROUP=]COLUMN", help="or a group's share of --size")
    wide.add_argument("--size", metavar="COLUMN", help="its column that counts everyone")
    wide.add_argument("--rest-group", metavar="GROUP", help="a group for those of --size who are in no other")
    wide.add_argument("--group-name", metavar="NAME", help="what to call the feature of groups (default: group)")


def supervision_of(flags: argparse.Namespace) -> dict[str, Any]:
    for flag, needed in _NEEDS.items():
        shared = flags.report is not None and flag in _OF_REPORTS_TOO
        if getattr(flags, flag) is not None and getattr(flags, needed) is None and not shared:
            raise _misuse(f"--{flag.replace('_', '-')} goes with --{needed.replace('_', '-')}.")
    columns = {"weight_column": flags.weights, "item_column": flags.item if flags.annotator is None else None}
    return _kind(flags) | {field: name for field, name in columns.items() if name is not None}


def _kind(flags: argparse.Namespace) -> dict[str, Any]:
    if flags.annotator is not None and flags.labels is None:
        raise _misuse("--annotator goes with --labels.")
    if flags.bags is not None:
        return _bags(flags)
    if flags.report is not None:
        return _reports(flags)
    if flags.count and flags.totals is None:
        raise _misuse("--count goes with --totals.")
    if flags.labels is not None:
        if flags.totals is not None:
            raise _misuse("--totals goes with --bags, and not with --labels.")
        several = len(flags.labels) > 1 or flags.annotator is not None or flags.abstain is not None
        return _annotators(flags) if several else {"column": flags.labels[0]} | _labels(flags)
    if flags.soft_labels is not None:
        columns = _columns(flags.soft_labels, "--soft-labels CLASS=COLUMN")
        columns = {name: name for name in columns} if isinstance(columns, list) else columns
        return {"kind": "soft_labels", "column" if isinstance(columns, str) else "columns": columns}
    if flags.count or flags.totals_key is not None or flags.class_column is not None:
        raise _misuse("With --supervision, describe the totals file in its field `totals`.")
    return dict(flags.supervision)


def _annotators(flags: argparse.Namespace) -> dict[str, Any]:
    if flags.flip or flags.positive is not None:
        raise _misuse("--flip and --positive describe one column of labels, and not the votes of several sources.")
    shared = _given({"audit_column": flags.audit, "recheck_column": flags.rechecked, "abstain": flags.abstain})
    if flags.annotator is None:
        return {"kind": "annotators", "columns": flags.labels} | shared
    if len(flags.labels) > 1:
        raise _misuse("With --annotator, each row holds one vote, so give --labels once.")
    votes = {"key": flags.item, "annotator": flags.annotator, "label": flags.labels[0]}
    return {"kind": "annotators", "votes": votes | _given({"dataset": flags.votes and Path(flags.votes)})} | shared


def _labels(flags: argparse.Namespace) -> dict[str, Any]:
    if flags.rechecked is not None and (flags.flip or flags.positive is not None):
        raise _misuse("--rechecked goes with --noisy or --audit, and not with --flip or --positive.")
    if flags.flip:
        try:
            rates = {name: float(rate) for name, rate in _pairs(flags.flip, "--flip CLASS=RATE").items()}
        except ValueError:
            raise _misuse("A rate is a number from 0 to 1, as in --flip yes=0.3.") from None
        return {"kind": "noise_rates", "rates": rates}
    if flags.positive is not None:
        if flags.design is None:
            raise _misuse("--positive needs --design single_sample or --design case_control.")
        return {"kind": "positive_unlabeled", "positive": flags.positive, "design": flags.design, "prior": flags.prior}
    if flags.noisy or flags.audit is not None or flags.rechecked is not None:
        return {"kind": "unknown_noise", "audit_column": flags.audit} | _given({"recheck_column": flags.rechecked})
    return {"kind": "labels"}


def _bags(flags: argparse.Namespace) -> dict[str, Any]:
    options = {
        "groups": _groups(flags),
        "rest_class": flags.rest_class,
        "pool": None if flags.pool_below is None else {"below": flags.pool_below},
        "withheld_below": flags.withheld_below,
        "count_scale": flags.count_scale,
        "count_noise_sd": flags.count_noise_sd,
    }
    return {"kind": "proportions", "bag_column": _key(flags.bags)} | _totals(flags) | _given(options)


def _reports(flags: argparse.Namespace) -> dict[str, Any]:
    if not flags.count or flags.totals is not None:
        raise _misuse("--report needs --count COLUMN, or --count CLASS=COLUMN for each class, and no --totals.")
    counts = _columns(flags.count, "--count CLASS=COLUMN")
    columns = {"counts": {name: name for name in counts} if isinstance(counts, list) else counts, "rows": flags.size}
    keys = _pairs(flags.report, "--report FILE=COLUMN,...", "file")
    reports = [{"dataset": Path(file), "key": key.split(",")} | _given(columns) for file, key in keys.items()]
    options = {name: getattr(flags, name) for name in ("withheld_below", "count_scale", "count_noise_sd")}
    return {"kind": "marginals", "reports": reports} | _given(options)


def _totals(flags: argparse.Namespace) -> dict[str, Any]:
    given, wide = flags.count or flags.share or [], bool(flags.group or flags.group_share)
    if flags.count and flags.totals is None and not wide:
        raise _misuse("--count goes with --totals or --group.")
    bare = len(given) == 1 and "=" not in given[0]
    if flags.totals is None and bare and not wide:
        return {"proportion_column": given[0]}
    if (flags.totals is None and not wide) or not given:
        raise _misuse("--bags needs --totals FILE with --count CLASS=COLUMN for each class, or else --share COLUMN.")
    key = flags.totals_key and _key(flags.totals_key)
    if flags.class_column is not None:
        if not (flags.count and bare):
            raise _misuse("--class-column needs one --count COLUMN.")
        lines = {"class_column": flags.class_column, "count_column": given[0], "ignore": flags.ignore_class}
        return {"totals": {"key": key} | _given(lines)}
    field, flag = ("counts", "--count") if flags.count else ("proportions", "--share")
    return {"totals": {"key": key, field: _columns(given, f"{flag} CLASS=COLUMN")}}


def _groups(flags: argparse.Namespace) -> dict[str, Any] | None:
    fields = _given({"name": flags.group_name, "size": flags.size, "rest": flags.rest_group})
    if flags.group:
        return fields | {"counts": _columns(flags.group, "--group GROUP=COLUMN", "group")}
    if flags.group_share:
        return fields | {"proportions": _columns(flags.group_share, "--group-share GROUP=COLUMN", "group")}
    if fields:
        raise _misuse("--size, --group-name and --rest-group go with --group or --group-share.")
    return None


def _key(columns: list[str]) -> str | list[str]:
    return columns[0] if len(columns) == 1 else columns


def _columns(given: list[str], usage: str, noun: str = "class") -> str | list[str] | dict[str, str]:
    return _pairs(given, usage, noun) if any("=" in each for each in given) else _key(given)


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _pairs(given: list[str], usage: str, noun: str = "class") -> dict[str, str]:
    """Split at the last sign, since a class may be `<=50K`."""
    if not all("=" in each for each in given):
        raise _misuse(f"Write {usage}, once for each {noun}.")
    try:
        return distinct([(name, value) for name, _, value in (each.rpartition("=") for each in given)])
    except argparse.ArgumentTypeError as error:
        raise _misuse(f"In {usage}, the {noun} {error}.") from None


def _misuse(detail: str) -> Refusal:
    return Refusal("invalid_flags", f"{detail} See `meanmap fit --help`.")
