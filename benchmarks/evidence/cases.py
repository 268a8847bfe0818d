"""The supervision under which intervals and evaluations are measured."""

from functools import partial

from harness import worlds
from harness.worlds import World

TWO, THREE = World(), World(classes=3, gap=1.2)
MEAN_MAP, REGRESSION, LAPLACIAN = ({"name": f"{name}mean_map"} for name in ("", "regression_", "laplacian_"))

# A name, the world, how its data is drawn, and the rows in a run.
LABELLED = [
    ("clean labels", TWO, worlds.clean, 3000),
    ("noise (0.2, 0.1)", TWO, worlds.noisy, 3000),
    ("noise, 3 classes", THREE, worlds.noisy, 3000),
    ("noise from an audit of 200", TWO, worlds.audited, 3000),
    ("the same, 3 classes", THREE, worlds.audited, 3000),
    ("positives, single sample", TWO, worlds.positives, 3000),
    ("positives, case-control", TWO, partial(worlds.positives, design="case_control"), 3000),
]
BAGGED = [
    ("12 bags of 50, Mean Map", TWO, partial(worlds.varied_bags, estimator=MEAN_MAP), 600),
    ("60 bags of 50, Mean Map", TWO, partial(worlds.varied_bags, estimator=MEAN_MAP), 3000),
    ("the same, random offsets", TWO, partial(worlds.varied_bags, offset=0.2, estimator=MEAN_MAP), 3000),
    ("the same, 3 classes", THREE, partial(worlds.varied_bags, estimator=MEAN_MAP), 3000),
    ("60 bags of 50, Laplacian", TWO, partial(worlds.varied_bags, estimator=LAPLACIAN), 3000),
    ("300 random bags of 10, regression", TWO, partial(worlds.random_bags, estimator=REGRESSION), 3000),
    ("1,500 random bags of 2, regression", TWO, partial(worlds.random_bags, size=2, estimator=REGRESSION), 3000),
]
