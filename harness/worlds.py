"""Made-up data whose truth is known, under each kind of supervision."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from harness.arrays import Arrays
from meanmap.core.matrix import Units
from meanmap.models.linear.predictor import LinearPredictor
from meanmap.models.registry import Recipe
from meanmap.training import train


@dataclass(frozen=True)
class World:
    """Gaussian classes with one covariance, so that the true model is logistic."""

    classes: int = 2
    features: int = 4
    gap: float = 0.8

    @property
    def prior(self):
        return softmax(-0.4 * np.arange(self.classes) / (self.classes - 1))

    @property
    def centres(self):
        centres = np.random.default_rng(0).normal(size=(self.classes, self.features))
        centres -= centres.mean(axis=0)
        return self.gap * centres / np.linalg.norm(centres, axis=1, keepdims=True)

    @property
    def predictor(self):
        theta = np.vstack([self.centres.T, np.log(self.prior) - (self.centres**2).sum(axis=1) / 2])
        return LinearPredictor("logistic", np.diff(theta) if self.classes == 2 else theta)

    def rows_of(self, y, random):
        return self.centres[y] + random.normal(size=(len(y), self.features))

    def draw(self, count, random):
        y = random.choice(self.classes, count, p=self.prior)
        return self.rows_of(y, random), y


@dataclass(frozen=True)
class Data:
    x: np.ndarray
    y: np.ndarray  # the truth
    supervision: dict
    columns: dict

    @property
    def arrays(self):
        return Arrays(self.x, self.supervision, **self.columns)

    def study(self, seed=0):
        """Uploaded units are neither centred nor scaled as the rows are, so that restating them is tested too."""
        study, width = self.arrays.estimate(seed=seed).study, self.x.shape[1]
        units = Units(study.context.units.names, np.arange(width) / 2, 1.0 + np.arange(width))
        return replace(study, context=replace(study.context, units=units))

    def evaluate(self, predictor, classes=None, against=None, threshold=None):
        classes = classes or list(range(max(2, predictor.coefficients.shape[1])))
        return self.arrays.evaluate(predictor, classes, against, threshold)


def fit(study, **recipe):
    """Step 2 alone, so that one step 1 can serve several recipes."""
    return train(study, Recipe(**recipe))


def flips(*rates):
    """T for flips that spread evenly."""
    rates = np.array(rates)
    return np.where(np.eye(len(rates), dtype=bool), 1 - rates[:, None], rates[:, None] / (len(rates) - 1))


def corrupt(y, transition, random):
    return (random.random(len(y))[:, None] > transition[y].cumsum(axis=1)[:, :-1]).sum(axis=1)


def clean(world, count, random):
    x, y = world.draw(count, random)
    return Data(x, y, {"kind": "labels", "column": "y"}, {"y": y})


def noisy(world, count, random, transition=None):
    x, y = world.draw(count, random)
    transition = flips(*np.linspace(0.1, 0.2, world.classes)) if transition is None else transition
    matrix = {"matrix": transition.tolist(), "classes": list(range(world.classes))}
    return Data(x, y, {"kind": "transition_matrix", "column": "y"} | matrix, {"y": corrupt(y, transition, random)})


def audited(world, count, random, share=1 / 15):
    data = noisy(world, count, random)
    checked = np.where(np.arange(count) < share * count, data.y, None)
    supervision = {"kind": "unknown_noise", "column": "y", "audit_column": "checked"}
    return replace(data, supervision=supervision, columns=data.columns | {"checked": checked})


def positives(world, count, random, design="single_sample"):
    x, y = world.draw(count, random)
    marked = (y == 1) & (random.random(count) < 0.4)
    if design == "case_control":
        marked = np.arange(count) < count // 5
        y = np.where(marked, 1, y)
        x = world.rows_of(y, random)
    supervision = {"kind": "positive_unlabeled", "column": "y", "positive": 1, "prior": world.prior[1]}
    return Data(x, y, supervision | {"design": design}, {"y": marked.astype(int)})


def in_bags(x, y, bags, **options):
    counts = np.zeros((bags.max() + 1, y.max() + 1))
    np.add.at(counts, (bags, y), 1)
    totals = {f"b{bag}": {str(of): count for of, count in enumerate(each)} for bag, each in enumerate(counts.tolist())}
    supervision = {"kind": "proportions", "bag_column": "bag", "counts": totals} | options
    return Data(x, y, supervision, {"bag": np.char.add("b", bags.astype(str))})


def random_bags(world, count, random, size=10, **options):
    return in_bags(*world.draw(count, random), np.arange(count) // size, **options)


def varied_bags(world, count, random, size=50, offset=0.0, **options):
    """Each bag has shares of its own. With no `offset`, each class looks the same in all of them."""
    bags = np.arange(count) // size
    y = corrupt(bags, random.dirichlet(4 * world.prior, bags.max() + 1), random)
    x = world.rows_of(y, random) + offset * random.normal(size=(bags.max() + 1, world.features))[bags]
    return in_bags(x, y, bags, **options)


def sorted_bags(world, count, random, size=50, **options):
    """Cut by the quantiles of the first feature."""
    x, y = world.draw(count, random)
    return in_bags(x, y, x[:, 0].argsort().argsort() // size, **options)
