"""How well the evidence holds, in seeded simulations: `python -m benchmarks.evidence [SECTION ...] [--runs N]`.

All the data is made up. Each section prints Markdown tables, and the command fails if a figure misses its target.
`audits` needs `pip install cleanlab`.
"""

import argparse
import importlib
import sys

# Each is a module here whose `run(runs)` says if its targets were met. It is imported when asked for, as it may need a
# peer.
SECTIONS = ("coverage", "calibration", "evaluation", "thresholds", "comparison", "audits", "cost")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.evidence", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all")
    parser.add_argument("--runs", type=int, default=150, help="of coverage; evaluation and audits scale with it")
    asked = parser.parse_args()
    if unknown := set(asked.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()!r}")
    sections = {name: importlib.import_module(f"benchmarks.evidence.{name}") for name in asked.sections or SECTIONS}
    missed = [name for name, section in sections.items() if not section.run(asked.runs)]
    sys.exit(f"Missed a target in: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
