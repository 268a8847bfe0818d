import numpy as np
import pytest
from scipy.sparse import random_array
from scipy.spatial.distance import cdist, pdist
from sklearn.linear_model import Ridge

from harness.labels import true_operator
from meanmap.core.batch import Batch
from meanmap.core.matrix import Matrix
from meanmap.core.rows import MemoryRows
from meanmap.supervision.bags.mean_maps import neighbours, similarity
from meanmap.supervision.bags.sums import bag_means
from tests.support.bags import (
    bagged,
    bags_by_class,
    class_counts,
    key,
    logistic_rows,
    with_sparse_columns,
)

TWO, THREE = [1.5, -1, 0.5, -0.7], [[2, 0, -1], [0, 1.5, -1], [0, 0, 1], [0.5, 0, 0]]
NAMES = ["mean_map", "laplacian_mean_map", "regression_mean_map", "auto"]


class Case:
    def __init__(self, weights=TWO, rows=600, bags=9):
        self.x, self.labels = logistic_rows(rows, weights)
        self.bags = bags_by_class(self.labels, bags)
        self.counts = class_counts(self.labels, self.bags)
        self.sizes = self.counts.sum(axis=1)
        self.shares, self.weights = self.counts / self.sizes[:, None], self.sizes / rows
        self.means = np.array([Matrix(self.x[self.bags == bag]).to_array().mean(axis=0) for bag in range(bags)])

    def bound(self, **estimator):
        return bagged(self.x, self.bags, self.counts, estimator=estimator)

    def estimate(self, **estimator):
        bound, rows, context = self.bound(**estimator)
        return bound.estimate(rows, context)

    def laplacian_means(self, graph, weights, gamma=1.0, epsilon=0.0):
        """The paper's closed form, (n, K, d)."""
        count, classes = self.shares.shape
        mixing = np.vstack([np.diag(column) for column in self.shares.T])
        laplacian = epsilon * np.eye(count * classes) + np.kron(np.eye(classes), np.diag(graph.sum(axis=1)) - graph)
        solved = np.linalg.solve(mixing * weights @ mixing.T + gamma * laplacian, mixing * weights @ self.means)
        return solved.reshape(classes, count, -1).transpose(1, 0, 2)

    def served(self, class_means):
        operator = np.einsum("j,jc,jcd->dc", self.weights, self.shares, class_means)
        return operator if operator.shape[1] > 2 else operator[:, 1:] - operator[:, :1]


def class_means_of(bound, rows, context, estimate):
    """(G, K, d), with the constant."""
    means = np.array(list(bound.evidence(rows, estimate, context).class_means_by_bag(wanted=True).by_bag.values()))
    return np.pad(means, ((0, 0), (0, 0), (0, 1)), constant_values=1)


def edges(graph):
    return {"name": "edges", "edges": [[key(j), key(k), graph[j, k]] for j, k in np.argwhere(np.triu(graph))]}


@pytest.mark.parametrize("model", [TWO, THREE])
@pytest.mark.parametrize("choice", ["size", "uniform", "given"])
def test_mean_map_is_the_weighted_least_squares(model, choice):
    case = Case(model)
    weights = {"size": case.weights, "uniform": np.ones(9), "given": np.arange(1.0, 10)}[choice]
    asked = {key(bag): weight for bag, weight in enumerate(weights)} if choice == "given" else choice
    root = np.sqrt(weights)[:, None]
    class_means = np.linalg.lstsq(root * case.shares, root * case.means)[0]
    bound, rows, context = case.bound(name="mean_map", bag_weights=asked)
    estimate = bound.estimate(rows, context)
    assert estimate.operator == pytest.approx(class_means.T * (case.weights @ case.shares))
    assert class_means_of(bound, rows, context, estimate) == pytest.approx(np.tile(class_means, (9, 1, 1)))


@pytest.mark.parametrize("name", ["mean_map", "laplacian_mean_map"])
def test_mu_is_exact_when_each_class_is_one_point(name):
    """The tutorial's extra 1/m would make this 30 times too small, and its sign on b⁻ would flip the second entry."""
    counts = np.array([[8, 2], [5, 5], [1, 9]])
    labels, bags = np.tile([0, 1], 3).repeat(counts.ravel()), np.arange(3).repeat(10)
    bound, rows, context = bagged(np.array([[0, 3], [2, 0]])[labels], bags, counts, estimator={"name": name})
    assert bound.estimate(rows, context).mu[:, 0] == pytest.approx([2 * 16 / 30, -3 * 14 / 30, 2 / 30])


