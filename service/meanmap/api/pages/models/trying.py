"""Trying one row in a form, and seeing why it scored so."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from fastapi import Response
from starlette.concurrency import run_in_threadpool

from meanmap.api.bodies import too_large
from meanmap.api.pages.axes import Axis
from meanmap.api.pages.models.row_fields import RowField, row_fields
from meanmap.api.pages.models.subject import Subject
from meanmap.api.pages.models.wording import replaced
from meanmap.api.pages.shell.equivalent import Equivalent, python_call
from meanmap.api.pages.shell.forms import Form, Posted
from meanmap.api.pages.shell.paging import move_out_to_show, offset_of
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.app.data.frames import open_frame
from meanmap.core.classes import class_key
from meanmap.core.names import quote
from meanmap.core.problems import Conflict, Notice, Problem, Refusal, TooLarge
from meanmap.pipeline.explaining import explain
from meanmap.pipeline.model import Model
from meanmap.tables.formats.values import value_text

router = console_router("/models/{ref}/try")

_MOST_CLASSES = 10


@dataclass(frozen=True)
class Answer:
    label: str
    probabilities: dict[str, float]  # of the likeliest classes; empty if the model gives none
    explanation: dict[str, Any] | None  # as `/explain` serves it; None for a network
    warnings: list[Notice]

    @property
    def axis(self) -> Axis:
        assert self.explanation is not None
        moves = [column["contribution"] for column in self.explanation["columns"]]
        return Axis.over([0, self.explanation["base"], self.explanation["others"], *moves])


@router.get("")
async def ask_for_a_row(visit: Visiting, ref: str) -> Response:
    subject, model = await _open(visit, ref)
    fields = row_fields(model.encoder)
    form = await run_in_threadpool(_filled_in, visit, subject, fields) if visit.query.text("row") else Form()
    return await run_in_threadpool(_page, visit, subject, fields, form)


@router.post("")
async def try_a_row(visit: Visiting, ref: str, form: Posted) -> Response:
    subject, model = await _open(visit, ref)
    fields, answer = row_fields(model.encoder), None
    try:
        answer = await visit.replica.score_aside(_answer, visit, model, fields, form)
    except (Refusal, TooLarge) as problem:
        form.refused(_at_its_field(problem, fields, form))
    return await run_in_threadpool(_page, visit, subject, fields, form, answer)


async def _open(visit: Visit, ref: str) -> tuple[Subject, Model]:
    subject = await run_in_threadpool(Subject.of, visit, ref, "try")
    return subject, (await visit.replica.served(subject.model.id)).model


def _page(visit: Visit, subject: Subject, fields: list[RowField], form: Form, answer: Answer | None = None) -> Response:
    typed, code = _typed(fields, form), None
    if answer and typed:
        verb = "explain" if answer.explanation else "predict"
        python = python_call(f"answer = client.{verb}", subject.model.id, [typed])
        code = Equivalent.of(visit, f"/v1/models/{subject.model.id}/{verb}", {"rows": [typed]}, python)
    values = {"fields": fields, "typed": typed, "answer": answer, "code": code}
    most = visit.workspace.limits.max_body_bytes
    return visit.page("models/try.html", subject=subject, form=form, row=offset_of(form, "row"), most=most, **values)


def _typed(fields: list[RowField], form: Form) -> dict[str, str | None]:
    return {each.column: form.text(each.id).strip() or None for each in fields if each.type != "image"}


def _filled_in(visit: Visit, subject: Subject, fields: list[RowField]) -> Form:
    """With a row of the training data. `row` counts from 1, and starts again after the last."""
    if subject.model.dataset is None:
        return Form()
    frame = open_frame(visit.workspace, subject.model.dataset)
    move_out_to_show(frame)
    ids = {each.column: each.id for each in fields if each.column in frame.profile.by_name and each.type != "image"}
    row = (offset_of(visit.query, "row") - 1) % frame.profile.rows
    cells = frame.rows(row, row + 1, list(ids)).to_pylist()[0] if ids else {}
    for each in fields:
        if each.type == "sparse" and cells.get(each.column):
            cells[each.column] = " ".join(f"{index}:{value}" for index, value in cells[each.column])
    return Form([("row", str(row + 1)), *((ids[column], value_text(cell)) for column, cell in cells.items())])


def _answer(visit: Visit, model: Model, fields: list[RowField], form: Form) -> Answer:
    row: dict[str, Any] = _typed(fields, form)
    for each in fields:
        if each.type == "image":
            if form.file().path.stat().st_size > (most := visit.workspace.limits.max_body_bytes):
                raise too_large(most, "max_body_bytes")
            row[each.column] = form.file().path.read_bytes()
    x, warnings = model.encoder.encode_records([row])
    predicted, explanation, classes = model.predict(x), None, [class_key(each) for each in model.classes]
    with suppress(Conflict):  # a network's score cannot be taken apart
        (explanation,) = explain(model, x)
    chances = np.zeros(0) if predicted.probabilities is None else predicted.probabilities[0]
    likeliest = {classes[at]: float(chances[at]) for at in np.argsort(-chances, kind="stable")[:_MOST_CLASSES]}
    return Answer(classes[predicted.choices[0]], likeliest, explanation, warnings)


def _at_its_field(problem: Problem, fields: list[RowField], form: Form) -> Problem:
    for each in fields:
        if any(place.column == each.column for place in problem.places):
            detail = f"The model cannot read {quote(form.text(each.id))} as {each.expected}. Correct it, or clear it."
            return replaced(problem, each.id, problem.detail if each.type == "image" else detail)
    return problem
