"""The protocol's JSON objects. Unknown fields are let through, as clients add their own."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BaseModel, Field, NonNegativeInt, StrictBool

Datatype: TypeAlias = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]  # fmt: skip


class TensorParameters(BaseModel):
    binary_data_size: NonNegativeInt | None = None


class Tensor(BaseModel):
    name: str
    shape: Annotated[list[Annotated[int, Field(ge=0, lt=2**31)]], Field(min_length=1, max_length=2)]
    datatype: Datatype
    parameters: TensorParameters | None = None
    data: list[Any] | None = None


class OutputParameters(BaseModel):
    binary_data: StrictBool | None = None
    classification: Literal[0] = Field(default=0, description="Triton's extension, which is not offered.")


class RequestedOutput(BaseModel):
    name: str
    parameters: OutputParameters | None = None


class RequestParameters(BaseModel):
    binary_data_output: StrictBool = False


class InferenceRequest(BaseModel):
    id: str | None = None
    parameters: RequestParameters | None = None
    inputs: Annotated[list[Tensor], Field(min_length=1)]
    outputs: list[RequestedOutput] | None = None


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str
    parameters: dict[str, str] = Field(description="Any warnings, by code.")
    outputs: list[Tensor]


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str = "meanmap"
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    parameters: dict[str, str] = Field(description="`classes`: their order in `score` and `probability`, as JSON text.")


class ServerMetadata(BaseModel):
    name: str = "meanmap"
    version: str
    extensions: list[str] = ["binary_tensor_data"]


class ServerHealth(BaseModel):
    live: bool = True
    ready: bool


class ModelReadiness(BaseModel):
    name: str
    ready: bool = True
