"""The hot path. The body is parsed by orjson and checked by the encoder; its schema is for the documentation."""

from typing import Any

from fastapi import APIRouter, Request, Response

from meanmap.api.bodies import SMALL_BODY, media_type, options_in, quick_json, read_body, sniff
from meanmap.api.conventions import json_response
from meanmap.api.queries import leave_unused
from meanmap.api.receiving import receive_parts
from meanmap.api.replica import replica_of
from meanmap.api.schemas import BINARY, path_parameters, query_parameters, schema_of
from meanmap.api.views import View
from meanmap.app.serving.catalog import Served
from meanmap.app.serving.row_limit import check_row_count
from meanmap.core.limits import Limits
from meanmap.core.matrix import Matrix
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
    """Columns bind by name. Null is a missing value, extra columns are ignored, and an absent one is refused."""


class Prediction(View):
    model: str
    """The id of the model that answered."""
    classes: list[ClassValue]
    labels: list[ClassValue]
    scores: list[float] | list[list[float]]
    """A number a row with two classes, positive for the second. With more, a list a row."""
    probabilities: list[list[float]] | None
    """A list a row, in class order; null for a loss that has no link."""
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
    replica = replica_of(request)
    served, limits = await replica.served(request.path_params["ref"]), replica.workspace.limits
    media = media_type(request)
    if media == "multipart/form-data":
        with replica.workspace.scratch.folder() as folder:
            file = (await receive_parts(request, folder, ["file"], "max_body_bytes"))["file"]
            content, hint = file.path.read_bytes(), file.hint
    else:
        content, hint = await read_body(request), media
    form = sniff(content)
    if form == "file" or (form == "object" and media != "application/json"):
        options = validated(ReadOptions, options_in(request, limits))
        return await replica.score_aside(_for_file, served, content, options, limits, hint)
    leave_unused(request.scope, "The options say how to read a file, and a JSON request takes none.")
    if len(content) * served.model.predictor.effort > SMALL_BODY or served.model.encoder.slow:
        return await replica.score_aside(_for_json, served, content, limits)
    return _for_json(served, content, limits)


def _for_json(served: Served, content: bytes, limits: Limits) -> Response:
    body = quick_json(content)
    rows = body.get("rows")
    if (rows is None or len(body) > 1) and any(map(body.get, TABLE_KEYS)):  # another layout, such as MLflow's
        return _for_file(served, content, ReadOptions(), limits, "json")
    if len(body) != 1 or type(rows) is not list or not {dict}.issuperset(map(type, rows)):
        validated(PredictionRequest, body)  # raises, and says what is wrong
    check_row_count(len(rows), limits)
    served.model.encoder.check_count(len(rows), limits)
    return _answer(served, *served.model.encoder.encode_records(rows))


def _for_file(served: Served, content: bytes, options: ReadOptions, limits: Limits, hint: str) -> Response:
    return _answer(served, *served.model.encoder.encode_file(content, options, limits, hint))


def _answer(served: Served, x: Matrix, warnings: list[Notice]) -> Response:
    classes, predictions = served.model.classes, served.model.predict(x)
    return json_response(
        {
            "model": served.id,
            "classes": classes,
            "labels": [classes[choice] for choice in predictions.choices.tolist()],
            "scores": predictions.scores,
            "probabilities": predictions.probabilities,
            "warnings": [warning.model_dump() for warning in warnings],
        }
    )
