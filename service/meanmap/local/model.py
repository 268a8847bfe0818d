"""A model in the caller's process."""

import os
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from pydantic_core import to_jsonable_python
from scipy.sparse import csr_array, issparse

from meanmap import pipeline
from meanmap.core.matrix import Matrix
from meanmap.core.problems import Notice, Refusal
from meanmap.core.tally import ClassValue
from meanmap.core.validation_errors import validated
from meanmap.exchange.data import as_file, as_rows, is_frame
from meanmap.exchange.predictions import Predictions
from meanmap.exchange.values import plain
from meanmap.local.inputs import (
    LIMITS,
    ROWS,
    LocalData,
    NamedMatrix,
    as_json,
    naming_totals,
    tabular,
    unmasked,
    workbench,
)
from meanmap.local.reporting import announced, public_errors
from meanmap.pipeline import Sources, results
from meanmap.pipeline.assets import Assets
from meanmap.pipeline.embedding import ready_to_predict
from meanmap.pipeline.explaining import explain
from meanmap.pipeline.group_estimates import estimate_groups
from meanmap.pipeline.model import ThresholdRequest
from meanmap.pipeline.model_format import export_model
from meanmap.pipeline.onnx_export import export_onnx
from meanmap.pipeline.source_quality import source_documents, source_page
from meanmap.supervision.evidence import SourceQuality
from meanmap.tables import ReadOptions


