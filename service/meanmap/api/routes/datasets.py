from typing import Annotated, Any, Literal

from fastapi import Body, Request
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool

from meanmap.api.bodies import media_type
from meanmap.api.conventions import Create, add_list_get_and_delete, collection, idempotency_of
from meanmap.api.downloads import Download
from meanmap.api.examples import UPLOADS
from meanmap.api.receiving import receive_file, receive_parts
from meanmap.api.replica import Here
from meanmap.api.schemas import BINARY, query_parameters, schema_of
from meanmap.api.uploads import PARTS, create_from_request
from meanmap.api.views import Named, ResourceView, View
from meanmap.app.data.corrections import CorrectionRequest, create_corrected
from meanmap.app.data.datasets import DatasetRequest
from meanmap.app.data.frames import open_frame
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.naming import Naming
from meanmap.tables import ColumnSummary, ReadAs, ReadOptions, export_csv, export_parquet

router = collection(Kind.DATASET)

_SUPERVISION = """JSON text, such as `{"kind": "labels", "column": "churned"}`. The examples under \
`application/json` show every kind. It may be left until the fit."""
# Swagger UI fills in "string" for a field that has no example.
_TEXT = {"type": "string", "examples": [""]}
_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": BINARY,
        "supervision": _TEXT | {"description": _SUPERVISION},
        "totals": _TEXT | BINARY | {"description": "The bags' totals, as `supervision.totals` describes them."},
        "options": _TEXT | {"description": "JSON text that overrides any detection."},
        "name": _TEXT | {"description": "The file's by default."},
        "metadata": _TEXT | {"description": "A JSON object of your own, as text."},
    },
}
_QUERY = [
    *query_parameters(ReadOptions),
    *query_parameters(Naming),
    {"name": "supervision", "in": "query", "description": "JSON text.", "schema": {"type": "string"}},
]
_BODIES = {
    "multipart/form-data": {"schema": _FORM},
    "application/json": {"schema": schema_of(DatasetRequest), "examples": UPLOADS},
    "application/octet-stream": {"schema": BINARY},
    "text/csv": {"schema": {"type": "string"}, "example": "age,plan,churned\n31,basic,no\n58,plus,yes\n"},
}


class Corrected(View):
    of: str
    """The dataset that this is a copy of."""
    original: str
    """The original dataset, before any round of corrections."""
    column: str
    """Where the checked labels are."""
    rows: int
    """How many rows got a checked label in this round."""
    random: bool


class Dataset(Named, ResourceView):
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
    replica.take_upload_slot(request)
    if media_type(request) == "multipart/form-data":
        parts = await receive_parts(request, PARTS, "max_upload_bytes")
    else:
        parts = {"body": await receive_file(request)}
    dataset_id = await run_in_threadpool(create_from_request, replica.workspace, request, parts, create.key)
    return await create.created(Kind.DATASET, dataset_id, Dataset)


@router.post("/{id}/corrections", status_code=201)
async def correct_dataset(
    id: str,
    body: Annotated[CorrectionRequest, Body(examples=[{"key": "id", "labels": {"c-17": "yes"}}])],
    create: Create,
    request: Request,
) -> Dataset:
    """Make a copy of a dataset that holds labels which someone has checked, and whose supervision uses them."""

    def store() -> str:
        idempotency = idempotency_of(create.key, Kind.DATASET, body, [id.encode()])
        return create_corrected(create.replica.workspace, id, body, idempotency)

    create.replica.take_upload_slot(request)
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
    return Download(
        replica.budget,
        frame,
        content,
        media_type="text/csv" if format == "csv" else "application/vnd.apache.parquet",
        headers={"Content-Disposition": f'attachment; filename="{id}.{format}"'},
    )
