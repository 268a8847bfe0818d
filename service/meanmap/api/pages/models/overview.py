"""A model's report, in the console and on a page of its own, and the deletion of a model."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from meanmap.api.pages.fitting.code import code_of_model
from meanmap.api.pages.models.subject import Subject
from meanmap.api.pages.rendering import render
from meanmap.api.pages.report import gather_report
from meanmap.api.pages.shell.forms import Form
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.api.replica import Here
from meanmap.api.routes.models import Model
from meanmap.app.serving.aliases import resolve
from meanmap.app.storage.deletion import delete_resource
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import find_outline
from meanmap.core.problems import Conflict
from meanmap.store.records import UNFINISHED

standalone = APIRouter(default_response_class=HTMLResponse)
router = console_router("/models/{ref}")


@standalone.get("/v1/models/{ref}/report", tags=["models"])
def get_report(request: Request, replica: Here, ref: str) -> HTMLResponse:
    """One page that needs no other file: the verdict, what each column does, and the fit to the supervision."""
    with replica.workspace.transaction() as session:
        model = Model.of(find_outline(session, Kind.MODEL, resolve(session, ref)))
        report = gather_report(session, model) | {"alias": None if ref == model.id else ref}
    return render(request.scope, "report.html", report | {"keeps_api_names": True}, scripted=False)


@router.get("")
def show_model(visit: Visiting, ref: str) -> Response:
    subject = Subject.of(visit, ref)
    if subject.model.status in UNFINISHED:
        return visit.redirect(f"/console/jobs/{subject.model.id}")
    with visit.transaction() as session:
        report = gather_report(session, subject.model)
    return visit.page("models/overview.html", subject=subject, code=code_of_model(visit, subject.model.id), **report)


@router.get("/delete")
def confirm_deletion(visit: Visiting, ref: str) -> Response:
    return _confirmation(visit, Subject.of(visit, ref), Form())


@router.post("/delete")
def delete_model(visit: Visiting, ref: str) -> Response:
    subject = Subject.of(visit, ref)
    try:
        delete_resource(visit.workspace, Kind.MODEL, subject.model.id)
    except Conflict as conflict:
        return _confirmation(visit, subject, Form().refused(conflict))
    visit.replica.catalog.catch_up()
    return visit.redirect("/console/models")


def _confirmation(visit: Visit, subject: Subject, form: Form) -> Response:
    if subject.aliases:
        return visit.page("models/in_use.html", subject=subject, form=form)
    consequences = [
        "This cannot be undone, and programs that call the model by its id will get an error.",
        "Its dataset stays, and so do the scores, estimates and comparisons that were made with it.",
    ]
    question = f"Delete the model “{subject.title}”?"
    return visit.confirm(question, consequences, button="Delete the model", back=subject.path, form=form)
