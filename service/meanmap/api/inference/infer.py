"""One inference: from the body's bytes, through the scoring path of /v1, to the answer's."""

import random
from typing import Any

import orjson
from fastapi import Response

from meanmap.api.bodies import expanded, quick_json
from meanmap.api.inference.messages import InferenceRequest
from meanmap.api.inference.tensors import Array, read_tensors, text_bytes
from meanmap.app.serving.catalog import Served
from meanmap.app.serving.row_limit import check_row_count
from meanmap.core.classes import class_key
from meanmap.core.limits import Limits
from meanmap.core.matrix import Matrix
from meanmap.core.names import fold, quote, suggestion
from meanmap.core.problems import Notice, Refusal
from meanmap.core.validation_errors import validated
from meanmap.pipeline.model import Predictions

JSON_LENGTH = "Inference-Header-Content-Length"


def infer(name: str, served: Served, content: bytes, coding: str, json_length: str, limits: Limits) -> Response:
    """`coding` and `json_length` are the headers' values, or empty."""
    body = memoryview(content if coding.lower() in ("", "identity") else expanded(content, limits))
    length = json_length or str(len(body))
    if not (length.isascii() and length.isdecimal() and len(length) < 12 and int(length) <= len(body)):
        raise Refusal("invalid_header", f"{JSON_LENGTH} should be the length of the JSON that opens the body.")
    request = validated(InferenceRequest, quick_json(body[: int(length)]))
    counts = {tensor.shape[0] for tensor in request.inputs}
    if len(counts) > 1:
        raise Refusal("invalid_tensor", "The tensors differ in their first dimension, which counts the rows.")
    check_row_count(count := counts.pop(), limits)
    served.model.encoder.check_count(count, limits)
    x, warnings = _encode(served, read_tensors(request.inputs, body[int(length) :]))
    outputs, binary = _outputs(request, served, served.model.predict(x))
    answer = {
        "model_name": name,
        "model_version": served.id,
        "id": f"{random.getrandbits(64):016x}" if request.id is None else request.id,
        "parameters": {warning.code: warning.detail for warning in warnings},
        "outputs": outputs,
    }
    head = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
    if not binary:
        return Response(head, media_type="application/json")
    return Response(b"".join([head, *binary]), 200, {JSON_LENGTH: str(len(head))}, "application/octet-stream")


def _encode(served: Served, arrays: dict[str, Array]) -> tuple[Matrix, list[Notice]]:
    encoder, columns = served.model.encoder, {}
    for name, array in arrays.items():
        input_type = served.input_types.get(fold(name))
        if input_type is None and len(arrays) == 1 and array.ndim == 2 and encoder.numeric_width is not None:
            return encoder.encode_array(_as_numbers(array))
        if input_type not in (None, "vector") and array.ndim == 2:
            if array.shape[1] != 1:
                detail = (
                    f"The tensor {quote(name)} has shape {list(array.shape)}. Send one value per row: [N] or [N, 1]."
                )
                raise Refusal("invalid_tensor", detail)
            array = array[:, 0]
        columns[name] = array
    return encoder.encode_columns(columns)


def _as_numbers(array: Array) -> Array:
    """Integers and booleans from JSON are held as objects, so that a null or a long id survives."""
    return array.astype(float) if array.dtype == object and str not in map(type, array.flat) else array


def _outputs(request: InferenceRequest, served: Served, found: Predictions) -> tuple[list[dict[str, Any]], list[bytes]]:
    arrays: dict[str, Array] = {"label": found.choices, "score": found.scores}
    if found.probabilities is not None:
        arrays["probability"] = found.probabilities
    by_default = bool(request.parameters and request.parameters.binary_data_output)
    asked = {each.name: each.parameters and each.parameters.binary_data for each in request.outputs or ()}
    labels = [class_key(value) for value in served.model.classes]
    outputs, binary = [], []
    for name, as_bytes in (asked or dict.fromkeys(arrays)).items():
        if name not in arrays:
            raise Refusal("unknown_output", f"This model has no output {quote(name)}. {suggestion(name, arrays)}")
        array, is_text = arrays[name], name == "label"
        tensor: dict[str, Any] = {"name": name, "shape": array.shape, "datatype": "BYTES" if is_text else "FP64"}
        if by_default if as_bytes is None else as_bytes:
            binary.append(text_bytes(labels, array.tolist()) if is_text else array.astype("<f8").tobytes())
            tensor["parameters"] = {"binary_data_size": len(binary[-1])}
        else:
            tensor["data"] = [labels[choice] for choice in array.tolist()] if is_text else array.ravel()
        outputs.append(tensor)
    return outputs, binary