@pytest.mark.parametrize("model", [TWO, THREE])
@pytest.mark.parametrize("uniform", [False, True])
def test_laplacian_mean_map_matches_its_closed_form(model, uniform):
    case, chain = Case(model), 0.7 * (np.eye(9, k=1) + np.eye(9, k=-1))
    expected = case.laplacian_means(chain, np.ones(9) if uniform else 9 * case.weights, gamma=0.5)
    bound, rows, context = case.bound(
        name="laplacian_mean_map", gamma=0.5, bag_weights="uniform" if uniform else "size", similarity=edges(chain)
    )
    estimate = bound.estimate(rows, context)
    assert estimate.mu == pytest.approx(case.served(expected), abs=1e-7)
    assert class_means_of(bound, rows, context, estimate) == pytest.approx(expected, abs=1e-6)


def test_epsilon_matches_the_closed_form_and_leaves_a_prior_that_sums_to_one():
    case, graph = Case(), 1 - np.eye(9)
    estimate = case.estimate(name="laplacian_mean_map", epsilon=0.3, similarity=edges(graph))
    assert estimate.mu == pytest.approx(case.served(case.laplacian_means(graph, 9 * case.weights, epsilon=0.3)))
    assert Case(THREE).estimate(name="laplacian_mean_map", epsilon=0.3).class_prior.sum() == pytest.approx(1)


@pytest.mark.parametrize("neighbors", [None, 3])
def test_gaussian_similarity_uses_the_distance_unsquared_at_mean_degree_one(neighbors):
    case = Case()
    distances = cdist(case.means, case.means)
    graph = np.exp(-distances / (2 * np.median(pdist(case.means)))) * (1 - np.eye(9))
    if neighbors:
        near = distances.argsort(axis=1).argsort(axis=1) <= neighbors
        graph *= near | near.T
    expected = case.served(case.laplacian_means(graph * 9 / graph.sum(), 9 * case.weights))
    asked = {"name": "gaussian", "scale": 2, "neighbors": neighbors}
    assert case.estimate(name="laplacian_mean_map", similarity=asked).mu == pytest.approx(expected, abs=1e-7)


def test_normalized_cut_matches_a_loop_over_pairs_of_rows():
    case = Case()
    members = [case.x[case.bags == bag] for bag in range(9)]
    sums = np.array([[cdist(one, other, "sqeuclidean").sum() for other in members] for one in members])
    share = np.diag(sums)[:, None] / (np.diag(sums)[:, None] + sums)
    expected = case.served(case.laplacian_means((share + share.T) / 2, 9 * case.weights))
    found = case.estimate(name="laplacian_mean_map", similarity={"name": "normalized_cut"})
    assert found.mu == pytest.approx(expected, abs=1e-7)


def test_a_bag_with_no_edge_borrows_from_the_others():
    case, graph = Case(), np.zeros((9, 9))
    graph[:8, :8] = 1 - np.eye(8)
    estimate = case.estimate(name="laplacian_mean_map", similarity=edges(graph))
    linked = case.served(case.laplacian_means(graph + 1e-8, 9 * case.weights))
    assert estimate.mu == pytest.approx(linked, abs=1e-5)
    assert [warning.code for warning in estimate.warnings] == ["disconnected_bags"]


@pytest.mark.parametrize("asked", [{"name": "normalized_cut"}, {"name": "gaussian", "scale": 1e-3}])
def test_similarities_that_round_to_nothing_count_as_no_link(asked):
    x, labels = logistic_rows(40, TWO)
    bags, estimator = np.arange(40), {"name": "laplacian_mean_map", "similarity": asked}
    bound, rows, context = bagged(x, bags, class_counts(labels, bags), estimator=estimator)
    estimate = bound.estimate(rows, context)
    assert estimate.class_prior[1] == pytest.approx(labels.mean())
    assert estimate.diagnostics["graph_components"] > 1


