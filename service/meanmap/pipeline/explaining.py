"""What moved a row's score: a base that every row shares, plus a contribution from each column."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from meanmap.core.classes import ClassIndex
from meanmap.core.matrix import Floats, Ints, Matrix
from meanmap.core.problems import Conflict, TooLarge, pointer
from meanmap.core.tally import ClassValue
from meanmap.features.columns import columns_of, owners
from meanmap.features.curves import curved_numbers
from meanmap.pipeline.model import Model

MOST_ROWS = 1000
_MOST_COLUMNS, _MOST_PARTS = 20, 5


def check_rows_to_explain(count: int) -> None:
    if count > MOST_ROWS:
        raise TooLarge("too_many_rows", f"{count:,} rows are over the limit of {MOST_ROWS:,} to explain. Send fewer.")


def explain(model: Model, x: Matrix, of_class: ClassValue | None = None) -> list[dict[str, Any]]:
    """By default the score is the second class's, or with more classes that of each row's predicted one."""
    check_rows_to_explain(len(x))
    predicted, two = model.predict(x), len(model.classes) == 2
    asked = 1 if of_class is None else ClassIndex(model.classes).require(of_class, pointer("class"))
    wanted = predicted.choices if of_class is None and not two else np.full(len(x), asked)
    grouping, explanations = _Grouping(model), [dict[str, Any]() for _ in range(len(x))]
    for index in np.unique(wanted).tolist():
        rows, sign = np.flatnonzero(wanted == index), -1 if two and index == 0 else 1
        output = 0 if two else index
        if (found := model.predictor.contributions(x[rows], output)) is None:
            detail = "A network's score cannot be taken apart by column. Its `importance` ranks them over all rows."
            raise Conflict("not_explainable", detail)
        base, moves = _centred(model, *found, output)
        scores = predicted.scores[rows] if two else predicted.scores[rows, index]
        for row, score, start, stop in zip(rows, scores, moves.indptr[:-1], moves.indptr[1:], strict=True):
            explanations[row] = {
                "label": model.classes[predicted.choices[row]],
                "class": model.classes[index],
                "score": sign * float(score),
                "base": sign * base,
                **grouping.of(moves.indices[start:stop], sign * moves.data[start:stop]),
            }
    return explanations


def _centred(model: Model, base: float, moves: csr_array, output: int) -> tuple[float, csr_array]:
    """Splines have no natural zero, so each curve's mean goes into the base. It then reads as in the report."""
    if (theta := model.predictor.coefficients) is None or not (curves := curved_numbers(model.encoder)):
        return base, moves
    means = np.zeros((1, moves.shape[1]))
    for curve in curves:
        means[0, curve.line] = curve.effects(curve.typical_values, theta)[:, output].mean()
    return base + float(means.sum()), moves - csr_array(np.ones((moves.shape[0], 1))) @ csr_array(means)


class _Grouping:
    """Adds up features by column. A text is also told by its words, and a vector or sparse row by its places."""

    def __init__(self, model: Model) -> None:
        self._columns, self._names = columns_of(model.encoder), model.encoder.units.names
        self._owners = owners(self._columns)
        self._parts = np.full(len(self._owners), -1)  # the feature that names each one's part
        for column in self._columns:
            if column.type in ("text", "sparse", "vector"):
                own = column.dense if column.type == "vector" else column.sparse
                self._parts[own.start : own.stop] = np.arange(own.start, own.stop)
        for curve in curved_numbers(model.encoder):
            self._parts[curve.splines] = self._parts[curve.line]

    def of(self, features: Ints, moves: Floats) -> dict[str, Any]:
        columns, parts, listed = self._owners[features], self._parts[features], []
        largest = _largest(columns, moves, _MOST_COLUMNS)
        for number, total in largest:
            own = (columns == number) & (parts >= 0)
            within = _largest(parts[own], moves[own], _MOST_PARTS) if own.any() else []
            told = [{"name": self._names[part], "contribution": move} for part, move in within]
            listed.append({"name": self._columns[number].name, "contribution": total, "features": told})
        others = moves.sum() - sum(total for _, total in largest) if len(listed) == _MOST_COLUMNS else 0
        return {"columns": listed, "others": float(others)}


def _largest(keys: Ints, values: Floats, most: int) -> list[tuple[int, float]]:
    """The totals by key that are furthest from zero."""
    distinct, members = np.unique(keys, return_inverse=True)
    totals = np.bincount(members, values)
    order = np.argsort(-np.abs(totals), kind="stable")[:most]
    return list(zip(distinct[order].tolist(), totals[order].tolist(), strict=True))
