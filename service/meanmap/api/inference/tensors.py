"""Tensors on the wire, as JSON or as little-endian bytes. Every declared size is checked before it is believed."""

import math
import struct
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from meanmap.api.inference.messages import Tensor
from meanmap.core.names import quote
from meanmap.core.problems import Refusal
from meanmap.tables.images import opens_an_image

Array: TypeAlias = NDArray[Any]

_DTYPES = {"BOOL": "?", "FP16": "<f2", "FP32": "<f4", "FP64": "<f8"}
_DTYPES |= {
    f"{name}{8 * size}": f"<{code}{size}" for name, code in (("INT", "i"), ("UINT", "u")) for size in (1, 2, 4, 8)
}
_LENGTH = struct.Struct("<I")


def read_tensors(tensors: Sequence[Tensor], binary: memoryview) -> dict[str, Array]:
    arrays, start = {}, 0
    for tensor in tensors:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if tensor.name in arrays:
            raise _invalid(tensor, "is sent twice")
        if size is not None and tensor.data is None:
            if start + size > len(binary):
                raise _invalid(tensor, "runs past the end of the body. Check Inference-Header-Content-Length")
            flat = _from_bytes(tensor, binary[start : start + size])
            start += size
        elif size is None and tensor.data is not None:
            flat = _from_json(tensor, tensor.data)
        else:
            raise _invalid(tensor, "needs exactly one of `data` and `parameters.binary_data_size`")
        if len(flat) != math.prod(tensor.shape):
            raise _invalid(tensor, f"has {len(flat):,} elements, which do not fill its shape {tensor.shape}")
        arrays[tensor.name] = flat.reshape(tensor.shape)
    if start != len(binary):
        raise Refusal("invalid_tensor", "Bytes are left after the last tensor. Check each `binary_data_size`.")
    return arrays


def text_bytes(texts: Sequence[str], choices: list[int]) -> bytes:
    """A BYTES tensor of `texts[choice]` for each choice."""
    framed = [_LENGTH.pack(len(encoded)) + encoded for encoded in map(str.encode, texts)]
    return b"".join([framed[choice] for choice in choices])


def _from_bytes(tensor: Tensor, content: memoryview) -> Array:
    if tensor.datatype != "BYTES":
        dtype = np.dtype(_DTYPES[tensor.datatype])
        if len(content) % dtype.itemsize:
            raise _invalid(tensor, f"has a size that is no multiple of {tensor.datatype}'s")
        return np.frombuffer(content, "u1") != 0 if dtype.kind == "b" else np.frombuffer(content, dtype)
    texts: list[str | bytes] = []
    start, count = 0, math.prod(tensor.shape)
    try:
        while start < len(content) and len(texts) <= count:
            end = start + _LENGTH.size + _LENGTH.unpack_from(content, start)[0]
            element = bytes(content[start + _LENGTH.size : end])
            texts.append(element if opens_an_image(element) else element.decode())
            start = end
    except (struct.error, UnicodeDecodeError):
        start = -1
    if start != len(content):
        raise _invalid(tensor, f"should be {count:,} elements, each a 4-byte length and that much UTF-8, PNG or JPEG")
    return np.array(texts, dtype=object)


def _from_json(tensor: Tensor, data: list[Any]) -> Array:
    if data and type(data[0]) is list:
        if any(type(row) is not list or len(row) != math.prod(tensor.shape[1:]) for row in data):
            raise _invalid(tensor, f"is nested differently from its shape {tensor.shape}")
        data = [element for row in data for element in row]
    held = set(map(type, data)) - {type(None)}
    if not held <= ({str} if tensor.datatype == "BYTES" else {int, float, bool}):
        raise _invalid(
            tensor, f"holds something that is not {tensor.datatype}. Send text as BYTES, and null if missing"
        )
    return np.array(data, dtype=np.float64 if tensor.datatype.startswith("FP") else object)


def _invalid(tensor: Tensor, cause: str) -> Refusal:
    return Refusal("invalid_tensor", f"The tensor {quote(tensor.name)} {cause}.")
