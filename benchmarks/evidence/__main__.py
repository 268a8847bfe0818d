"""How well the evidence holds, in seeded simulations: `python -m benchmarks.evidence [SECTION ...] [--runs N]`.

Each section prints Markdown tables, and the command fails if a figure misses its target. `audits` needs
`pip install cleanlab`. The data is made up, except in `verdicts`, which reads the public datasets in `--data DIR`.
"""

import argparse
import importlib
import sys
from pathlib import Path

# Each is a module here whose `run` says if its targets were met. It is imported when asked for, as it may need a peer.
SECTIONS = ("coverage", "calibration", "evaluation", "thresholds", "comparison", "audits", "cost", "verdicts")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evidence", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all")
    parser.add_argument("--runs", type=int, default=150, help="of coverage; evaluation and audits scale with it")
    parser.add_argument("--data", type=Path, help="the folder of datasets; without it, `verdicts` is left out")
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3, 4], help="of `verdicts`; 0 and 1 tuned it")
    parser.add_argument("--architecture", action="append", help="for `verdicts`, and may be repeated; by default all")
    asked = parser.parse_args()
    if unknown := set(asked.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}")
    if "verdicts" in asked.sections and asked.data is None:
        parser.error("`verdicts` needs --data")
    missed = []
    for name in asked.sections or [name for name in SECTIONS if asked.data or name != "verdicts"]:
        arguments = (asked.data, asked.seeds, asked.architecture) if name == "verdicts" else (asked.runs,)
        if not importlib.import_module(f"benchmarks.evidence.{name}").run(*arguments):
            missed.append(name)
    sys.exit(f"Missed a target in: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
