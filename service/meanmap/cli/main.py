"""Each command imports what it needs when it runs, so that `--help` and the client's commands start quickly."""

import argparse
import sys
from importlib.metadata import version

from meanmap.cli import audit, evaluate, fit, groups, health, keys, predict, rename, service, summarize, threshold
from meanmap.core.problems import Problem
from meanmap.processes import collect_less_garbage


def main() -> None:
    collect_less_garbage()
    parser = argparse.ArgumentParser(
        prog="meanmap",
        description="Train classifiers from weak supervision, and serve them.",
        epilog="Settings come from MEANMAP_* environment variables; docs/settings.md lists them.",
    )
    parser.add_argument("--version", action="version", version=f"meanmap {version('meanmap')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (service, health, fit, evaluate, threshold, audit, groups, predict, rename, keys, summarize):
        module.add_commands(commands)
    arguments = parser.parse_args()
    try:
        arguments.run(arguments)
    except Problem as problem:
        sys.exit(f"meanmap: {problem.detail}")
    except KeyboardInterrupt:
        sys.exit(130)
