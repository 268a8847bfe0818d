from typing import Annotated, Any, Literal

from fastapi import Body, Query, Response
from starlette.concurrency import run_in_threadpool

from meanmap.api.conventions import Create, Wait, add_list_get_and_delete, collection, idempotency_of, json_response
from meanmap.api.examples import FITS
from meanmap.api.replica import Here
from meanmap.api.routes.statistics import PerClass, Statistic
from meanmap.api.views import Named, View
from meanmap.app.learning import models
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.naming import Naming
from meanmap.core.problems import Refusal, pointer
from meanmap.core.tally import ClassValue
from meanmap.core.validation_errors import validated
from meanmap.diagnostics.importance import Importance
from meanmap.diagnostics.verdict import Verdict
from meanmap.optim.solvers.solution import Convergence
from meanmap.pipeline import model_format
from meanmap.pipeline.model_format import Export
from meanmap.pipeline.onnx_export import export_onnx

router = collection(Kind.MODEL)

_TOP = "Give only this many features: those that typically move a score most, largest first."
_NAME = "In place of `name` in the body, so that an exported file can be sent as it is."


class ImportRequest(Naming, Export):
    """An export, to which a name and metadata may be added."""


class Input(View):
    name: str
    type: str
    width: int | None
    """The length of a vector."""


class Model(Statistic, Named):
    """It repeats what its statistic says. An imported model has only the fields that say how to call it."""

    dataset_name: str | None = None
    """It follows a rename, and stays when the dataset is deleted."""
    target: str | None = None
    """The column that held the labels or the counts, if one did."""
    statistic: str | None = None
    loss: str | None = None
    rho: float | None = None
    method: str | None = None
    solver: str | None = None
    l2: float | Literal["auto"] | None = None
    l1: float | None = None
    architecture: dict[str, Any] | None = None
    inputs: list[Input] | None = None
    """The columns that a prediction needs, in the order of a single tensor."""
    has_probabilities: bool | None = None
    threshold: float | None = None
    """The second class is predicted where its probability is at least this. If null, the likeliest class is."""
    copied_from: str | None = None
    """The model from which this differs in its threshold alone."""
    convergence: Convergence | None = None
    selection: list[dict[str, Any]] | None = None
    """What `auto` tried, and which it chose."""
    importance: list[Importance] | None = None
    """The 20 columns that move the score most. Null if the model has no training rows to measure it on."""
    verdict: Verdict | None = None
    """Whether to trust it, as far as that can be told without clean labels."""
    imported: bool = False


class ThetaIntervals(View):
    low: PerClass
    high: PerClass
    standard_error: PerClass


class InterceptIntervals(View):
    low: float | list[float]
    high: float | list[float]
    standard_error: float | list[float]


class Intervals(View):
    confidence: float
    method: Literal["sandwich", "jackknife"]
    assumes: str
    theta: ThetaIntervals
    intercept: InterceptIntervals


class Theta(View):
    """In the units of the uploaded columns: theta · x + intercept is the score."""

    model: str
    features: list[str]
    classes: list[ClassValue]
    theta: PerClass
    intercept: float | list[float]
    intervals: Intervals | None
    no_intervals_because: str | None


@router.post("", status_code=202)
async def create_model(
    body: Annotated[models.ModelRequest, Body(openapi_examples=FITS)], create: Create, wait: Wait
) -> Model:
    """Fit a model to a dataset, or to a statistic."""
    return await create.start(models.MODELS, body, Model, wait)


@router.post("/import", status_code=201)
async def import_model(
    body: ImportRequest, create: Create, name: Annotated[str | None, Query(description=_NAME)] = None
) -> Model:
    """Take in a model as another meanmap exported it."""
    if name is not None and body.name is not None:
        raise Refusal("conflicting_fields", "Send `name` in the body or in the query, not both.", pointer("name"))
    naming = validated(Naming, {"name": name or body.name, "metadata": body.metadata})

    def store() -> str:
        idempotency = idempotency_of(create.key, Kind.MODEL, body, [name.encode()] if name else [])
        return models.import_model(create.replica.workspace, body, naming, idempotency)

    return await create.created(Kind.MODEL, await run_in_threadpool(store), Model)


@router.post("/{ref}/threshold", status_code=201)
async def change_threshold(
    ref: str, body: Annotated[models.CopyRequest, Body(examples=[{"threshold": 0.3}])], create: Create
) -> Model:
    """Make a copy of a model of two classes that has another threshold. Nothing is fitted again."""
    idempotency = idempotency_of(create.key, Kind.MODEL, body, [ref.encode()])
    made = await run_in_threadpool(models.change_threshold, create.replica.workspace, ref, body, idempotency)
    return await create.created(Kind.MODEL, made, Model)


add_list_get_and_delete(router, Kind.MODEL, Model)


@router.get("/{ref}/theta", response_model=Theta)
def get_theta(
    replica: Here, ref: str, top: Annotated[int | None, Query(ge=1, le=2**31, description=_TOP)] = None
) -> Response:
    with replica.workspace.transaction() as session:
        return json_response(models.read_theta(session, ref, top))


@router.get("/{ref}/export", response_model=Export, responses={200: {"content": {"application/octet-stream": {}}}})
def export_model(replica: Here, ref: str, format: Literal["json", "onnx"] = "json") -> Response:
    """JSON is for an import or `meanmap.load`. ONNX is one graph from the columns to the predictions."""
    with replica.workspace.transaction() as session:
        model_id, model = models.open_model(session, ref)
    if format == "onnx":
        headers = {"Content-Disposition": f'attachment; filename="{model_id}.onnx"'}
        return Response(export_onnx(model), media_type="application/octet-stream", headers=headers)
    return json_response(model_format.export_model(model))
