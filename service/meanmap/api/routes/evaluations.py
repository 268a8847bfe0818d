from typing import Annotated, Any

from fastapi import Body

from meanmap.api.conventions import Create, Wait, add_list_get_and_delete, collection
from meanmap.api.views import WorkView
from meanmap.app.learning.evaluations import EVALUATIONS, EvaluationRequest
from meanmap.app.storage.kinds import Kind
from meanmap.core.tally import ClassValue
from meanmap.diagnostics.evaluation import Metrics, Range
from meanmap.diagnostics.log_loss import Comparison, LogLoss
from meanmap.diagnostics.metric_intervals import Metric
from meanmap.diagnostics.precision_recall import Point
from meanmap.diagnostics.predicted_totals import BagTotals, Total

router = collection(Kind.EVALUATION)

_EXAMPLE = {
    "model": "churn",
    "dataset": "ds_5f0c2a9e41b7d3861c04e7aa",
    "supervision": {"kind": "noise_rates", "column": "churned", "rates": {"no": 0.1, "yes": 0.2}},
}


class Evaluation(WorkView):
    model: str
    against: str | None = None
    dataset: str
    supervision: dict[str, Any]
    rows: int | None = None
    """How many rows the supervision covers."""
    classes: list[ClassValue] | None = None
    threshold: float | None = None
    """The model's own threshold, at which its predictions were measured."""
    metrics: Metrics | None = None
    """Corrected for the supervision. One that is null has a warning that says why."""
    confusion: dict[str, dict[str, Metric]] | None = None
    """`confusion[true][predicted]`, as shares of all the rows, corrected for the supervision."""
    precision_recall: list[Point] | None = None
    """With two classes: about 50 points of the curve from the highest threshold down. Null if `metrics` is withheld."""
    best_f1: Point | None = None
    """The point with the best F1 of all thresholds. It was chosen on these rows, so they flatter it a little."""
    assumes: str | None = None
    """What the metrics and their intervals rest on."""
    agreement: float | None = None
    """With a label on each row: the share of predictions that match it, uncorrected."""
    accuracy_bounds: Range | None = None
    """With bags: bounds on the accuracy on these rows, which need no assumption."""
    log_loss: LogLoss | None = None
    """Given even where the metrics are withheld."""
    totals: dict[str, Total] | None = None
    """By class, over all the rows. With noisy labels they count labels, and the prediction allows for the noise."""
    worst_bags: list[BagTotals] | None = None
    """With bags: up to 10 whose counts the model misses by most."""
    comparison: Comparison | None = None
    """With `against`."""


@router.post("", status_code=202)
async def create_evaluation(
    body: Annotated[EvaluationRequest, Body(examples=[_EXAMPLE])], create: Create, wait: Wait
) -> Evaluation:
    """Measure a model on held-out rows with clean labels, noisy labels, marked positives or bag totals.

    With `against`, a second model is scored on the same rows, and `comparison` says which is better.
    """
    return await create.start(EVALUATIONS, body, Evaluation, wait)


add_list_get_and_delete(router, Kind.EVALUATION, Evaluation)
