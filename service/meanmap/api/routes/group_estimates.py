from typing import Annotated, Any

from fastapi import Body

from meanmap.api.conventions import Create, Wait, add_list_get_and_delete, collection
from meanmap.api.views import View, WorkView
from meanmap.app.learning.group_estimates import GROUP_ESTIMATES, GroupEstimateRequest
from meanmap.app.storage.kinds import Kind
from meanmap.core.tally import ClassValue

router = collection(Kind.GROUP_ESTIMATE)


class Share(View):
    value: float
    low: float
    """The ends of a plausible range. `assumes` says what it allows for."""
    high: float
    least: float
    """The bounds that hold whatever the bags are like."""
    most: float


class Group(View):
    values: dict[str, ClassValue | None]
    """By column. Null stands for an empty cell."""
    rows: float
    shares: dict[str, Share]
    """By class."""


class GroupEstimate(WorkView):
    model: str
    by: list[str]
    dataset: str
    supervision: dict[str, Any]
    rows: int | None = None
    groups: list[Group] | None = None
    assumes: str | None = None
    output: str | None = None
    """With bags, a dataset with a line per bag and group: the bag's key, the `by` columns, `rows` and `share_CLASS`."""


@router.post("", status_code=202)
async def create_group_estimate(
    body: Annotated[GroupEstimateRequest, Body(examples=[{"model": "election", "by": ["race"]}])],
    create: Create,
    wait: Wait,
) -> GroupEstimate:
    """Estimate each group's share of each class, in agreement with bag totals or corrected for wrong labels."""
    return await create.start(GROUP_ESTIMATES, body, GroupEstimate, wait)


add_list_get_and_delete(router, Kind.GROUP_ESTIMATE, GroupEstimate)
