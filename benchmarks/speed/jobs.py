"""Whole jobs on a warm service, from the request to `succeeded`, with the dataset already uploaded."""

from collections.abc import Iterator

import numpy as np

from benchmarks.service import temporary_service
from benchmarks.speed import problems
from benchmarks.speed.figures import Figure
from benchmarks.speed.peers import SAME_OBJECTIVE, clean_learning
from benchmarks.speed.problems import Problem
from benchmarks.speed.solves import dense_comparison
from benchmarks.speed.uploads import LABELS, served_weights, timed_model, upload
from meanmap.core.links import decide

_BAG_SIZE = 10


def whole_job() -> Iterator[Figure]:
    _, peer, objective = dense_comparison()
    problem = problems.dense(1_000_000, 100)
    with temporary_service() as api:
        request = {"dataset": upload(api, problem.x, y=problem.y), "supervision": LABELS}
        seconds, model = timed_model(api, 3, **request, l2=problem.l2)
        if problem.objective(served_weights(api, model)) > objective + SAME_OBJECTIVE:
            raise RuntimeError("The job did not reach the objective that the peer was timed to.")
        with_search, _ = timed_model(api, 2, **request)
    work = "whole job, dense 1,000,000 × 100"
    yield Figure(work, f"{seconds:.2f} s", str(peer), peer.seconds / seconds, "times faster", at_least=2.5)
    yield Figure(
        f"{work}, choosing l2 too", f"{with_search:.2f} s", str(peer), peer.seconds / with_search, "times faster"
    )


def unknown_noise() -> Iterator[Figure]:
    rows, classes = 200_000, 5
    clean = problems.dense(rows + 50_000, 100, classes)
    noisy = np.where(np.random.default_rng(1).random(rows) < 0.2, (clean.y[:rows] + 1) % classes, clean.y[:rows])
    with temporary_service() as api:
        dataset = upload(api, clean.x[:rows], y=noisy)
        seconds, model = timed_model(api, 2, dataset=dataset, supervision={"kind": "unknown_noise", "column": "y"})
        weights = served_weights(api, model)
    peer = clean_learning(Problem(clean.x[:rows], noisy))

    def accuracy(weights: np.ndarray) -> float:
        return float((decide(clean.x[rows:] @ weights[:-1] + weights[-1]) == clean.y[rows:]).mean())

    yield Figure(
        f"whole job, unknown noise, 200,000 × 100, {classes} classes",
        f"{seconds:.2f} s, accuracy {accuracy(weights):.3f}",
        f"{peer['name']}, {peer['seconds']:.2f} s, accuracy {accuracy(np.array(peer['weights'])):.3f}",
        peer["seconds"] / seconds,
        "times faster",
        at_least=3,
    )


def bagged(positives: np.ndarray) -> tuple[np.ndarray, dict]:
    """Each row's bag, drawn at random so that bags span parts, and the supervision that totals `positives`."""
    bags = np.random.default_rng(1).permutation(len(positives)) // _BAG_SIZE
    counts = {str(bag): int(count) for bag, count in enumerate(np.bincount(bags, positives))}
    return bags, {"kind": "proportions", "bag_column": "bag", "counts": counts}


def bags() -> Iterator[Figure]:
    problem = problems.dense(1_000_000, 100)
    keys, counted = bagged(problem.y)
    laplacian = {"supervision": counted | {"estimator": {"name": "laplacian_mean_map"}}, "method": "two_step"}
    with temporary_service() as api:
        dataset = upload(api, problem.x, y=problem.y, bag=keys)
        labelled, _ = timed_model(api, 3, dataset=dataset, supervision=LABELS, features={"exclude": ["bag"]})
        for name, request, most in (
            ("Laplacian Mean Map", laplacian, 5),
            ("bag likelihood", {"supervision": counted}, 5),
        ):
            seconds, _ = timed_model(api, 2, dataset=dataset, features={"exclude": ["y"]}, **request)
            work, beside = f"whole job, {name}, 100,000 bags, 1,000,000 × 100", f"clean labels, {labelled:.2f} s"
            yield Figure(work, f"{seconds:.2f} s", beside, seconds / labelled, "times slower", at_most=most)
