"""Giving a dataset or a model another name."""

from fastapi import Response

from meanmap.api.pages.shell.addresses import address_of
from meanmap.api.pages.shell.forms import Form, Posted
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.naming import Naming, rename
from meanmap.app.storage.summaries import Summary, find_summary
from meanmap.core.problems import Problem
from meanmap.core.validation_errors import validated

router = console_router("/rename/{id}")


@router.get("")
def ask_for_name(visit: Visiting, id: str) -> Response:
    named = _find(visit, id)
    return visit.page("rename.html", named=named, form=Form.of(name=named.name))


@router.post("")
def give_name(visit: Visiting, id: str, form: Posted) -> Response:
    named = _find(visit, id)
    try:
        rename(visit.workspace, named.kind, id, validated(Naming, {"name": form.text("name")}))
    except Problem as problem:
        return visit.page("rename.html", named=named, form=form.refused(problem))
    return visit.redirect(address_of(id))


def _find(visit: Visit, id: str) -> Summary:
    with visit.transaction() as session:
        return find_summary(session, Kind.MODEL if id.startswith(Kind.MODEL.prefix) else Kind.DATASET, id)