def test_regression_mean_map_is_a_ridge_regression_of_the_shares():
    case = Case()
    prior = case.labels.mean()
    ridge = Ridge(alpha=10 / (600 * prior * (1 - prior))).fit(case.means[:, :-1], case.shares[:, 1], case.weights)
    expected = Matrix(case.x).weighted_sum(2 * ridge.predict(case.x) - 1) / 600
    assert case.estimate(name="regression_mean_map").mu[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("model", [TWO, THREE])
@pytest.mark.parametrize(
    ("design", "name"),
    [
        *(("random", name) for name in NAMES),
        ("by class", "mean_map"),
        ("by class", "laplacian_mean_map"),
        ("by class", "auto"),
        ("by features", "auto"),
    ],
)
def test_mu_is_recovered(model, design, name):
    x, labels = logistic_rows(12_000, model, seed=1)
    bags = {
        "random": np.arange(len(x)) // 12,
        "by class": bags_by_class(labels, 60),
        "by features": np.unique(np.round(x).clip(-2, 2) @ [25, 5, 1], return_inverse=True)[1],
    }[design]
    bound, rows, context = bagged(x, bags, class_counts(labels, bags), estimator={"name": name})
    estimate = bound.estimate(rows, context)
    assert estimate.operator == pytest.approx(true_operator(x, labels), abs=0.04)
    assert estimate.class_prior == pytest.approx(np.bincount(labels) / len(x))


def test_noise_on_the_counts_does_not_shrink_mu():
    x, labels = logistic_rows(20_000, TWO, seed=2)
    bags = bags_by_class(labels, 400)
    counts = class_counts(labels, bags) + np.random.default_rng(3).normal(0, 10, (400, 2))
    bound, rows, context = bagged(x, bags, counts, count_noise_sd=10, estimator={"name": "mean_map"})
    assert bound.estimate(rows, context).operator == pytest.approx(true_operator(x, labels), abs=0.03)


@pytest.mark.parametrize("name", NAMES)
def test_sparse_features_give_what_dense_ones_do(name):
    bound, rows, context = Case(THREE, bags=40, rows=2000).bound(name=name)
    dense, sparse = bound.estimate(rows, context), bound.estimate(with_sparse_columns(rows, 1), context)
    assert sparse.operator == pytest.approx(dense.operator, abs=1e-7)
    assert class_means_of(bound, with_sparse_columns(rows, 0), context, sparse) == pytest.approx(
        class_means_of(bound, rows, context, dense), abs=1e-6
    )


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("count", [7, 2000])
def test_bag_means_do_not_depend_on_the_memory_order_or_the_batches(order, count):
    random = np.random.default_rng(0)
    x, groups = random.normal(size=(4000, 12)), random.permutation(4000) % count
    whole = Batch(Matrix(np.asarray(x, order=order)), groups, np.arange(4000))
    rows = MemoryRows([whole[:1500], whole[1500:1510], whole[1510:]])
    expected = x[np.argsort(groups)]
    sizes = np.bincount(groups).astype(float)
    expected = np.add.reduceat(expected, np.r_[0, np.cumsum(sizes[:-1])].astype(int)) / sizes[:, None]
    np.testing.assert_allclose(bag_means(rows, np.arange(count), sizes).dense, expected, atol=1e-12)


@pytest.mark.parametrize("name", NAMES)
def test_a_fold_gives_what_its_bags_alone_would(name):
    case = Case()
    bound, rows, context = case.bound(name=name)
    fold = bound.estimate(rows.where(lambda batch: batch.groups >= 3), context)
    kept = case.bags >= 3
    alone, rows, context = bagged(case.x[kept], case.bags[kept] - 3, case.counts[3:], estimator={"name": name})
    assert fold.operator == pytest.approx(alone.estimate(rows, context).operator)


@pytest.mark.parametrize("name", NAMES)
def test_fewer_bags_than_classes_and_an_absent_class_still_give_an_estimate(name):
    x, labels = logistic_rows(400, THREE)
    bags = bags_by_class(labels, 2)
    counts = np.pad(class_counts(labels, bags), ((0, 0), (0, 1)))
    bound, rows, context = bagged(x, bags, counts, estimator={"name": name})
    estimate = bound.estimate(rows, context)
    assert [warning.code for warning in bound.warnings] == ["rare_class", "classes_not_separable"]
    assert estimate.class_prior == pytest.approx(counts.sum(axis=0) / 400, abs=0.002)
    assert estimate.class_prior.min() > 0
    assert np.abs(estimate.operator).max() < 1


@pytest.mark.parametrize("name", ["laplacian_mean_map", "regression_mean_map"])
def test_many_bags_of_wide_sparse_rows_need_no_square_array(name, monkeypatch):
    all_distances = neighbours.all_distances

    def only_for_a_few(points):
        assert len(points) <= neighbours.ALL_PAIRS
        return all_distances(points)

    for module in (neighbours, similarity):
        monkeypatch.setattr(module, "all_distances", only_for_a_few)
    x, labels = logistic_rows(16_000, TWO)
    bags = np.arange(len(x)) // 4
    bound, rows, context = bagged(x, bags, class_counts(labels, bags), batches=1, estimator={"name": name})
    words = random_array((len(x), 200_000), density=1e-5, format="csr", rng=0)
    wide = Batch(Matrix(x, words), rows.batches[0].groups, np.arange(len(x)))
    estimate = bound.estimate(MemoryRows([wide[:5000], wide[5000:]]), context)
    assert np.corrcoef(estimate.mu[:3, 0], true_operator(x, labels)[:3] @ [-1, 1])[0, 1] > 0.99
    assert name != "laplacian_mean_map" or estimate.estimator["similarity"]["neighbors"] == 10


def test_approximate_neighbours_are_nearly_as_close_as_the_nearest():
    points = np.random.default_rng(0).normal(size=(3500, 6))
    pairs = neighbours.nearest(Matrix(points), 5, seed=0)
    distances = cdist(points, points, "sqeuclidean")
    assert pairs.squared_distances == pytest.approx(distances[pairs.first, pairs.second], abs=1e-3)
    assert len(set(zip(pairs.first, pairs.second, strict=True))) == 5 * 3500
    assert pairs.squared_distances.mean() < 1.15 * np.partition(distances, 5, axis=1)[:, :6].sum(axis=1).mean() / 5
