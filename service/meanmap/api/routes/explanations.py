from typing import Annotated, Any

from fastapi import Body, Response
from pydantic import Field

from meanmap.api.conventions import collection, json_response
from meanmap.api.replica import Here
from meanmap.api.views import View
from meanmap.app.storage.kinds import Kind
from meanmap.core.heavy import move_out
from meanmap.core.problems import Notice
from meanmap.core.spec import Spec
from meanmap.core.tally import ClassValue
from meanmap.pipeline import explaining

router = collection(Kind.MODEL)

_BYTES_PER_ENTRY = 40  # a feature, and its contribution as a sparse matrix
_EXAMPLE = {"rows": [{"age": 44, "plan": "plus"}]}


class ExplanationRequest(Spec):
    rows: Annotated[list[dict[str, Any]], Field(min_length=1)]
    """As in a prediction, and at most 1,000."""
    of_class: ClassValue | None = Field(default=None, alias="class")
    """Whose score to explain. By default the second of two classes, or else each row's predicted class."""


class FeatureContribution(View):
    name: str
    contribution: float


class ColumnContribution(FeatureContribution):
    features: list[FeatureContribution]
    """The five words of a text, or places of a vector, that added most. Empty for other columns."""


class Explanation(View):
    """`base`, the columns' contributions and `others` add up to `score`."""

    label: ClassValue
    of_class: ClassValue = Field(alias="class")
    """The class that `score` is for."""
    score: float
    base: float
    columns: list[ColumnContribution]
    """The 20 that moved the score most, the largest first."""
    others: float
    """What the remaining columns added."""


class Explanations(View):
    model: str
    explanations: list[Explanation]
    warnings: list[Notice]


@router.post("/{ref}/explain", response_model=Explanations)
async def explain(replica: Here, ref: str, body: Annotated[ExplanationRequest, Body(examples=[_EXAMPLE])]) -> Response:
    """What moved each row's score, for a linear, additive or tree model. It needs the scope `read`."""
    explaining.check_rows_to_explain(len(body.rows))
    served = await replica.served(ref)
    if len(body.rows) > served.limits.in_a_thread.max_prediction_rows:
        move_out(served.size + _BYTES_PER_ENTRY * len(body.rows) * served.model.encoder.entries_per_row)

    def answer() -> Response:
        x, notices = served.model.encoder.encode_records(body.rows)
        found, warnings = explaining.explain(served.model, x, body.of_class), [each.model_dump() for each in notices]
        return json_response({"model": served.id, "explanations": found, "warnings": warnings})

    return await replica.score_aside(answer)
