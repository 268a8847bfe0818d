"""Flags for the usual kinds of supervision. They only spell the JSON, and the service judges it."""

import argparse
from typing import Any

from meanmap.cli.calling import distinct, json_object
from meanmap.core.problems import Refusal

_NEEDS = {
    "noisy": "labels",
    "audit": "labels",
    "flip": "labels",
    "positive": "labels",
    "prior": "positive",
    "design": "positive",
    "count": "totals",
    "share": "bags",
    "totals_key": "totals",
}


def add_flags(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("supervision (one of these)").add_mutually_exclusive_group(required=True)
    group.add_argument("--labels", metavar="COLUMN", help="each row has a label, taken as right unless said otherwise")
    group.add_argument("--bags", metavar="COLUMN", help="each row is in a bag, and only the bags' totals are known")
    group.add_argument("--supervision", type=json_object, metavar="JSON", help="any kind; see docs/supervision.md")
    command.add_argument("--weights", metavar="COLUMN", help="each row counts as this many")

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
        help="were the --positive rows marked within one sample, or collected apart",
    )
    labels.add_argument("--prior", type=float, metavar="SHARE", help="the true share of the --positive class, if known")

    bags = command.add_argument_group("with --bags")
    bags.add_argument("--totals", metavar="FILE", help="a table with a row for each bag")
    bags.add_argument("--totals-key", metavar="COLUMN", help="its column of bags (default: as --bags)")
    group = bags.add_mutually_exclusive_group()
    group.add_argument("--count", action="append", metavar="CLASS=COLUMN", help="its count of a class; one a class")
    group.add_argument(
        "--share",
        action="append",
        metavar="CLASS=COLUMN",
        help="or its share of one. A bare COLUMN, in either, stands for class 1 against 0; "
        "with no --totals, it is a column of FILE that repeats each bag's share",
    )


def supervision_of(flags: argparse.Namespace) -> dict[str, Any]:
    for flag, needed in _NEEDS.items():
        if getattr(flags, flag) is not None and getattr(flags, needed) is None:
            raise _misuse(f"--{flag.replace('_', '-')} goes with --{needed}.")
    return _kind(flags) | ({} if flags.weights is None else {"weight_column": flags.weights})


def _kind(flags: argparse.Namespace) -> dict[str, Any]:
    if flags.bags is not None:
        return {"kind": "proportions", "bag_column": flags.bags} | _totals(flags)
    if flags.labels is not None:
        if flags.totals is not None:
            raise _misuse("--totals goes with --bags, and not with --labels.")
        return {"column": flags.labels} | _labels(flags)
    if flags.count or flags.totals_key is not None:
        raise _misuse("With --supervision, describe the totals file in its field `totals`.")
    return dict(flags.supervision)


def _labels(flags: argparse.Namespace) -> dict[str, Any]:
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
    if flags.noisy or flags.audit is not None:
        return {"kind": "unknown_noise", "audit_column": flags.audit}
    return {"kind": "labels"}


def _totals(flags: argparse.Namespace) -> dict[str, Any]:
    given = flags.count or flags.share or []
    bare = given[0] if len(given) == 1 and "=" not in given[0] else None
    if flags.totals is None and bare is not None:
        return {"proportion_column": bare}
    if flags.totals is None or not given:
        raise _misuse("--bags needs --totals FILE with --count CLASS=COLUMN for each class, or else --share COLUMN.")
    field, flag = ("counts", "--count") if flags.count else ("proportions", "--share")
    return {"totals": {"key": flags.totals_key, field: bare or _pairs(given, f"{flag} CLASS=COLUMN")}}


def _pairs(given: list[str], usage: str) -> dict[str, str]:
    """Split at the last sign, since a class may be `<=50K`."""
    if not all("=" in each for each in given):
        raise _misuse(f"Write {usage}, once for each class.")
    try:
        return distinct([(name, value) for name, _, value in (each.rpartition("=") for each in given)])
    except argparse.ArgumentTypeError as error:
        raise _misuse(f"In {usage}, the class {error}.") from None


def _misuse(detail: str) -> Refusal:
    return Refusal("invalid_flags", f"{detail} See `meanmap fit --help`.")
