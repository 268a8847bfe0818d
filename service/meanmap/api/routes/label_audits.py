from typing import Annotated

from fastapi import Body

from meanmap.api.conventions import Create, Wait, add_list_get_and_delete, collection
from meanmap.api.views import WorkView
from meanmap.app.learning.label_audits import LABEL_AUDITS, LabelAuditRequest
from meanmap.app.storage.kinds import Kind

router = collection(Kind.LABEL_AUDIT)


class LabelAudit(WorkView):
    model: str
    columns: list[str] = []  # noqa: RUF012
    dataset: str | None = None
    """The dataset that the model was fitted to."""
    rows: int | None = None
    """How many labels were judged."""
    expected_wrong: float | None = None
    """The sum of their probabilities of being wrong, each times its row's weight if the model has weights."""
    output: str | None = None
    """A dataset of `row` (from 0), `given`, `suggested` and `probability_wrong`, then `columns`, most suspect first."""


@router.post("", status_code=202)
async def create_label_audit(
    body: Annotated[LabelAuditRequest, Body(examples=[{"model": "churn"}])], create: Create, wait: Wait
) -> LabelAudit:
    """Rank the labels that a model was fitted to, by how likely each is to be wrong."""
    return await create.start(LABEL_AUDITS, body, LabelAudit, wait)


add_list_get_and_delete(router, Kind.LABEL_AUDIT, LabelAudit)
