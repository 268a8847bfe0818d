from typing import Annotated, Any

from fastapi import Body, Query, Response

from meanmap.api.conventions import Create, Wait, add_list_get_and_delete, collection, json_response
from meanmap.api.replica import Here
from meanmap.api.views import View, WorkView
from meanmap.app.learning.statistics import STATISTICS, StatisticRequest, read_annotators, read_mu
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.paging import Words
from meanmap.core.problems import Notice
from meanmap.core.tally import ClassValue

router = collection(Kind.STATISTIC)

PerClass = list[float] | list[list[float]]

_EXAMPLE = {
    "dataset": "ds_5f0c2a9e41b7d3861c04e7aa",
    "supervision": {"kind": "proportions", "bag_column": "precinct", "proportions": {"A": 0.3, "B": 0.65}},
}


class Statistic(WorkView):
    dataset: str | None = None
    supervision: dict[str, Any] | None = None
    features: dict[str, Any] | None = None
    seed: int | None = None
    rows: int | None = None
    """How many rows the supervision covers."""
    classes: list[ClassValue] | None = None
    class_prior: dict[str, float] | None = None
    transition_matrix: dict[str, dict[str, float]] | None = None
    """As used or estimated: `matrix[true][observed]`."""
    estimator: dict[str, Any] | None = None
    diagnostics: dict[str, Any] | None = None


class Mu(View):
    """In the units of the uploaded columns."""

    features: list[str]
    classes: list[ClassValue]
    mu: PerClass
    """With two classes, mean(y·x), where y = +1 is the second. With more, one list per class: mean(1[y = c]·x)."""
    standard_error: PerClass | None
    """Of each entry of `mu`."""
    standard_error_note: str
    """What the standard errors assume, or why there are none."""
    label_mean: float | list[float]
    """The entry of μ for the constant feature."""
    bag_means: dict[str, dict[str, list[float]]] | None
    """On request: for each bag and class, the estimated mean of each feature."""
    warnings: list[Notice]
    """About `bag_means`."""


class Annotator(View):
    name: str
    votes: int
    accuracy: float | None
    """The estimated share of its votes that are right. Null for a single source with no audit, which cannot tell."""
    matrix: dict[str, dict[str, float]] | None
    """`matrix[true][voted]`, among the rows on which it voted."""
    audited_votes: int
    """Its votes on the rows of `audit_column`."""
    audited_right: int


class Annotators(View):
    data: list[Annotator]
    has_more: bool
    classes: list[ClassValue]
    assumes: str


@router.post("", status_code=202)
async def create_statistic(
    body: Annotated[StatisticRequest, Body(examples=[_EXAMPLE])], create: Create, wait: Wait
) -> Statistic:
    """Estimate the mean operator μ from a dataset and its supervision."""
    return await create.start(STATISTICS, body, Statistic, wait)


add_list_get_and_delete(router, Kind.STATISTIC, Statistic)


@router.get("/{id}/mu", response_model=Mu)
def get_mu(replica: Here, id: str, bag_means: bool = False) -> Response:
    with replica.workspace.transaction() as session:
        return json_response({"bag_means": None, "warnings": []} | read_mu(session, id, bag_means))


@router.get("/{id}/annotators", response_model=Annotators)
def list_annotators(
    replica: Here,
    id: str,
    limit: Annotated[int, Query(ge=1, le=1000)] = 1000,
    starting_after: str | None = None,
    q: Words = "",
) -> Response:
    """Each worker, rule or model that voted, the least accurate first. `starting_after` is a source's name."""
    with replica.workspace.transaction() as session:
        return json_response(read_annotators(session, id, limit, starting_after, q))
