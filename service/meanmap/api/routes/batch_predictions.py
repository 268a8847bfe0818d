from typing import Annotated

from fastapi import Body

from meanmap.api.conventions import Create, Wait, add_list_get_and_delete, collection
from meanmap.api.views import WorkView
from meanmap.app.learning.batch_predictions import BATCH_PREDICTIONS, BatchPredictionRequest
from meanmap.app.storage.kinds import Kind

router = collection(Kind.BATCH_PREDICTION)

_EXAMPLE = {"model": "churn", "dataset": "ds_5f0c2a9e41b7d3861c04e7aa", "keep": ["customer_id"]}


class BatchPrediction(WorkView):
    model: str
    dataset: str
    keep: list[str]
    match_totals: bool = False
    rows: int | None = None
    output: str | None = None
    """A dataset of the kept columns, `label`, `score` (or `score_CLASS`) and `probability_CLASS`, row by row."""


@router.post("", status_code=202)
async def create_batch_prediction(
    body: Annotated[BatchPredictionRequest, Body(examples=[_EXAMPLE])], create: Create, wait: Wait
) -> BatchPrediction:
    """Score a whole dataset."""
    return await create.start(BATCH_PREDICTIONS, body, BatchPrediction, wait)


add_list_get_and_delete(router, Kind.BATCH_PREDICTION, BatchPrediction)
