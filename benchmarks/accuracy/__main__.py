"""Print the accuracy tables as Markdown.

    python -m benchmarks.accuracy --data DIR [section ...]

DIR holds one CSV file a dataset, with the label last. docs/accuracy.md names the files and their sources.
The peers need `pip install cleanlab pulearn snorkel`.
"""

import argparse
import importlib
from pathlib import Path

# Each is a module here with `run(data, seeds)`. It is imported when asked for, as it may need a peer or an extra.
SECTIONS = (
    "bags",
    "elections",
    "ad_reports",
    "noise",
    "two_classes",
    "crowd",
    "votes",
    "positives",
    "supplied_mu",
    "peers",
    "trees",
    "networks",
)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", metavar="section", help=f"of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--data", type=Path, required=True, help="the folder of datasets")
    parser.add_argument("--seeds", type=int, default=3, help="how many splits to average over")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}")
    for section in arguments.sections or SECTIONS:
        importlib.import_module(f"benchmarks.accuracy.{section}").run(arguments.data, arguments.seeds)


if __name__ == "__main__":
    main()
