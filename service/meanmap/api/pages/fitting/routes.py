"""The pages that lead from a dataset to a fit."""

from contextlib import suppress

from fastapi import Response

from meanmap.api.pages.data.columns import Shown, columns_shown
from meanmap.api.pages.data.uploading import take_file
from meanmap.api.pages.fitting.code import code_of_request
from meanmap.api.pages.fitting.interview import Interview, Paused, Table
from meanmap.api.pages.fitting.situations import SITUATIONS, interview
from meanmap.api.pages.shell.addresses import address_of, with_query
from meanmap.api.pages.shell.equivalent import Equivalent
from meanmap.api.pages.shell.forms import Form, Posted
from meanmap.api.pages.shell.listing import Listing
from meanmap.api.pages.shell.paging import is_light
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.app.data.frames import open_frame
from meanmap.app.learning.answers import Answers, keep_answers, read_answers
from meanmap.app.learning.models import MODELS, ModelRequest
from meanmap.app.queueing import jobs
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.summaries import find_summary
from meanmap.core.problems import NotFound, Problem, Refusal
from meanmap.core.validation_errors import validated
from meanmap.store.records import Json

router = console_router()


class _Fitting:
    """The form for one dataset and situation, with the answers so far."""

    def __init__(self, visit: Visit, dataset_id: str, situation: str, form: Form, *, guessing: bool) -> None:
        if situation not in SITUATIONS:
            raise NotFound("not_found", "There is no such form.")
        self._visit, self._situation = visit, SITUATIONS[situation]
        self._path, self._rows = f"{address_of(dataset_id)}/fit/{situation}", Table.open(visit, dataset_id)
        self.ask = Interview(visit, form, guessing=guessing)
        self.request: Json | None = None  # None on the first of two pages
        with suppress(Paused):
            self.request = interview(self.ask, self._situation, self._rows)

    def address(self, step: int, without: str | None = None) -> str:
        """Of either page, with the answers of the first."""
        questions = self.ask.settled or [each for section in self.ask.sections for each in section.questions]
        answers = {each.name: self.ask.form.texts(each.name) for each in questions if each.name != without}
        return with_query(self._path, **answers, step=2 if step == 2 else None)

    def page(self, problem: Problem | None = None, code: Equivalent | None = None) -> Response:
        form = self.ask.form.refused(problem, self.ask.fields, self.ask.labels) if problem else self.ask.form
        form.errors = {name: error for name, error in form.errors.items() if name in self.ask.names}
        return self._visit.page(
            "fitting/questions.html",
            form=form,
            ask=self.ask,
            rows=self._rows,
            previews=[(each, self._preview(each)) for each in self.ask.other_tables if self.request is not None],
            situation=self._situation,
            path=self._path,
            first_page=self.address(1),
            corrections=[(each.title, self._correction(each)) for each in (self._rows, *self.ask.other_tables)],
            is_last=self.request is not None,
            code=code,
            most=self._visit.replica.settings.max_upload_bytes,
        )

    def _correction(self, table: Table) -> str:
        """The page that reads a file again. That gives it a new id, which a second file brings back to this form."""
        page = f"{address_of(table.id)}/reading"
        if table is self._rows or self.ask.takes_several or not self.ask.settled:
            return page
        field = self.ask.settled[-1].name
        return with_query(page, next=self.address(2, without=field), field=field)

    def _preview(self, table: Table) -> Listing[Shown] | None:
        """None if it would slow the form down. The dataset's own page shows it."""
        frame = open_frame(self._visit.workspace, table.id)
        return columns_shown(frame, Form()) if is_light(frame) else None


@router.get("/datasets/{id}/fit")
def choose_situation(visit: Visiting, id: str) -> Response:
    with visit.transaction() as session:
        dataset = find_summary(session, Kind.DATASET, id)
    offered = {name: each for name, each in SITUATIONS.items() if name != "own"}
    offered = ({"own": SITUATIONS["own"]} if dataset.supervision else {}) | offered
    return visit.page("fitting/situations.html", dataset=dataset, situations=offered)


@router.get("/datasets/{id}/fit/{situation}")
def ask(visit: Visiting, id: str, situation: str) -> Response:
    return _Fitting(visit, id, situation, visit.query, guessing=True).page()


@router.post("/datasets/{id}/fit/{situation}")
def answer(visit: Visiting, id: str, situation: str, form: Posted) -> Response:
    fitting = _Fitting(visit, id, situation, form, guessing=False)
    if form.has_file() and (field := fitting.ask.upload_into):
        then = fitting.address(1) if fitting.ask.takes_several else fitting.address(2, without=field)
        return take_file(visit, Form([("next", then), ("field", field)], {"file": form.file()}))
    try:
        fitting.ask.check()
        if fitting.request is None:
            return visit.redirect(fitting.address(2))
        request = validated(ModelRequest, fitting.request)
        if form.text("show") == "code":
            return fitting.page(code=code_of_request(visit, fitting.request))
        model_id = jobs.submit(visit.workspace, MODELS, request, None)
    except Problem as problem:
        return fitting.page(problem)
    typed = {name: values for name, values in form.values.items() if any(values)}
    keep_answers(visit.workspace, model_id, Answers(typed | {"situation": [situation]}, fitting.request))
    return visit.redirect(f"/console/jobs/{model_id}")


@router.get("/refit/{id}")
def ask_again(visit: Visiting, id: str) -> Response:
    """The form that made a model, as it was filled in. One that was made otherwise leads to an empty form."""
    with visit.transaction() as session:
        model, answers = find_summary(session, Kind.MODEL, id), read_answers(session, id)
    if answers is None:
        return visit.redirect(f"{address_of(model.dataset)}/fit" if model.dataset else "/")
    form = Form.of(**answers.fields)
    fitting = _Fitting(visit, answers.request["dataset"], form.text("situation"), form, guessing=False)
    error = model.error
    return fitting.page(Refusal(error.code, error.detail, *error.errors) if error else None)
