"""The two ways to get a model."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from meanmap import pipeline
from meanmap.core.problems import Refusal, pointer
from meanmap.core.validation_errors import validated
from meanmap.exchange.data import with_tables_named
from meanmap.local.inputs import ROWS, LocalData, as_json, matrix_of, naming_totals, workbench
from meanmap.local.model import Model
from meanmap.local.reporting import announced, public_errors
from meanmap.pipeline import results
from meanmap.pipeline.model_format import Export
from meanmap.pipeline.sources import FitRequest
from meanmap.training import resolve


def fit(
    data: LocalData | None,
    supervision: Mapping[str, Any],
    *,
    totals: LocalData | None = None,
    options: Mapping[str, Any] | None = None,
    **request: Any,
) -> Model:
    """Fit a model in this process. It is the one that the service would fit to the same request.

    `data` is a path, a data frame, a list with a dict for each row, an array, or a dict of arrays. `totals` is the
    table that `supervision["totals"]` describes, and `options` say how to read `data`. Any other keyword is a field of
    `POST /v1/models`, such as `loss`, `features` or `architecture`. Each report's `dataset` is a path or a data frame.
    """
    with public_errors(), workbench(data, totals, options) as bench:
        if "dataset" in request:
            detail = "A local fit has no stored datasets. Give the rows themselves as `data`."
            raise Refusal("conflicting_fields", detail, pointer("dataset"))
        for name in sorted(request.keys() & {"sample_weight", "weight_column", "weights"}):
            detail = (
                f"There is no field `{name}`. Weights go in the supervision: make them a column of `data`, and name it "
                'as in {"kind": "labels", "column": "y", "weight_column": "w"}.'
            )
            raise Refusal("unknown_field", detail, pointer(name))
        if isinstance(supervision, Mapping):
            supervision = with_tables_named(supervision, bench.name)
        body = as_json(request | {"dataset": None if data is None else ROWS, "supervision": supervision})
        asked = naming_totals(validated(FitRequest, body), totals)
        if (checked := pipeline.check(bench.datasets, asked, asked.recipe)[0]) is not None:
            resolve(asked.recipe, checked)  # to refuse a recipe before the rows are encoded
            pipeline.check_fit_takes(asked.threshold, asked.recipe, checked)
        outcome = pipeline.fit(bench.datasets, asked, asked.recipe, bench.runtime, threshold=asked.threshold)
        mu = results.mu_fields(outcome.statistic)
        quality = outcome.statistic.study.evidence.sources()
    fields = results.model_fields(outcome) | {"warnings": announced([*bench.warnings, *outcome.warnings])}
    matrix = None if isinstance(data, np.ndarray) else matrix_of(data)  # a bare array holds the supervision too
    return Model(outcome.model, fields, results.interval_fields(outcome), mu, matrix, quality)


def load(path: str | os.PathLike[str]) -> Model:
    """A model from the JSON that `Model.save` or a service's `/export` wrote. No code in the file is run."""
    with public_errors():
        try:
            export = orjson.loads(Path(path).read_bytes())
        except orjson.JSONDecodeError as error:
            detail = f"{path} is not JSON ({error}). Name a file that `save` or a model's `/export` wrote."
            raise Refusal("invalid_export", detail) from None
        model = validated(Export, export).to_model()
    return Model(model, model.describe() | {"imported": True, "warnings": []})
