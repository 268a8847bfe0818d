"""Scoring a file or a stored dataset, and downloading the scores."""

from dataclasses import replace

from fastapi import Response

from meanmap.api.pages.models.results import Result
from meanmap.api.pages.models.subject import Subject
from meanmap.api.pages.models.supervision import can_describe, second_table
from meanmap.api.pages.models.wording import SAME_NAMES, replaced, reworded
from meanmap.api.pages.shell.choices import choices
from meanmap.api.pages.shell.forms import Form, Posted, wrong
from meanmap.api.pages.shell.paging import move_out_to_show
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.api.routes.batch_predictions import BatchPrediction
from meanmap.api.routes.models import Model
from meanmap.app.data.datasets import Description, create_from_file
from meanmap.app.data.frames import open_frame, stored_datasets
from meanmap.app.learning.batch_predictions import BATCH_PREDICTIONS, BatchPredictionRequest
from meanmap.app.learning.models import sources_for
from meanmap.app.storage.kinds import Kind
from meanmap.core.problems import Problem, Refusal, pointer
from meanmap.pipeline.sources import Sources, open_table
from meanmap.tables.datasets import NeedsScan
from meanmap.tables.formats.values import value_text

router = console_router()

_ROWS_SHOWN, _OWN_COLUMNS_SHOWN = 10, 12
_CHANCES_SHOWN = 4  # more would push the user's own columns out of sight
_NO_TOTALS = "No totals are known for these rows. Choose the dataset that the model learnt from, or untick this box."
_IF_WIDE = "For a table with a column for each group, tick the box that makes the scores agree with the totals."


@router.get("/models/{ref}/score")
def ask_what_to_score(visit: Visiting, ref: str) -> Response:
    subject = Subject.of(visit, ref, "score")
    matching = "yes" if _has_a_column_per_group(subject) else None  # such a table cannot be scored otherwise
    return _page(visit, subject, Form.of(dataset=visit.query.text("dataset"), match_totals=matching))


@router.post("/models/{ref}/score")
def score(visit: Visiting, ref: str, form: Posted) -> Response:
    subject, matching = Subject.of(visit, ref, "score"), bool(form.text("match_totals"))
    if form.has_file() and matching and not _totals_come_with_rows(subject.model):
        return _page(visit, subject, form.refused(wrong("match_totals", _NO_TOTALS)))
    if form.has_file():
        try:  # if the model then refuses it, the form names it as a stored dataset, so it need not be sent again
            form.values["dataset"] = [create_from_file(visit.workspace, form.file(), None, Description(), None)]
        except Refusal as refusal:
            return _page(visit, subject, form.refused(replaced(refusal, "file", refusal.detail)))
    try:
        dataset = form.required("dataset", "Choose a file that is not empty, or a stored dataset.")
        return visit.start(BATCH_PREDICTIONS, _request(visit, subject.model, dataset, matching))
    except Problem as problem:
        return _page(visit, subject, form.refused(_in_plain_words(problem, subject)))


def _page(visit: Visit, subject: Subject, form: Form) -> Response:
    with visit.transaction() as session:
        datasets = choices(session, Kind.DATASET, form.text("dataset") or subject.model.dataset)
    most = visit.workspace.limits.max_upload_bytes
    return visit.page("models/score.html", subject=subject, form=form, datasets=datasets, most=most)


def _request(visit: Visit, model: Model, dataset: str, matching: bool) -> BatchPredictionRequest:
    """It keeps every column that a spreadsheet can show."""
    profile, totals, added = open_frame(visit.workspace, dataset, pointer("dataset")).profile, None, []
    if matching:
        totals = sources_for(visit.workspace, model.id, dataset, None)[0].supervision
        if totals is None and _totals_come_with_rows(model):
            totals = sources_for(visit.workspace, model.id, None, None)[0].supervision
        try:  # a table with a column per group is scored as one with a row per group, which has more columns
            quickly = replace(stored_datasets(visit.workspace), quick=True)
            profile = open_table(quickly, Sources(dataset=dataset, supervision=totals))[0].frame.profile
        except NeedsScan:
            added = [each.name for each in model.inputs or () if each.name not in profile.by_name]
    keep = [*added, *(each.name for each in profile.columns if each.type not in ("image", "sparse"))]
    return BatchPredictionRequest(model=model.id, dataset=dataset, keep=keep, match_totals=matching, supervision=totals)


def _totals_come_with_rows(model: Model) -> bool:
    """Whether they were columns of its dataset, so that another file can bring its own under the same names."""
    return can_describe(model, None) and not second_table(model)


def _has_a_column_per_group(subject: Subject) -> bool:
    return subject.can_match_totals and bool((subject.model.supervision or {}).get("groups"))


def _in_plain_words(problem: Problem, subject: Subject) -> Problem:
    if problem.code in ("no_totals", "supervision_required", "cannot_evaluate"):
        return replaced(problem, "match_totals", _NO_TOTALS)
    if problem.code == "missing_column":
        return reworded(problem, "dataset", _IF_WIDE if _has_a_column_per_group(subject) else SAME_NAMES)
    if any(place.column for place in problem.places):
        return replaced(problem, "dataset", problem.detail)
    return problem


@router.get("/batch-predictions/{id}")
def show_scores(visit: Visiting, id: str) -> Response:
    result = Result.of(visit, Kind.BATCH_PREDICTION, BatchPrediction, id)
    if result.view.status != "succeeded":
        return visit.redirect(f"/console/jobs/{id}")
    preview = None
    if frame := result.output(visit):
        names, kept = list(frame.profile.by_name), len(result.view.keep)
        chances = [name for name in names[kept:] if name.replace("predicted_", "").startswith("probability_")]
        chances = chances[1:] if len(chances) == 2 else chances if len(chances) <= _CHANCES_SHOWN else []
        move_out_to_show(frame)
        table = frame.rows(0, _ROWS_SHOWN, [names[kept], *chances, *names[:kept][:_OWN_COLUMNS_SHOWN]])
        rows = [
            [cell if name in chances else value_text(cell) for name, cell in row.items()] for row in table.to_pylist()
        ]
        preview = {"names": table.column_names, "rows": rows, "ours": 1 + len(chances), "out_of": len(names)}
    code = result.equivalent(visit)
    return visit.page("models/scores.html", result=result, preview=preview, code=code)


@router.get("/batch-predictions/{id}/download")
def download_scores(visit: Visiting, id: str) -> Response:
    return Result.of(visit, Kind.BATCH_PREDICTION, BatchPrediction, id).download(visit, "scores")