class Model(dict[str, Any]):
    """Its keys are the fields that the service gives a model, such as `l2`, `class_prior` and `convergence`."""

    def __init__(
        self,
        model: pipeline.Model,
        fields: Mapping[str, Any],
        intervals: Mapping[str, Any] = results.NO_INTERVALS_IF_IMPORTED,
        mu: Mapping[str, Any] | None = None,
        matrix: NamedMatrix | None = None,
        quality: SourceQuality | None = None,
    ) -> None:
        """`matrix` is the one two-dimensional array that it was fitted to, if there was one."""
        super().__init__(fields)
        self._intervals, self._mu, self.matrix, self._quality = intervals, mu, matrix, quality
        with public_errors():
            self._model = ready_to_predict(model, Assets())

    @property
    def classes(self) -> list[ClassValue]:
        return list(self["classes"])

    @property
    def verdict(self) -> dict[str, Any] | None:
        """Whether to trust it: a `level`, a `summary` and `findings`. None for a model that was loaded."""
        return self.get("verdict")

    @property
    def warnings(self) -> list[dict[str, str]]:
        """Each has a `code` and a `detail`."""
        return list(self["warnings"])

    def predict(self, data: LocalData, *, options: Mapping[str, Any] | None = None) -> Predictions:
        """`options` say how to read a file."""
        with public_errors():
            x, notices = self._encode(data, validated(ReadOptions, plain(options or {})))
            predicted = self._model.predict(x)
        classes, probabilities = self.classes, predicted.probabilities
        return Predictions(
            "local",
            classes,
            [classes[choice] for choice in predicted.choices.tolist()],
            predicted.scores.tolist(),
            None if probabilities is None else probabilities.tolist(),
            announced(notices),
        )

    def with_threshold(self, threshold: float | None) -> "Model":
        """A copy that predicts the second of two classes where its probability is at least `threshold`."""
        changed = copy(self)
        with public_errors():
            changed["threshold"] = validated(ThresholdRequest, {"threshold": plain(threshold)}).threshold
            changed._model = self._model.with_threshold(changed["threshold"])
        return changed

    def explain(
        self, data: LocalData, *, of_class: ClassValue | None = None, options: Mapping[str, Any] | None = None
    ) -> list[dict[str, Any]]:
        """What moved each row's `score`: a `base`, the largest `columns` with their contributions, and `others`."""
        with public_errors():
            x, notices = self._encode(data, validated(ReadOptions, plain(options or {})))
            explanations = explain(self._model, x, plain(of_class))
        announced(notices)
        return explanations

    def evaluate(
        self,
        data: LocalData,
        supervision: Mapping[str, Any],
        *,
        totals: LocalData | None = None,
        options: Mapping[str, Any] | None = None,
        against: "Model | None" = None,
    ) -> dict[str, Any]:
        """Its accuracy and log-loss on rows that it has not seen, with the fields of the service's evaluation.

        With `against`, `comparison["better"]` is "model" for this one, "against" for that, or None if it is unclear.
        """
        if against is not None and not isinstance(against, Model):
            raise TypeError("`against` must be a model from `meanmap.fit` or `meanmap.load`.")
        other = None if against is None else against._model
        with public_errors(), workbench(self._as_fitted(data), totals, options) as bench:
            sources = naming_totals(validated(Sources, {"dataset": ROWS, "supervision": as_json(supervision)}), totals)
            evaluation = pipeline.evaluate(bench.datasets, sources, self._model, bench.runtime, other)
        fields: dict[str, Any] = to_jsonable_python(evaluation)
        return fields | {"warnings": announced([*bench.warnings, *evaluation.warnings])}

    def group_estimates(
        self,
        by: str | Sequence[str],
        data: LocalData,
        supervision: Mapping[str, Any],
        *,
        totals: LocalData | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Each group's share of each class, with the fields of the service's. `output` is an Arrow table, or None."""
        if not (columns := [by] if isinstance(by, str) else list(by)):
            raise TypeError("`by` must name the column of groups.")
        with public_errors(), workbench(data, totals, options) as bench:
            sources = naming_totals(validated(Sources, {"dataset": ROWS, "supervision": as_json(supervision)}), totals)
            found = estimate_groups(bench.datasets, sources, self._model, columns, bench.runtime)
        return found.fields | {"output": found.by_bag, "warnings": announced([*bench.warnings, *found.warnings])}

    def theta(self, top: int | None = None) -> dict[str, Any]:
        """A linear model's `features`, `theta`, `intercept` and `intervals`, in the units of the data's columns.

        With `top`, only that many features: those that typically move a score most, largest first.
        """
        if top is not None and top < 1:
            raise ValueError("`top` must be at least 1.")
        with public_errors():
            fields = {**results.theta_fields(self._model), **self._intervals}
        return fields if top is None else results.largest_effects(fields, self._model, top)

    def mu(self) -> dict[str, Any] | None:
        """The mean operator from step 1, with its standard errors. None for a model that was loaded."""
        return None if self._mu is None else dict(self._mu)

    def annotators(self) -> dict[str, Any] | None:
        """Under `annotators`, each source's votes, accuracy and matrix as `data`, the least accurate first."""
        return None if self._quality is None else source_page(source_documents(self._quality, self.classes))

    def export(self) -> dict[str, Any]:
        """The body that `POST /v1/models/import` takes."""
        return export_model(self._model)

    def export_onnx(self) -> bytes:
        """One ONNX graph, from an input for each column to `label`, `score` and `probability`."""
        with public_errors():
            return export_onnx(self._model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the export as JSON, for `meanmap.load` or a service."""
        Path(path).write_bytes(orjson.dumps(self.export()))

    def __repr__(self) -> str:
        verdict = f", {self.verdict['level']}" if self.verdict else ""
        return f"<Model of {len(self.classes)} classes from {len(self['inputs']):,} columns{verdict}>"

    def _as_fitted(self, data: LocalData) -> LocalData:
        return data if self.matrix is None else self.matrix.restate(data)

    def _encode(self, data: LocalData, options: ReadOptions) -> tuple[Matrix, list[Notice]]:
        encoder = self._model.encoder
        data = self._as_fitted(data)
        if issparse(data) and encoder.numeric_width is not None:
            data = csr_array(data).toarray()
        if isinstance(data, np.ndarray) and not data.dtype.names:
            return encoder.encode_array(unmasked(data))
        data = tabular(data)
        if not (isinstance(data, str | os.PathLike) or is_frame(data)):
            if not (rows := [plain(row) for row in as_rows(data)]):
                raise Refusal("no_rows", "There are no rows. Give at least one.")
            return encoder.encode_records(rows)
        with as_file(data) as path:
            return encoder.encode_file(path.read_bytes(), options, LIMITS, path.name)
