import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from meanmap.core.links import softmax
from meanmap.core.matrix import Matrix
from meanmap.core.problems import Refusal
from meanmap.supervision.bags import objective as bag_likelihood
from tests.support.bags import bagged, bags_by_class, class_counts, logistic_rows
from tests.support.steps import trained

TWO = np.array([[1.5], [-1], [0.5], [-0.7]])
THREE = np.array([[2, 0, -1], [0, 1.5, -1], [0, 0, 1], [0.5, 0, 0]])


def error(fit, x, weights):
    """The mean distance of the probabilities from the true ones, which judges ranking and calibration together."""
    return np.abs(softmax(fit.predictor.scores(Matrix(x))) - softmax(Matrix(x) @ weights)).mean()


@pytest.mark.parametrize("weights", [TWO, THREE])
def test_bags_of_one_give_logistic_regression(weights):
    x, labels = logistic_rows(300, weights)
    bags = np.arange(300)
    fit = trained(*bagged(x, bags, class_counts(labels, bags)), l2=0.01)
    expected = LogisticRegression(C=1 / 3, tol=1e-10).fit(x, labels).predict_proba(x)
    assert softmax(fit.predictor.scores(Matrix(x))) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("weights", [TWO, THREE])
@pytest.mark.parametrize("design", ["random", "by class", "by features", "unequal"])
def test_true_probabilities_are_recovered_however_the_bags_were_made(weights, design):
    x, labels = logistic_rows(5000, weights)
    bags = {
        "random": np.arange(len(x)) // 8,
        "by class": bags_by_class(labels, 50),
        "by features": np.round(x).clip(-2, 2) @ [25, 5, 1],
        "unequal": np.random.default_rng(1).zipf(1.3, len(x)),  # one bag holds a quarter of the rows, and many hold one
    }[design]
    bags = np.unique(bags, return_inverse=True)[1]
    assert error(trained(*bagged(x, bags, class_counts(labels, bags)), l2=2e-4), x, weights) < 0.03


def test_a_rate_of_one_in_a_hundred():
    weights = np.array([[1.5], [-1], [0.5], [-6.2]])
    x, labels = logistic_rows(30_000, weights)
    bags = np.arange(len(x)) // 20
    fit = trained(*bagged(x, bags, class_counts(labels, bags)))
    assert labels.mean() < 0.012
    assert fit.predictor.coefficients == pytest.approx(weights, abs=0.5)


def test_noisy_counts_are_better_used_as_they_are_than_clipped():
    weights = np.array([[1.5], [-1], [0.5], [-4]])
    x, labels = logistic_rows(20_000, weights)
    bags = np.arange(len(x)) // 10
    positives = class_counts(labels, bags)[:, 1] + np.random.default_rng(1).normal(0, 1.5, 2000)
    clipped = np.round(positives).clip(0, 10)
    noisy = bagged(x, bags, np.c_[10 - positives, positives], count_noise_sd=1.5 * np.sqrt(2))
    found = error(trained(*noisy), x, weights)
    assert found < 0.015
    assert found < error(trained(*bagged(x, bags, np.c_[10 - clipped, clipped])), x, weights) / 2


@pytest.mark.parametrize("design", ["random", "by class", "by features"])
def test_rows_that_are_a_sample_of_the_counted_population(design):
    x, labels = logistic_rows(40_000, TWO)
    bags = {
        "random": np.arange(len(x)) // 20,
        "by class": bags_by_class(labels, 400),
        "by features": np.unique(np.round(1.5 * x).clip(-3, 3) @ [49, 7, 1], return_inverse=True)[1],
    }[design]
    kept = np.random.default_rng(1).random(len(x)) < 0.3
    assert error(trained(*bagged(x[kept], bags[kept], class_counts(labels, bags))), x, TWO) < 0.04


@pytest.mark.parametrize("weights", [TWO, THREE])
def test_noisy_counts_of_bags_filled_by_class_are_not_overconfident(weights):
    x, labels = logistic_rows(8000, weights)
    bags = bags_by_class(labels, 200)
    counts = class_counts(labels, bags)
    noisy = counts + np.random.default_rng(1).normal(0, 3, counts.shape)
    assert error(trained(*bagged(x, bags, noisy, count_noise_sd=3), l2=2e-4), x, weights) < 0.03


