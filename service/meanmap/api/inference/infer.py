"""One inference: from the body's bytes, through the scoring path of /v1, to the answer's."""

import math
import random
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson
from fastapi import Request, Response

from meanmap.api.bodies import expanded, quick_json
from meanmap.api.handover import FileAnswer
from meanmap.api.inference.messages import InferenceRequest
from meanmap.api.inference.tensors import Array, read_tensors, text_bytes
from meanmap.api.receiving import request_folder
from meanmap.api.scoring import Scored, Sliced, SlicedPredictions, by_encoder, by_plan, json_pieces
from meanmap.app.serving.catalog import Served
from meanmap.app.serving.row_limit import LIGHT_PREDICTION_BYTES, check_row_count
from meanmap.core.classes import class_key
from meanmap.core.limits import Limits
from meanmap.core.names import fold, quote, suggestion
from meanmap.core.problems import Refusal
from meanmap.core.validation_errors import validated
from meanmap.pipeline.model import Predictions

JSON_LENGTH = "Inference-Header-Content-Length"

_SHORT_HEAD = 4096
_FIRST_SHAPE = re.compile(rb'[^\[]*"inputs"\s*:\s*\[\s*\{[^\[{}]*"shape"\s*:\s*\[\s*([0-9]{1,9})\b')


def infer(http: Request, served: Served, content: bytes, coding: str, json_length: str, limits: Limits) -> Response:
    """`coding` and `json_length` are the headers' values, or empty."""
    body = memoryview(content if coding.lower() in ("", "identity") else expanded(content, limits))
    length = json_length or str(len(body))
    if not (length.isascii() and length.isdecimal() and len(length) < 12 and int(length) <= len(body)):
        raise Refusal("invalid_header", f"{JSON_LENGTH} should be the length of the JSON that opens the body.")
    if int(length) > LIGHT_PREDICTION_BYTES and (shape := _FIRST_SHAPE.match(body)):
        check_row_count(int(shape[1]), limits)  # before the long parse
    head = body[: int(length)]
    request = _repeated_request(bytes(head)) if json_length and len(head) <= _SHORT_HEAD else _request(head)
    counts = {tensor.shape[0] for tensor in request.inputs}
    if len(counts) > 1:
        raise Refusal("invalid_tensor", "The tensors differ in their first dimension, which counts the rows.")
    check_row_count(count := counts.pop(), limits)
    served.model.encoder.check_count(count, limits)
    found, warnings = _score(served, read_tensors(request.inputs, body[int(length) :]))
    outputs, binary = _outputs(request, served, found)
    answer = {
        "model_name": http.path_params["name"],
        "model_version": served.id,
        "id": f"{random.getrandbits(64):016x}" if request.id is None else request.id,
        "parameters": {warning.code: warning.detail for warning in warnings},
        "outputs": outputs,
    }
    if isinstance(found, SlicedPredictions):
        return _in_a_file(answer, binary, request_folder(http) / "scores")
    text = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    if not binary:
        return Response(text, media_type="application/json")
    return Response(b"".join([text, *binary]), 200, {JSON_LENGTH: str(len(text))}, "application/octet-stream")


def _request(head: bytes | memoryview) -> InferenceRequest:
    return validated(InferenceRequest, quick_json(head))


# The JSON before binary tensors seldom changes between a caller's requests.
_repeated_request = lru_cache(128)(_request)


def _in_a_file(answer: dict[str, Any], binary: list[Any], path: Path) -> Response:
    with path.open("wb") as file:
        file.writelines(json_pieces(answer))
        length = file.tell()
        for tensor in binary:
            file.writelines(map(_float_bytes, tensor.slices()) if isinstance(tensor, Sliced) else [tensor])
    if not binary:
        return FileAnswer(path, media_type="application/json")
    return FileAnswer(path, 200, {JSON_LENGTH: str(length)}, "application/octet-stream")


def _float_bytes(array: Array) -> bytes:
    return array.astype("<f8", copy=False).tobytes()


def _score(served: Served, arrays: dict[str, Array]) -> Scored:
    encoder, columns = served.model.encoder, {}
    for name, array in arrays.items():
        input_type = served.input_types.get(fold(name))
        if input_type is None and len(arrays) == 1 and array.ndim == 2 and encoder.numeric_width is not None:
            array = _as_numbers(array)
            # A tensor starts wherever the JSON ends, and BLAS takes only aligned numbers.
            planned = by_plan(served, array.astype(float) if served.plan and array.dtype.kind == "f" else None)
            return planned or by_encoder(served, encoder.encode_array(array))
        if input_type not in (None, "vector") and array.ndim == 2:
            if array.shape[1] != 1:
                detail = (
                    f"The tensor {quote(name)} has shape {list(array.shape)}. Send one value per row: [N] or [N, 1]."
                )
                raise Refusal("invalid_tensor", detail)
            array = array[:, 0]
        columns[name] = array
    return by_encoder(served, encoder.encode_columns(columns))


def _as_numbers(array: Array) -> Array:
    """Integers and booleans from JSON are held as objects, so that a null or a long id survives."""
    return array.astype(float) if array.dtype == object and str not in map(type, array.flat) else array


def _outputs(
    request: InferenceRequest, served: Served, found: Predictions | SlicedPredictions
) -> tuple[list[dict[str, Any]], list[Any]]:
    """The tensors, and the data of the binary ones as bytes or as a `Sliced`."""
    arrays: dict[str, Any] = {"label": found.choices, "score": found.scores}
    if found.probabilities is not None:
        arrays["probability"] = found.probabilities
    by_default = bool(request.parameters and request.parameters.binary_data_output)
    asked = {each.name: each.parameters and each.parameters.binary_data for each in request.outputs or ()}
    labels = [class_key(value) for value in served.model.classes]
    outputs, binary = list[dict[str, Any]](), list[bytes | Sliced]()
    for name, as_bytes in (asked or dict.fromkeys(arrays)).items():
        if name not in arrays:
            raise Refusal("unknown_output", f"This model has no output {quote(name)}. {suggestion(name, arrays)}")
        array, is_text = arrays[name], name == "label"
        tensor: dict[str, Any] = {"name": name, "shape": array.shape, "datatype": "BYTES" if is_text else "FP64"}
        if by_default if as_bytes is None else as_bytes:
            if is_text:
                binary.append(text := text_bytes(labels, array.tolist()))
            else:
                binary.append(array if isinstance(array, Sliced) else _float_bytes(array))
            tensor["parameters"] = {"binary_data_size": len(text) if is_text else 8 * math.prod(array.shape)}
        else:
            tensor["data"] = [labels[choice] for choice in array.tolist()] if is_text else array.ravel()
        outputs.append(tensor)
    return outputs, binary
