"""`meanmap.fit` as a scikit-learn classifier. It needs the extra `sklearn`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from meanmap.core.classes import ClassIndex
from meanmap.core.limits import Limits
from meanmap.core.names import fold, match, quote
from meanmap.exchange.data import as_table, is_frame
from meanmap.exchange.errors import MeanmapError
from meanmap.exchange.predictions import Predictions
from meanmap.local import fit
from meanmap.local.inputs import NamedMatrix, tabular, unmasked
from meanmap.optim.losses import LOSSES
from meanmap.supervision.registry import DESCRIPTORS
from meanmap.tables.formats.scan import Scan
from meanmap.tables.options import ReadOptions
from meanmap.tables.spelling.dialect import Dialect
from meanmap.tables.weights import LARGEST_WEIGHT

__all__ = ["MeanMapClassifier"]

_NO_PROBABILITIES = [loss.name for loss in LOSSES if loss.link is None]


class MeanMapClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier from weak supervision.

    `supervision` is as for `meanmap.fit`, except that `y` may stand in for its `column` (or its `bag_column`), and
    `sample_weight` for its `weight_column`. By default `y` is taken as clean labels. The other parameters are the
    fields of `POST /v1/models`. X is an array, a sparse matrix, or a data frame with columns of any type.

    After `fit`, `model_` is the model that `meanmap.fit` gives, with its verdict and its export. A linear model also
    has `coef_` and `intercept_`.
    """

    _sparse: bool
    _names: list[str]

    def __init__(
        self,
        supervision: Mapping[str, Any] | None = None,
        *,
        loss: str | None = None,
        rho: float | None = None,
        method: str = "auto",
        solver: str = "auto",
        l2: float | str = "auto",
        l1: float = 0.0,
        architecture: Mapping[str, Any] | None = None,
        features: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> None:
        self.supervision = supervision
        self.loss = loss
        self.rho = rho
        self.method = method
        self.solver = solver
        self.l2 = l2
        self.l1 = l1
        self.architecture = architecture
        self.features = features
        self.seed = seed

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """A row of weight n counts as n rows."""
        if not isinstance(self.supervision, Mapping | None):
            example = {"kind": self.supervision if isinstance(self.supervision, str) else "labels"}
            raise ValueError(f"`supervision` must be a dict, such as {example}.")
        supervision = dict({"kind": "labels"} if self.supervision is None else self.supervision)
        request = {name: value for name, value in self.get_params().items() if value is not None}
        request.pop("supervision", None)
        with _as_value_errors():
            table = self._table(X, reset=True)
            field, soft = self._field_for_y(table.column_names), supervision.get("kind") == "soft_labels"
            y = None if field is None else self._checked_y(y, X, soft)
            if field is not None and y is not None:
                table = _with_column(table, supervision, field, "y", y)
            if sample_weight is not None:
                table = _with_column(table, supervision, "weight_column", "weight", _checked_weights(sample_weight, X))
            self.model_ = fit(table, supervision, options=_options_for(y), **request)
        if not is_frame(X):  # so that `model_` takes arrays too, under any name
            self.model_.matrix = NamedMatrix(
                "features" if self._sparse else "column", self.n_features_in_, self._sparse
            )
        self.classes_, self._order = _classes(self.model_.classes, y if field == "column" and not soft else None)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self.decision_function(X)
        return np.asarray(self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)])

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """(n,) with two classes, positive for `classes_[1]`; (n, K) with more."""
        scores = np.array(self._predictions(X).scores)
        return self._in_class_order(scores.T).T if scores.ndim == 2 else self._in_class_order(scores[None])[0]

    @available_if(lambda self: self.loss not in _NO_PROBABILITIES)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return np.array(self._predictions(X).probabilities)[:, self._order]

    @property
    def coef_(self) -> NDArray[np.float64]:
        """(1, d) with two classes and (K, d) with more, in the units of X.

        A numeric X has one per column: 0 for a column that was left out, and none for the indicator of a missing value.
        Any other X has one for each feature that `model_.theta()` names.
        """
        fitted = self._theta()
        theta = self._in_class_order(np.atleast_2d(fitted["theta"]))
        if self._sparse:
            columns = [f"{self._names[0]}[{at}]" for at in range(self.n_features_in_)]
        elif all(each["type"] in ("number", "boolean") for each in self.model_["inputs"]):
            columns = Scan(ReadOptions(), Limits(max_columns=len(self._names))).name_columns(self._names)
        else:
            return theta
        places = {name: at for at, name in enumerate(fitted["features"])}
        padded = np.pad(theta, ((0, 0), (0, 1)))
        return padded[:, [places.get(name, -1) for name in columns]]

    @property
    def intercept_(self) -> NDArray[np.float64]:
        return self._in_class_order(np.atleast_1d(self._theta()["intercept"]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _theta(self) -> dict[str, Any]:
        check_is_fitted(self)
        try:
            return self.model_.theta()
        except MeanmapError as error:
            raise AttributeError(error.detail) from None

    def _in_class_order(self, by_score: NDArray[np.float64]) -> NDArray[np.float64]:
        """From the model's order of the classes to scikit-learn's, which is sorted."""
        if len(self._order) > 2:
            return by_score[self._order]
        return by_score if self._order[1] == 1 else -by_score

    def _predictions(self, X: Any) -> Predictions:
        check_is_fitted(self)
        with _as_value_errors():
            return self.model_.predict(self._table(X, reset=False))

    def _table(self, X: Any, *, reset: bool) -> Any:
        """X as an Arrow table, whose features have the names that they had in `fit`."""
        if is_frame(X):
            table = as_table(X.reset_index(drop=True) if hasattr(X, "iloc") else X)
            offered = [name for name in table.column_names if reset or name not in self._names]
            features = table.drop_columns(list(match(self._described_columns(), offered).values()))
            named = all(isinstance(name, str) for name in getattr(X, "columns", ()))
            validate_data(
                self, features if named else np.empty((0, features.num_columns)), reset=reset, skip_check_array=True
            )
        else:
            X = validate_data(
                self, unmasked(X), reset=reset, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan"
            )
            if not reset and issparse(X) != self._sparse:
                X = csr_array(X) if self._sparse else X.toarray()
            table = features = tabular(X)
        if reset:
            self._sparse, self._names = issparse(X), features.column_names
            return table
        return features.rename_columns(self._names)

    def _described_columns(self) -> list[str]:
        """Those that the supervision names. A data frame may hold them, and they are no features."""
        fields = self.supervision or {}
        values = [value for name, value in fields.items() if name.endswith("column") and value]
        several, votes = fields.get("columns"), fields.get("votes")
        values.append([*several.values()] if isinstance(several, Mapping) else several)
        if isinstance(votes, Mapping) and votes.get("dataset") is None:
            values += [votes.get("annotator"), votes.get("label")]
        names = [name for value in values for name in (value if isinstance(value, list | tuple) else [value])]
        return [name for name in names if isinstance(name, str)]

    def _field_for_y(self, columns: list[str]) -> str | None:
        """The field of the supervision that y fills. None if X has that column, or if there is no such field."""
        supervision = self.supervision or {"kind": "labels"}
        kind = DESCRIPTORS.get(supervision.get("kind"))
        field = kind.y_field if kind and not supervision.get("columns") else None
        named = supervision.get(field) if field else None
        names = list(named) if isinstance(named, list | tuple) else [named]
        return None if len(names) > 1 or _holds(columns, names) else field

    def _checked_y(self, y: Any, X: Any, soft: bool) -> NDArray[Any]:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = column_or_1d(check_array(unmasked(y), ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(X, y)
        if not soft:
            check_classification_targets(y)
        return np.asarray(y)


def _holds(columns: list[str], names: list[Any]) -> bool:
    return bool(match([name for name in names if isinstance(name, str)], columns))


def _options_for(y: NDArray[Any] | None) -> dict[str, Any]:
    """Every value of y is a class, even one such as "NA" that a file's reader would take for a missing value."""
    names = set() if y is None else {fold(str(value)) for value in np.unique(y)}
    return {"missing": ()} if names & Dialect().gaps(among_values=False) else {}


def _checked_weights(sample_weight: Any, X: Any) -> NDArray[np.float64]:
    weights = check_array(unmasked(sample_weight), ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    check_consistent_length(X, weights)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight needs one number per row, and has the shape {weights.shape}.")
    if len(faults := np.flatnonzero((weights < 0) | (weights > LARGEST_WEIGHT))):
        row = faults[0]
        raise ValueError(f"sample_weight[{row}] is {weights[row]:g}. Give numbers from 0 to {LARGEST_WEIGHT:.0e}.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero. Give some row a positive one.")
    return np.asarray(weights)


def _with_column(table: Any, supervision: dict[str, Any], field: str, name: str, values: NDArray[Any]) -> Any:
    """Add a column, under a name that X does not use, and point a field of the supervision at it."""
    if _holds(table.column_names, [supervision.get(field)]):
        raise ValueError(f"X already has the `{field}` {quote(supervision[field])}. Give it in one way.")
    while name in map(fold, table.column_names):
        name += "_"
    supervision[field] = name
    return table.append_column(name, [values])


def _classes(classes: list[Any], y: NDArray[Any] | None) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes sorted, as y's own values where it has them all, and the place of each among the model's."""
    if y is not None:
        index, values = ClassIndex(classes), np.unique(y)
        places = [index.find(value) for value in values.tolist()]
        found = [place for place in places if place is not None]
        if len(set(found)) < len(found):
            raise ValueError("Some values of y differ only in case or spacing. Spell each class in one way.")
        if len(found) == len(classes):
            return values[[place is not None for place in places]], np.array(found)
    order = np.argsort(classes)
    return np.array(classes)[order], order


@contextmanager
def _as_value_errors() -> Iterator[None]:
    """scikit-learn's tools expect bad data and bad parameters to raise ValueError."""
    try:
        yield
    except MeanmapError as error:
        raise ValueError(str(error)) from error
