"""The hot path. The body is parsed by orjson and checked by the encoder; its schema is for the documentation."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response

from meanmap.api.bodies import SMALL_BODY, media_type, options_in, quick_json, sniff
from meanmap.api.conventions import json_response
from meanmap.api.handover import FileAnswer
from meanmap.api.holdings import holdings
from meanmap.api.json_rows import NotPlainRows, row_slices
from meanmap.api.queries import leave_unused
from meanmap.api.receiving import receive_parts, request_folder
from meanmap.api.replica import replica_of
from meanmap.api.schemas import BINARY, path_parameters, query_parameters, schema_of
from meanmap.api.scoring import (
    Scored,
    SlicedPredictions,
    by_encoder,
    by_plan,
    heavy_prediction,
    json_pieces,
    prediction_body,
    score,
)
from meanmap.api.views import View
from meanmap.app.serving.catalog import Served
from meanmap.app.serving.row_limit import LIGHT_PREDICTION_BYTES, check_row_count
from meanmap.core.limits import Limits
from meanmap.core.problems import Notice
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue
from meanmap.core.validation_errors import validated
from meanmap.tables import ReadOptions
from meanmap.tables.formats.documents import TABLE_KEYS
from meanmap.tables.options import FileOptions

router = APIRouter(tags=["models"])


class PredictionRequest(Spec):
    rows: list[dict[str, Any]]
    """Columns are matched by name. Null is a missing value, extra columns are ignored, and an absent one is refused."""


class Prediction(View):
    model: str
    """The id of the model that answered."""
    classes: list[ClassValue]
    labels: list[ClassValue]
    scores: list[float] | list[list[float]]
    """With two classes, one number per row, which is positive for the second class. With more, one list per row."""
    probabilities: list[list[float]] | None
    """One list per row, in class order. It is null if the model's loss gives no probabilities."""
    warnings: list[Notice]


_BODIES = {
    "application/json": {"schema": schema_of(PredictionRequest), "example": {"rows": [{"age": 44, "plan": "plus"}]}},
    "text/csv": {"schema": {"type": "string"}, "example": "age,plan\n44,plus\n"},
    "application/octet-stream": {"schema": BINARY},
}
_PATH = "/v1/models/{ref}/predict"


@router.post(
    _PATH,
    response_model=Prediction,
    openapi_extra={
        "requestBody": {"required": True, "content": _BODIES},
        "parameters": [*path_parameters(_PATH), *query_parameters(FileOptions)],
    },
)
async def predict(request: Request) -> Response:
    """Score JSON rows, or a file in any format that can be uploaded. A file is read by the model's own types."""
    served, media = await replica_of(request).served(request.path_params["ref"]), media_type(request)
    if media == "multipart/form-data":
        content, hint = await _file_in_form(request, served)
    else:
        content, hint = await prediction_body(request, served, LIGHT_PREDICTION_BYTES), media
    form = sniff(content)
    if form == "file" or (form == "object" and media != "application/json"):
        options = validated(ReadOptions, options_in(request, served.limits.stated))
        answer, is_small = partial(_for_file, request, served, content, options, hint), False
    else:
        leave_unused(request.scope, "The options say how to read a file, and a JSON request takes none.")
        answer = partial(_for_json, request, served, content)
        is_small = len(content) * served.model.predictor.effort <= SMALL_BODY and not served.model.encoder.slow
    return await score(request, served, answer, len(content), is_small=is_small)


async def _file_in_form(request: Request, served: Served) -> tuple[bytes, str]:
    holdings(request.scope).served = served
    file = (await receive_parts(request, ["file"], "max_body_bytes"))["file"]
    if (size := file.path.stat().st_size) > LIGHT_PREDICTION_BYTES and not replica_of(request).is_child:
        raise heavy_prediction(size)
    return file.path.read_bytes(), file.hint


def _for_json(request: Request, served: Served, content: bytes, limits: Limits) -> Response:
    encoder = served.model.encoder
    if len(content) > LIGHT_PREDICTION_BYTES:
        with suppress(NotPlainRows):
            slices = _counted(served, row_slices(content), limits)
            return _answer(request, served, by_encoder(served, encoder.encode_record_slices(slices)))
    body = quick_json(content)
    rows = body.get("rows")
    if (rows is None or len(body) > 1) and any(map(body.get, TABLE_KEYS)):  # another layout, such as MLflow's
        return _for_file(request, served, content, ReadOptions(), "json", limits)
    if len(body) != 1 or type(rows) is not list or not {dict}.issuperset(map(type, rows)):
        validated(PredictionRequest, body)  # raises, and says what is wrong
    check_row_count(len(rows), limits)
    encoder.check_count(len(rows), limits)
    planned = by_plan(served, encoder.plain_numbers(rows)) if served.plan else None
    return _answer(request, served, planned or by_encoder(served, encoder.encode_records(rows)))


def _counted(served: Served, slices: Iterator[list[Any]], limits: Limits) -> Iterator[list[Any]]:
    count = 0
    for rows in slices:
        check_row_count(count := count + len(rows), limits)
        served.model.encoder.check_count(count, limits)
        yield rows


def _for_file(
    request: Request, served: Served, content: bytes, options: ReadOptions, hint: str, limits: Limits
) -> Response:
    return _answer(
        request, served, by_encoder(served, served.model.encoder.encode_file(content, options, limits, hint))
    )


def _answer(request: Request, served: Served, scored: Scored) -> Response:
    classes, (found, warnings) = served.model.classes, scored
    answer = {
        "model": served.id,
        "classes": classes,
        "labels": [classes[choice] for choice in found.choices.tolist()],
        "scores": found.scores,
        "probabilities": found.probabilities,
        "warnings": [warning.model_dump() for warning in warnings],
    }
    if isinstance(found, SlicedPredictions):
        return FileAnswer.of(json_pieces(answer), request_folder(request) / "scores", "application/json")
    return json_response(answer)
