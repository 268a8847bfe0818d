"""Speed and memory, as ratios to a peer in the same run. Prints the table of docs/performance.md."""

import argparse
import signal
from collections.abc import Callable, Iterable

from benchmarks.speed import (
    cluster,
    district,
    footprint,
    growth,
    images,
    jobs,
    records,
    reports,
    scale,
    serving,
    solves,
    text,
    trees,
    votes,
    weights,
)
from benchmarks.speed.figures import Figure, markdown, note

SECTIONS: dict[str, Callable[[], Iterable[Figure]]] = {
    "dense": solves.dense,
    "job": jobs.whole_job,
    "sparse": solves.sparse,
    "softmax": solves.softmax,
    "text": text.default_fit,
    "noise": jobs.unknown_noise,
    "bags": jobs.bags,
    "weights": weights.weighted_rows,
    "votes": votes.many_votes,
    "serving": serving.predictions,
    "trees": trees.boosted_trees,
    "resnet": images.resnet,
    "rows": scale.rows,
    "bag-count": scale.bag_count,
    "growth": growth.ten_times,
    "footprint": footprint.estimates,
    "reports": reports.many_reports,
    "district": district.group_estimates,
    "many-models": records.many_models,
    "inline-totals": records.inline_totals,
    "small-job": records.small_job,
    "dask": cluster.dask,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default all")
    names = parser.parse_args().sections or list(SECTIONS)
    if unknown := [name for name in names if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that services and scratch files are cleared away
    figures = []
    for name in names:
        note(f"[{name}]")
        for figure in SECTIONS[name]():
            note(f"{figure.work}: {figure.ours}; {figure.beside}; {figure.ratio:.3g} {figure.meaning}")
            figures.append(figure)
    print(markdown(figures))


if __name__ == "__main__":
    main()
