"""The labels that are most likely wrong, with what a person needs to judge each."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np
import pyarrow.compute as pc
from fastapi import Response

from meanmap.api.pages.models.results import Result
from meanmap.api.pages.models.subject import Subject
from meanmap.api.pages.shell.forms import Form, Posted
from meanmap.api.pages.shell.listing import PAGE_SIZE, Listing
from meanmap.api.pages.shell.paging import move_out_to_show, offset_of
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.api.routes.label_audits import LabelAudit
from meanmap.app.data.frames import open_frame
from meanmap.app.learning.label_audits import LABEL_AUDITS, LabelAuditRequest
from meanmap.app.storage.kinds import Kind
from meanmap.core.audit_columns import PROBABILITY_WRONG, ROW, carried_names
from meanmap.core.names import fold
from meanmap.core.problems import Problem
from meanmap.tables import Frame
from meanmap.tables.cells import as_text
from meanmap.tables.formats.values import value_text
from meanmap.tables.parts import whole

router = console_router()

_MOST_OFFERED, _MOST_TICKED, _MOST_SHOWN = 300, 8, 12


@router.get("/models/{ref}/labels")
def ask_for_columns(visit: Visiting, ref: str) -> Response:
    return _page(visit, Subject.of(visit, ref, "labels"), None)


@router.post("/models/{ref}/labels")
def audit_labels(visit: Visiting, ref: str, form: Posted) -> Response:
    subject = Subject.of(visit, ref, "labels")
    try:
        return visit.start(LABEL_AUDITS, LabelAuditRequest(model=subject.model.id, columns=form.texts("columns")))
    except Problem as problem:
        return _page(visit, subject, form.refused(problem, {"/model": "columns"}))


def _page(visit: Visit, subject: Subject, form: Form | None) -> Response:
    """An id and the model's inputs are ticked at first, and texts come before other inputs."""
    profile = open_frame(visit.workspace, str(subject.model.dataset)).profile
    columns = [each.name for each in profile.columns if each.type not in ("image", "sparse", "vector")]
    inputs = {each.name: each.type for each in subject.model.inputs or ()}
    columns.sort(key=lambda name: (fold(name) != "id", inputs.get(name) != "text", name not in inputs))
    ticked = [name for name in columns[:_MOST_TICKED] if name in inputs or fold(name) == "id"]
    form = form or Form.of(columns=ticked)
    return visit.page("models/labels.html", subject=subject, form=form, columns=columns[:_MOST_OFFERED])


@router.get("/label-audits/{id}")
def show_suspects(visit: Visiting, id: str) -> Response:
    result = Result.of(visit, Kind.LABEL_AUDIT, LabelAudit, id)
    if result.view.status != "succeeded":
        return visit.redirect(f"/console/jobs/{id}")
    carried, listing, texts = carried_names(result.view.columns)[:_MOST_SHOWN], None, []
    if frame := result.output(visit):
        move_out_to_show(frame)
        start, names = offset_of(visit.query), [ROW, "given", "suggested", PROBABILITY_WRONG, *carried]
        if words := visit.query.text("q").split():
            rows = list(islice(_matching(frame, names, words, start), PAGE_SIZE + 1))
        else:
            rows = list(enumerate(frame.rows(start, start + PAGE_SIZE + 1, names).to_pylist(), start))
        shown = [
            row | {name: value_text(row[name]) for name in ("given", "suggested", *carried)}
            for _, row in rows[:PAGE_SIZE]
        ]
        listing = Listing(shown, visit.query, str(rows[PAGE_SIZE][0]) if rows[PAGE_SIZE:] else None)
        texts = [name for name in carried if frame.profile.by_name[name].type == "text"]
    return visit.page(
        "models/suspects.html",
        result=result,
        listing=listing,
        texts=texts,
        others=[name for name in carried if name not in texts],
        code=result.equivalent(visit),
    )


def _matching(frame: Frame, names: list[str], words: Sequence[str], start: int) -> Iterator[tuple[int, dict[str, Any]]]:
    """The rows from `start` on that hold every word in some column, each with its place."""
    searched = [name for name in names if name not in (ROW, PROBABILITY_WRONG)]
    for part, (first, count) in enumerate(zip(frame.first_rows, frame.part_rows, strict=True)):
        if first + count <= start:
            continue
        table = frame.select(names, part)
        lines = pc.binary_join_element_wise(*(as_text(whole(table[name])).fill_null("") for name in searched), " ")
        found = reduce(pc.and_, (pc.match_substring(lines, word, ignore_case=True) for word in words))
        for at in np.flatnonzero(found).tolist():
            if first + at >= start:
                yield first + at, table.slice(at, 1).to_pylist()[0]


@router.get("/label-audits/{id}/download")
def download_suspects(visit: Visiting, id: str) -> Response:
    return Result.of(visit, Kind.LABEL_AUDIT, LabelAudit, id).download(visit, "suspect labels")
