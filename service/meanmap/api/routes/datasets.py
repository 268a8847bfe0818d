import re
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Body, Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from meanmap.api.bodies import careful_json, media_type, options_in, sniff, too_large
from meanmap.api.codings import codec_of, read_start
from meanmap.api.conventions import Create, add_list_get_and_delete, collection, idempotency_of
from meanmap.api.receiving import digest, receive_file, receive_parts
from meanmap.api.replica import Here
from meanmap.api.schemas import BINARY, query_parameters, schema_of
from meanmap.api.views import ResourceView, View
from meanmap.app.data.corrections import create_corrected
from meanmap.app.data.datasets import DatasetRequest, Description, create_from_file, create_from_json
from meanmap.app.data.frames import open_frame
from meanmap.app.data.reading import File
from meanmap.app.storage.kinds import Kind
from meanmap.app.workspace import Workspace
from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal, pointer
from meanmap.core.validation_errors import validated
from meanmap.pipeline.corrections import Corrections
from meanmap.tables import ColumnSummary, ReadAs, ReadOptions, export_csv, export_parquet

router = collection(Kind.DATASET)

_PARTS = ["file", "supervision", "totals", "options"]
_BEYOND_ROWS = re.compile(rb'"(?:supervision|options|concat)"\s*:')
_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": BINARY,
        "supervision": {"type": "string", "description": "JSON text.", "examples": ['{"kind":"labels","column":"y"}']},
        "totals": BINARY | {"description": "The bags' totals, as `supervision.totals` describes them."},
        "options": {"type": "string", "description": "JSON text that overrides any detection."},
    },
}
_QUERY = [
    *query_parameters(ReadOptions),
    {"name": "supervision", "in": "query", "description": "JSON text.", "schema": {"type": "string"}},
]
_EXAMPLE = {
    "rows": [{"age": 31, "plan": "basic", "churned": "no"}, {"age": 58, "plan": "plus", "churned": "yes"}],
    "supervision": {"kind": "noise_rates", "column": "churned", "rates": {"no": 0.1, "yes": 0.2}},
}
_BODIES = {
    "multipart/form-data": {"schema": _FORM},
    "application/json": {"schema": schema_of(DatasetRequest), "example": _EXAMPLE},
    "application/octet-stream": {"schema": BINARY},
    "text/csv": {"schema": {"type": "string"}, "example": "age,plan,churned\n31,basic,no\n58,plus,yes\n"},
}


class Corrected(View):
    of: str
    """The dataset that this is a copy of."""
    original: str
    """The one before any round of corrections."""
    column: str
    """Where the checked labels are."""
    rows: int
    """How many got one in this round."""
    random: bool


class Dataset(ResourceView):
    rows: int
    columns: list[ColumnSummary]
    supervision: dict[str, Any] | None = None
    read_as: ReadAs | None = None
    """Every decision made in reading the file. Null for a joined or corrected dataset."""
    concat: list[str] | None = None
    corrections: Corrected | None = None


@router.post(
    "",
    status_code=201,
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}, "parameters": _QUERY},
)
async def create_dataset(request: Request, create: Create) -> Dataset:
    """Upload rows: as multipart, as a raw file with its options in the query, or as JSON."""
    replica = create.replica
    with replica.upload_slot(), replica.workspace.scratch.folder() as folder:
        if media_type(request) == "multipart/form-data":
            parts = await receive_parts(request, folder, _PARTS, "max_upload_bytes")
        else:
            parts = {"body": await receive_file(request, folder)}
        dataset_id = await run_in_threadpool(_create, replica.workspace, request, parts, create.key)
    return await create.created(Kind.DATASET, dataset_id, Dataset)


@router.post("/{id}/corrections", status_code=201)
async def correct_dataset(
    id: str, body: Annotated[Corrections, Body(examples=[{"key": "id", "labels": {"c-17": "yes"}}])], create: Create
) -> Dataset:
    """Make a copy of a dataset that holds labels which someone has checked, and whose supervision uses them."""

    def store() -> str:
        idempotency = idempotency_of(create.key, Kind.DATASET, body, [id.encode()])
        return create_corrected(create.replica.workspace, id, body, idempotency)

    with create.replica.upload_slot():
        dataset_id = await run_in_threadpool(store)
    return await create.created(Kind.DATASET, dataset_id, Dataset)


add_list_get_and_delete(router, Kind.DATASET, Dataset)


@router.get(
    "/{id}/content",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}, "application/vnd.apache.parquet": {}}}},
)
def download_dataset(replica: Here, id: str, format: Literal["csv", "parquet"] = "csv") -> StreamingResponse:
    """In CSV, text that a spreadsheet would run as a formula is made harmless; Parquet is exact."""
    frame = open_frame(replica.workspace, id)
    content = export_csv(frame) if format == "csv" else export_parquet(frame)
    return StreamingResponse(
        chain([next(content)], content),  # so that storage that is down gives an error, not an empty file
        media_type="text/csv" if format == "csv" else "application/vnd.apache.parquet",
        headers={"Content-Disposition": f'attachment; filename="{id}.{format}"'},
    )


def _create(workspace: Workspace, request: Request, parts: dict[str, File], key: str | None) -> str:
    limits = workspace.limits
    query = options_in(request, limits)
    fields = {"supervision": query.pop("supervision")} if "supervision" in query else {}
    if query:
        fields["options"] = query
    if "body" in parts and (envelope := _envelope(parts["body"].path, request, limits)) is not None:
        body = validated(DatasetRequest, _merged(envelope, fields))
        return create_from_json(workspace, body, idempotency_of(key, Kind.DATASET, body))

    sent = {name: _json_part(name, parts[name], limits) for name in Description.model_fields if name in parts}
    description = validated(Description, _merged(sent, fields))
    file, totals = parts.get("body") or parts["file"], parts.get("totals")
    idempotency = idempotency_of(key, Kind.DATASET, description, (digest(each) for each in (file, totals) if each))
    return create_from_file(workspace, file, totals, description, idempotency)


def _merged(body: dict[str, Any], query: dict[str, Any]) -> dict[str, Any]:
    body = {name: value for name, value in body.items() if value is not None or name not in Description.model_fields}
    for name in body.keys() & query.keys():
        raise Refusal("conflicting_fields", f"Send `{name}` in the body or in the query, not both.", pointer(name))
    return body | query


def _json_part(name: str, part: File, limits: Limits) -> Any:
    if part.path.stat().st_size > limits.max_body_bytes:
        raise too_large(limits.max_body_bytes, "max_body_bytes")
    content = part.path.read_bytes()
    return careful_json(content, limits, f"The part `{name}`") if content.strip() else None


def _envelope(path: Path, request: Request, limits: Limits) -> dict[str, Any] | None:
    """The body, if it is the JSON form of the request and not a file that happens to hold JSON."""
    codec = codec_of(path)
    if sniff(read_start(path, codec, 2 * limits.max_cell_bytes + 4096), json_lines=True) == "file":
        return None
    content = read_start(path, codec, limits.max_body_bytes + 1)
    if codec and not _BEYOND_ROWS.search(content):
        return None  # the reader of files loses nothing of it, and is more lenient
    if len(content) > limits.max_body_bytes:
        raise too_large(limits.max_body_bytes, "max_body_bytes")
    body: dict[str, Any] = careful_json(content, limits)
    if codec and not (("rows" in body and body.keys() & Description.model_fields.keys()) or "concat" in body):
        return None
    is_json = media_type(request) == "application/json"
    is_columns = bool(body) and not is_json and not body.keys() & DatasetRequest.model_fields.keys()
    return None if is_columns else body
