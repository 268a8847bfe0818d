import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

import meanmap
from harness.labels import blobs, corrupt, flip_rates
from meanmap.sklearn import MeanMapClassifier

X, Y = blobs(600)


@parametrize_with_checks([MeanMapClassifier()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_scikit_learns_check_of_column_names():
    check_dataframe_column_names_consistency("MeanMapClassifier", MeanMapClassifier())


def test_it_is_the_model_of_meanmap_fit_on_a_frame_of_any_types():
    frame = pd.DataFrame({"a": np.where(X[:, 2] > 1, np.nan, X[:, 0]), "b": np.where(X[:, 1] > 1, "high", "low")})
    labels, supervision = corrupt(Y, flip_rates(0.1, 0.3)), {"kind": "noise_rates", "rates": {0: 0.1, 1: 0.3}}
    classifier = MeanMapClassifier(supervision, seed=2).fit(frame, labels)
    model = meanmap.fit(frame.assign(y=labels), supervision | {"column": "y"}, seed=2)
    assert classifier.model_.export() == model.export()
    assert_allclose(classifier.predict_proba(frame), model.predict(frame).probabilities)


def test_it_works_in_a_pipeline_a_cross_validation_and_a_search():
    assert cross_val_score(make_pipeline(PCA(3), MeanMapClassifier()), X, Y, cv=3).min() > 0.88
    search = GridSearchCV(MeanMapClassifier(), {"l2": [1e-3, 1e3]}, cv=2, scoring="neg_log_loss").fit(X, Y)
    assert search.best_params_ == {"l2": 1e-3}
    texts = [f"{'good' if label else 'bad'} film {number % 7}" for number, label in enumerate(Y)]
    assert make_pipeline(CountVectorizer(), MeanMapClassifier()).fit(texts, Y).predict(["a good one"]) == [1]


@pytest.mark.parametrize(
    "names", [["a", "B"], ["b", "a", "C"], [True, False], ["10", "9", "x"], ["NA", "None"], [2.0, -1.0]]
)
def test_classes_are_ys_own_values_in_scikit_learns_order(names):
    x, y = blobs(300, len(names), distance=6)
    labels = np.array(names)[y]
    classifier = MeanMapClassifier().fit(x, labels)
    assert classifier.classes_.tolist() == sorted(names) and classifier.score(x, labels) > 0.98
    assert (classifier.classes_[classifier.predict_proba(x).argmax(axis=1)] == classifier.predict(x)).all()
    scores = x @ classifier.coef_.T + classifier.intercept_
    assert_allclose(scores.squeeze(), classifier.decision_function(x), atol=1e-9)


@pytest.mark.parametrize(
    "form", [np.array, csr_array, pd.DataFrame, lambda x: pd.DataFrame(x, columns=["k", " A  b ", "noise", "", "z"])]
)
def test_coefficients_line_up_with_the_columns_of_a_numeric_x(form):
    random = np.random.default_rng(0)
    x = np.column_stack([np.ones(200), random.normal(size=(200, 2)), random.integers(2, size=200), np.zeros(200)])
    y = 3 * x[:, 1] + 4 * x[:, 3] + random.logistic(size=200) > 2
    classifier = MeanMapClassifier(l2=0.01).fit(form(x), y)
    assert_allclose(x @ classifier.coef_[0] + classifier.intercept_, classifier.decision_function(form(x)), atol=1e-9)
    if form is not csr_array:
        x[0, 2] = np.nan  # which adds an indicator
    assert SelectFromModel(classifier).fit(form(x), y).get_support(indices=True).tolist() == [1, 3]
    if form is np.array:
        assert RFE(classifier, n_features_to_select=2).fit(x, y).get_support(indices=True).tolist() == [1, 3]


def test_classes_that_would_be_merged_are_refused():
    with pytest.raises(ValueError, match="only in case"):
        MeanMapClassifier().fit(X, np.where(Y, "yes", np.where(X[:, 2] > 0, "no", "No")))


def test_bags_are_given_as_y_or_in_a_frame():
    bags = np.arange(600) // 5
    supervision = {"kind": "proportions", "counts": dict(enumerate(np.bincount(bags, Y)))}
    as_y = MeanMapClassifier(supervision).fit(X, bags)
    frame = pd.DataFrame(X).add_prefix("x")
    in_frame = MeanMapClassifier(supervision | {"bag_column": "bag"}).fit(frame.assign(bag=bags))
    assert as_y.classes_.tolist() == [0, 1] and as_y.score(X, Y) > 0.9
    for rows in (frame, frame.assign(bag=bags)):
        assert_allclose(in_frame.decision_function(rows), as_y.decision_function(X), atol=1e-6)


def test_a_loss_with_no_link_has_no_probabilities_and_a_refusal_is_a_value_error():
    assert not hasattr(MeanMapClassifier(loss="double_hinge"), "predict_proba")
    with pytest.raises(ValueError, match="double_hinge"):
        MeanMapClassifier(loss="hinge").fit(X, Y)


def test_masked_cells_are_missing():
    masked, gaps = np.ma.masked_greater(X, 1), np.where(X > 1, np.nan, X)
    ours, theirs = (MeanMapClassifier(l2=0.1).fit(each, Y).decision_function(each) for each in (masked, gaps))
    assert_allclose(ours, theirs)


@pytest.mark.parametrize("key", ["G", ["G"], [" g", "STATE"]])
def test_the_supervisions_columns_are_matched_whatever_their_case_and_spacing(key):
    bags = np.argsort(np.argsort(Y + X[:, 0])) // 50
    frame = pd.DataFrame({"a": X[:, 0], "g": bags, "n people": 2} | ({"state": "s"} if len(key) > 1 else {}))
    shares = {f"{bag}|s" if len(key) > 1 else str(bag): Y[bags == bag].mean() for bag in range(12)}
    supervision = {"kind": "proportions", "bag_column": key, "proportions": shares, "weight_column": "N  People"}
    fitted = MeanMapClassifier(supervision, l2=0.1).fit(frame, Y)
    assert (fitted.model_["rows"], list(fitted.feature_names_in_)) == (1200, ["a"])
    assert (fitted.predict(frame) == fitted.predict(frame[["a"]])).all()


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_its_model_takes_the_matrix_under_any_name_sparse_or_dense(form):
    fitted, labels = MeanMapClassifier(l2=0.1).fit(form(X), Y), {"kind": "labels", "column": "y"}
    direct = meanmap.fit({"X": form(X), "y": Y}, labels, l2=0.1)
    for model in (fitted.model_, direct):
        for given in (X, csr_array(X)):
            assert_allclose(model.predict(given).scores, fitted.decision_function(X))
            accuracy = model.evaluate({"X": given, "y": Y}, labels)["metrics"]["accuracy"]
            assert accuracy["value"] == pytest.approx(fitted.score(X, Y))


def test_mistakes_with_the_supervision_and_the_weights_are_named():
    with pytest.raises(ValueError, match=r"must be a dict, such as \{'kind': 'unknown_noise'\}"):
        MeanMapClassifier("unknown_noise").fit(X, Y)
    with pytest.raises(ValueError, match=r"sample_weight\[0\] is -1"):
        MeanMapClassifier().fit(X, Y, np.arange(600) - 1)
    with pytest.raises(ValueError, match=r"only one class.*weight is 0"):
        MeanMapClassifier().fit(X, Y, Y)


def test_votes_and_soft_labels_are_not_needed_to_predict():
    x = pd.DataFrame({"x": np.linspace(-3, 3, 40)})
    p, truth = 1 / (1 + np.exp(-2 * x.x)), x.x > 0
    for supervision, columns, y in (
        ({"kind": "annotators", "columns": ["a", "b"]}, {"a": truth, "b": x.x > 0.3}, None),
        ({"kind": "soft_labels", "columns": {"0": "q", "1": "p"}}, {"p": p, "q": 1 - p}, None),
        ({"kind": "soft_labels"}, {}, p),
    ):
        classifier = MeanMapClassifier(supervision, l2=0.1).fit(x.assign(**columns), y)
        assert classifier.score(x, truth) > 0.9
        assert classifier.predict(x.assign(**columns)).tolist() == classifier.predict(x).tolist()
