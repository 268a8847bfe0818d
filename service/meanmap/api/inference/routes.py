"""`{name}` is an alias or a model's id. A version is always a model's id."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response

from meanmap.api.bodies import SMALL_BODY, header
from meanmap.api.inference import messages
from meanmap.api.inference.infer import JSON_LENGTH, infer
from meanmap.api.inference.messages import Datatype, TensorMetadata
from meanmap.api.replica import Here, replica_of
from meanmap.api.schemas import BINARY, path_parameters, schema_of
from meanmap.api.scoring import prediction_body, score
from meanmap.app.serving.catalog import Served
from meanmap.app.serving.row_limit import LIGHT_PREDICTION_BYTES
from meanmap.core.names import quote
from meanmap.core.problems import NotFound

router = APIRouter(prefix="/v2", tags=["open inference protocol"])

_DATATYPES: dict[str, Datatype] = {"number": "FP64", "vector": "FP64", "boolean": "BOOL"}  # anything else is text
_JSON_LENGTH = JSON_LENGTH.lower().encode()
# Numbers in binary need no parsing.
_SMALL_BINARY_BODY, _LIGHT_BINARY_BODY = 32 * SMALL_BODY, 4 * LIGHT_PREDICTION_BYTES
_DIGITS_OF_A_SHORT_HEAD = 5

_EXAMPLE = {
    "inputs": [
        {"name": "age", "shape": [1], "datatype": "FP64", "data": [44]},
        {"name": "plan", "shape": [1], "datatype": "BYTES", "data": ["plus"]},
    ]
}
_BODIES = {
    "application/json": {"schema": schema_of(messages.InferenceRequest), "example": _EXAMPLE},
    "application/octet-stream": {"schema": BINARY},
}

Endpoint = Callable[[Request], Any]


def _of_a_model(
    method: str, tail: str, extra: dict[str, Any] | None = None, **options: Any
) -> Callable[[Endpoint], None]:
    """Serve an endpoint both with a version and without."""

    def add(endpoint: Endpoint) -> None:
        for stem, suffix in (("/models/{name}", ""), ("/models/{name}/versions/{version}", "_by_version")):
            described = {"parameters": path_parameters(stem), **(extra or {})}
            name = endpoint.__name__ + suffix
            router.add_api_route(stem + tail, endpoint, methods=[method], name=name, openapi_extra=described, **options)

    return add


async def _named(request: Request) -> Served:
    name, wanted = request.path_params["name"], request.path_params.get("version")
    served = await replica_of(request).served(name)
    if wanted not in (None, served.id):
        raise NotFound("not_found", f"{quote(name)} is at version {served.id}. To pin a model, use its id as the name.")
    return served


@_of_a_model(
    "POST",
    "/infer",
    {"requestBody": {"required": True, "content": _BODIES}},
    response_model=messages.InferenceResponse,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
async def run_inference(request: Request) -> Response:
    """Send a tensor a column, or to a model of numbers alone one tensor of [rows, features] in the metadata's order."""
    served = await _named(request)
    coding, json_length = header(request, b"content-encoding"), header(request, _JSON_LENGTH)
    is_binary = served.model.encoder.numeric_width is not None and 0 < len(json_length) <= _DIGITS_OF_A_SHORT_HEAD
    small, light = (_SMALL_BINARY_BODY, _LIGHT_BINARY_BODY) if is_binary else (SMALL_BODY, LIGHT_PREDICTION_BYTES)
    content = await prediction_body(request, served, light)
    is_small = len(content) * served.model.predictor.effort <= small and not (coding or served.model.encoder.slow)
    answer = partial(infer, request, served, content, coding, json_length)
    return await score(request, served, answer, len(content), is_small=is_small)


@_of_a_model("GET", "")
async def get_model_metadata(request: Request) -> messages.ModelMetadata:
    served = await _named(request)
    model, count = served.model, len(served.model.classes)
    inputs = [
        TensorMetadata(
            name=each.name,
            datatype=_DATATYPES.get(each.type, "BYTES"),
            shape=[-1, each.width if each.type == "vector" else 1],
        )
        for each in model.encoder.inputs
    ]
    outputs = [
        TensorMetadata(name="label", datatype="BYTES", shape=[-1]),
        TensorMetadata(name="score", datatype="FP64", shape=[-1] if count == 2 else [-1, count]),
    ]
    if model.predictor.link:
        outputs.append(TensorMetadata(name="probability", datatype="FP64", shape=[-1, count]))
    return messages.ModelMetadata(
        name=request.path_params["name"],
        versions=[served.id],
        inputs=inputs,
        outputs=outputs,
        parameters={"classes": orjson.dumps(model.classes).decode()},
    )


@_of_a_model("GET", "/ready")
async def get_model_readiness(request: Request) -> messages.ModelReadiness:
    await _named(request)
    return messages.ModelReadiness(name=request.path_params["name"])


@router.get("")
@router.get("/", include_in_schema=False)
async def get_server_metadata() -> messages.ServerMetadata:
    return messages.ServerMetadata(version=version("meanmap"))


@router.get("/health/live")
async def get_server_liveness(replica: Here) -> messages.ServerHealth:
    return messages.ServerHealth(ready=not replica.draining.is_set())


@router.get("/health/ready")
async def get_server_readiness(replica: Here) -> messages.ServerHealth:
    replica.require_ready()
    return messages.ServerHealth(ready=True)