def test_very_many_classes():
    weights = np.vstack([4 * np.random.default_rng(0).normal(size=(3, 36)), np.zeros(36)])
    x, labels = logistic_rows(3000, weights)
    bags = np.arange(len(x)) // 4
    fit = trained(*bagged(x, bags, class_counts(labels, bags)), l2=1e-4)
    best = np.mean((Matrix(x) @ weights).argmax(axis=1) == labels)
    assert np.mean(fit.predictor.scores(Matrix(x)).argmax(axis=1) == labels) > best - 0.03


def test_a_class_that_no_bag_holds_is_kept_and_not_predicted():
    x, labels = logistic_rows(600, TWO)
    bags = np.arange(len(x)) // 6
    fit = trained(*bagged(x, bags, np.pad(class_counts(labels, bags), ((0, 0), (0, 1)))))
    assert fit.convergence.converged
    assert softmax(fit.predictor.scores(Matrix(x)))[:, 2].max() < 0.01


def test_the_search_is_recorded_and_its_choice_gives_the_same_model_on_other_batches():
    x, labels = logistic_rows(1200, TWO)
    bags = np.arange(len(x)) % 150
    counts = class_counts(labels, bags)
    fit = trained(*bagged(x, bags, counts), seed=3)
    again = trained(*bagged(x, bags, counts, batches=7), **fit.recipe.model_dump())
    assert (fit.recipe.method, fit.convergence.converged) == ("likelihood", True)
    assert [tried["l2"] for tried in fit.selection if tried["chosen"]] == [fit.recipe.l2]
    assert len(fit.selection) > 1
    assert fit.held_out.units == 150
    assert fit.held_out.model < fit.held_out.constant - 10
    assert again.predictor.coefficients == pytest.approx(fit.predictor.coefficients, abs=1e-6)


def test_features_that_say_nothing_get_a_heavy_penalty_and_no_held_out_gain():
    x, labels = logistic_rows(1200, np.zeros(30))
    bags = np.arange(len(x)) // 8
    fit = trained(*bagged(x, bags, class_counts(labels, bags)))
    assert fit.held_out.model > fit.held_out.constant - 3
    assert error(fit, x, np.zeros((30, 1))) < 0.05


def test_starting_from_a_sample_of_the_bags_reaches_the_same_fit(monkeypatch):
    x, labels = logistic_rows(4000, TWO)
    bags = np.arange(len(x)) // 5
    case = bagged(x, bags, class_counts(labels, bags))
    direct = trained(*case, l2=1e-3)
    monkeypatch.setattr(bag_likelihood, "_SAMPLE_ROWS", 1000)
    monkeypatch.setattr(bag_likelihood, "_SAMPLE_BAGS", 100)
    sampled = trained(*case, l2=1e-3)
    assert sampled.convergence.history[0] != direct.convergence.history[0]
    assert sampled.predictor.coefficients == pytest.approx(direct.predictor.coefficients, abs=1e-3)


def test_l1_gives_exact_zeros():
    x, labels = logistic_rows(3000, [2, 0, 0, 0, 0])
    bags = np.arange(len(x)) // 5
    weights = trained(*bagged(x, bags, class_counts(labels, bags)), l1=0.015, l2=1e-3).predictor.coefficients
    assert weights[0] > 0.5
    assert not weights[1:4].any()


@pytest.mark.parametrize("recipe", [{"loss": "square"}, {"solver": "mu_sgd"}])
def test_a_recipe_that_rules_the_likelihood_out_is_refused_or_takes_two_steps(recipe):
    x, labels = logistic_rows(200, TWO)
    bags = bags_by_class(labels, 5)
    case = bagged(x, bags, class_counts(labels, bags))
    assert trained(*case, **recipe).recipe.method == "two_step"
    with pytest.raises(Refusal, match="two_step"):
        trained(*case, method="likelihood", **recipe)
