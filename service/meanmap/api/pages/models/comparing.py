"""Measuring a model on a dataset, alone or against another."""

from typing import Any

from fastapi import Response

from meanmap.api.pages.axes import SHARES, Axis
from meanmap.api.pages.models.results import Result
from meanmap.api.pages.models.subject import Subject
from meanmap.api.pages.models.supervision import can_describe, second_table
from meanmap.api.pages.models.wording import SAME_NAMES, replaced, reworded
from meanmap.api.pages.shell.choices import choices
from meanmap.api.pages.shell.forms import Form, Posted, wrong
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.api.routes.evaluations import Evaluation
from meanmap.app.data.frames import open_frame
from meanmap.app.learning.evaluations import EVALUATIONS, EvaluationRequest
from meanmap.app.learning.models import sources_for
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.summaries import find_summary
from meanmap.core.problems import Problem, pointer
from meanmap.core.validation_errors import validated
from meanmap.diagnostics.log_loss import Difference
from meanmap.supervision.registry import DESCRIPTORS
from meanmap.tables.profile import Column

router = console_router()

_MOST_OFFERED = 1000


@router.get("/models/{ref}/compare")
def ask_what_to_compare(visit: Visiting, ref: str) -> Response:
    """The dataset comes first, since what can be said of its labels depends on it."""
    return _page(visit, Subject.of(visit, ref, "compare"), visit.query)


@router.post("/models/{ref}/compare")
def compare(visit: Visiting, ref: str, form: Posted) -> Response:
    subject = Subject.of(visit, ref, "compare")
    try:
        asked = {
            "model": subject.model.id,
            "dataset": form.required("dataset"),
            "against": form.text("against") or None,
        }
        request = validated(EvaluationRequest, asked | {"supervision": _supervision(visit, subject, form)})
        return visit.start(EVALUATIONS, request)
    except Problem as problem:
        fields = {"column": "column", "model": "table" if form.text("table") else "truth"}
        field = fields.get(form.text("truth"), "truth")
        return _page(visit, subject, form.refused(_in_plain_words(problem), {"/supervision": field}))


def _page(visit: Visit, subject: Subject, form: Form) -> Response:
    model, chosen, columns, known = subject.model, None, [], []
    with visit.transaction() as session:
        datasets = choices(session, Kind.DATASET, form.text("dataset") or model.dataset)
        models = [each for each in choices(session, Kind.MODEL, form.text("against")) if each[0] != model.id]
        if form.text("dataset") in dict(datasets):
            chosen = find_summary(session, Kind.DATASET, form.text("dataset"), pointer("dataset"))
    if chosen:
        inputs = {each.name for each in model.inputs or ()}
        profile = open_frame(visit.workspace, chosen.id).profile
        columns = [each.name for each in profile.columns if each.name not in inputs and _may_hold_labels(each)]
        own = chosen.supervision and DESCRIPTORS[chosen.supervision["kind"]].tells != "sums"
        known = ["own"] * bool(own) + ["model"] * can_describe(model, chosen.id) + ["column"] * bool(columns)
        if known and (own or not known[1:] or chosen.id == model.dataset):  # otherwise only the user can tell
            form.values.setdefault("truth", known[:1])
    second = second_table(model)
    return visit.page(
        "models/compare.html",
        subject=subject,
        form=form,
        datasets=datasets,
        models=models,
        chosen=chosen,
        columns=columns[:_MOST_OFFERED],
        known=known,
        second=second if chosen and chosen.id != model.dataset else None,
    )


def _may_hold_labels(column: Column) -> bool:
    return column.type in ("category", "boolean", "number", "text") and column.spellings is not None


def _supervision(visit: Visit, subject: Subject, form: Form) -> dict[str, Any] | None:
    """None stands for the dataset's own."""
    truth = form.required("truth")
    if truth == "column":
        return {"kind": "labels", "column": form.required("column", "Choose the column that holds the true classes.")}
    if truth != "model":
        return None
    descriptor = sources_for(visit.workspace, subject.model.id, None, None)[0].supervision
    if descriptor is None or not can_describe(subject.model, form.text("dataset")):
        raise wrong("truth", "What the model learnt from cannot describe this dataset. Choose another answer.")
    supervision = descriptor.model_dump(mode="json", exclude_none=True)
    if (second := second_table(subject.model)) and form.text("dataset") != subject.model.dataset:
        # Never the model's own by default: last year's totals have the same precincts as this year's rows.
        supervision[second]["dataset"] = form.required("table", f"Choose the dataset that holds these rows' {second}.")
    return supervision


def _in_plain_words(problem: Problem) -> Problem:
    if any(place == pointer("against") for place in problem.places):
        detail = problem.detail.replace("the model in `against`", "the other model")
        problem = replaced(problem, "against", detail.replace("the one in `against`", "the other"))
        return reworded(problem, "against", "Choose another.") if problem.code == "missing_column" else problem
    return reworded(problem, "dataset", SAME_NAMES) if problem.code == "missing_column" else problem


@router.get("/evaluations/{id}")
def show_comparison(visit: Visiting, id: str) -> Response:
    result = Result.of(visit, Kind.EVALUATION, Evaluation, id)
    if result.view.status != "succeeded":
        return visit.redirect(f"/console/jobs/{id}")
    comparison = result.view.comparison
    return visit.page(
        "models/comparison.html",
        result=result,
        axis=comparison and _around_zero(comparison.log_loss_difference),
        shares=SHARES,
        code=result.equivalent(visit),
    )


def _around_zero(difference: Difference) -> Axis:
    reach = max(abs(each or 0) for each in (difference.value, difference.low, difference.high))
    return Axis.over([-reach, reach] if reach else [-1, 1])
