"""One dataset: how it was read, what was made from it, and deleting it."""

import json

from fastapi import Response

from meanmap.api.pages.data.columns import columns_shown
from meanmap.api.pages.data.uploading import continuation
from meanmap.api.pages.shell.addresses import with_query
from meanmap.api.pages.shell.equivalent import Equivalent, curl, python_call, python_program
from meanmap.api.pages.shell.forms import Form
from meanmap.api.pages.shell.paging import move_out_to_show
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.app.data.frames import open_frame
from meanmap.app.data.uploads import Kept, reading_of
from meanmap.app.storage.deletion import delete_resource, what_goes
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import find_outline
from meanmap.app.storage.summaries import Filter, find_summary, list_summaries, summaries_of
from meanmap.core.problems import Conflict
from meanmap.store.records import Json

router = console_router("/datasets/{id}")

_MODELS_SHOWN, _USERS_SHOWN = 5, 25


@router.get("")
def show_dataset(visit: Visiting, id: str) -> Response:
    move_out_to_show(frame := open_frame(visit.workspace, id))
    with visit.transaction() as session:
        dataset, stored = find_summary(session, Kind.DATASET, id), find_outline(session, Kind.DATASET, id)
        models, more_models = list_summaries(session, Kind.MODEL, Filter(dataset=id, limit=_MODELS_SHOWN))
        reading = reading_of(session, id)
    passed_on = {name: visit.query.text(name) for name in ("next", "field", "q", "after")}
    return visit.page(
        "data/dataset.html",
        dataset=dataset,
        warnings=stored.warnings,
        read_as=stored.result.get("read_as"),
        columns=columns_shown(frame, visit.query),
        models=models,
        more_models=more_models,
        code=reading and _code(visit, *reading),
        then=continuation(visit.query, id),
        correcting=with_query(f"/console/datasets/{id}/reading", **passed_on),
    )


@router.get("/delete")
def ask_to_delete(visit: Visiting, id: str) -> Response:
    return _confirmation(visit, id, Form())


@router.post("/delete")
def delete(visit: Visiting, id: str) -> Response:
    try:
        delete_resource(visit.workspace, Kind.DATASET, id)
    except Conflict as conflict:
        return _confirmation(visit, id, Form().refused(conflict))
    return visit.redirect("/console/datasets")


def _confirmation(visit: Visit, id: str, form: Form) -> Response:
    with visit.transaction() as session:
        dataset = find_summary(session, Kind.DATASET, id)
        doomed, users = what_goes(session, Kind.DATASET, id)
        companions = summaries_of(session, doomed[1:]).values()
        shown = summaries_of(session, users[:_USERS_SHOWN]).values()
    return visit.page(
        "data/delete.html", form=form, dataset=dataset, companions=companions, users=shown, user_count=len(users)
    )


def _code(visit: Visit, kept: Kept, options: Json) -> Equivalent:
    name = kept.name or "rows.csv"
    quoted = name.replace("\\", "\\\\").replace('"', '\\"')  # unquoted, curl would split it at a comma or a semicolon
    fields = [("-F", f'file=@"{quoted}"')]
    fields += [("--form-string", f"options={json.dumps(options, ensure_ascii=False)}")] if options else []
    uploading = python_call("dataset = client.upload", name, **({"options": options} if options else {}))
    return Equivalent(curl(visit, "/v1/datasets", *fields), python_program(visit, uploading, "print(dataset.id)"))
