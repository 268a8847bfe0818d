"""A default fit to raw texts, with its search for l2, beside scikit-learn's TF-IDF and a grid search.

Both run in this process and start from a data frame. The peer vectorises once, outside its search, which favours it.
"""

from collections.abc import Iterator
from importlib.metadata import version

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

import meanmap
from benchmarks.speed import problems
from benchmarks.speed.figures import Figure, best_of

_TEXTS, _TEST_TEXTS, _WORDS, _WORDS_PER_TEXT = 10_000, 2000, 50_000, 200  # like film reviews
_PENALTIES, _FOLDS = {"C": [1, 3, 9, 27, 81]}, 5
_SOLVERS = {"lbfgs": {"max_iter": 1000}, "liblinear's dual": {"solver": "liblinear", "dual": True}}  # default; quickest


def made_up_reviews(count: int) -> pd.DataFrame:
    problem, random = problems.sparse(count, _WORDS, _WORDS_PER_TEXT), np.random.default_rng(1)
    words = np.repeat(problem.x.indices, problem.x.data.astype(int)).reshape(count, _WORDS_PER_TEXT)
    texts = [" ".join(f"w{word}" for word in row) for row in random.permuted(words, axis=1).tolist()]
    return pd.DataFrame({"text": texts, "label": problem.y})


def default_fit() -> Iterator[Figure]:
    rows = made_up_reviews(_TEXTS + _TEST_TEXTS)
    return compare(rows[:_TEXTS], rows[_TEXTS:])


def compare(train: pd.DataFrame, test: pd.DataFrame) -> Iterator[Figure]:
    """Each frame has a `text` and a `label`."""
    seconds, model = best_of(1, lambda: meanmap.fit(train, {"kind": "labels", "column": "label"}))
    ours = f"{seconds:.1f} s, accuracy {np.mean(model.predict(test).labels == test.label):.3f}"
    vectoriser = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    to_vectorise, x = best_of(1, lambda: vectoriser.fit_transform(train.text))
    for name, options in _SOLVERS.items():
        search = GridSearchCV(LogisticRegression(**options), _PENALTIES, cv=_FOLDS)
        with threadpool_limits(1):  # its threads only slow each other on sparse rows
            theirs = to_vectorise + best_of(1, lambda search=search: search.fit(x, train.label))[0]
        accuracy = search.score(vectoriser.transform(test.text), test.label)
        beside = f"scikit-learn {version('scikit-learn')}, {name}, {theirs:.1f} s, accuracy {accuracy:.3f}"
        work = f"whole fit, {len(train):,} texts, choosing l2"
        yield Figure(work, ours, beside, theirs / seconds, "times faster", at_least=1)
