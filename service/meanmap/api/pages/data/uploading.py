"""Taking in a file, and reading it again with other options.

A form may name a page as `next`. The new dataset's id is then taken there, as the query parameter `field`.
"""

from contextlib import nullcontext, suppress

from fastapi import Response

from meanmap.api.pages.data import options
from meanmap.api.pages.data.columns import columns_shown
from meanmap.api.pages.shell.addresses import address_of, local_path, with_query
from meanmap.api.pages.shell.forms import Form, Posted, wrong
from meanmap.api.pages.shell.paging import move_out_to_show
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.api.pages.vocabulary import READING
from meanmap.app.data import uploads
from meanmap.app.data.datasets import Description, create_from_file
from meanmap.app.data.frames import open_frame
from meanmap.app.storage.deletion import delete_resource
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import find_outline
from meanmap.app.storage.summaries import find_summary, summaries_of
from meanmap.core.problems import Conflict, NotFound, Problem, Refusal
from meanmap.core.validation_errors import validated

router = console_router()

_LINES_SHOWN, _LONGEST_LINE = 8, 300


@router.get("/upload")
def ask_for_file(visit: Visiting) -> Response:
    return _page(visit, visit.query)


@router.get("/datasets/{id}/reading")
def ask_for_corrections(visit: Visiting, id: str) -> Response:
    move_out_to_show(open_frame(visit.workspace, id))
    with visit.transaction() as session:
        kept, used = uploads.reading_of(session, id) or (None, {})
    passed_on = {name: visit.query.text(name) for name in ("next", "field", "q", "after")}
    return _page(visit, options.form_of(used, dataset=id, upload=kept.id if kept else None, **passed_on))


@router.post("/upload")
def take_file(visit: Visiting, form: Posted) -> Response:
    if form.text("turn_to"):  # another page of columns, with everything that was typed carried along
        form.values["after"] = [form.text("turn_to")]
        return _page(visit, form)
    workspace, earlier = visit.workspace, form.text("dataset")
    try:
        with visit.transaction() as session:
            kept = None if form.has_file() else uploads.find_kept(session, form.text("upload"))
            before = summaries_of(session, [earlier]).get(earlier) if kept else None
            reading = uploads.reading_of(session, earlier) if before else None
        if form.text("upload") and not form.has_file() and not (kept and kept.blob):
            raise wrong("file", "This file is no longer kept. Choose it again; your settings are still here.")
        naming = {"name": before.name, "metadata": before.metadata} if before else {}
        description = validated(Description, naming | {"options": (chosen := options.options_in(form))})
        with uploads.reopened(workspace, kept) if kept else nullcontext(form.file()) as file:
            dataset_id = create_from_file(workspace, file, None, description, None)
    except Problem as problem:
        if form.has_file() and isinstance(problem, Refusal):
            form.values["upload"] = [uploads.keep_file(workspace, form.file())]
        return _page(visit, options.refuse(form, problem))
    with suppress(Problem):  # the dataset is stored, which matters more than that its file can be read again
        uploads.note_reading(workspace, kept.id if kept else uploads.keep_file(workspace, file), dataset_id, chosen)
    if reading and reading[0] == kept:
        with suppress(Conflict, NotFound):  # it stays if something uses it
            delete_resource(workspace, Kind.DATASET, earlier)
    return _onwards(visit, form, dataset_id)


def continuation(form: Form, dataset_id: str) -> str | None:
    """The page that asked for this dataset, if one did."""
    then = form.text("next")
    return with_query(local_path(then), **{form.text("field") or "dataset": dataset_id}) if then else None


def _onwards(visit: Visit, form: Form, dataset_id: str) -> Response:
    """Warnings are shown even if another page waits for the dataset."""
    with visit.transaction() as session:
        is_clear = not find_summary(session, Kind.DATASET, dataset_id).warning_count and not form.text("upload")
    own = with_query(address_of(dataset_id), next=form.text("next"), field=form.text("field"))
    return visit.redirect((is_clear and continuation(form, dataset_id)) or own)


def _page(visit: Visit, form: Form) -> Response:
    with visit.transaction() as session:
        kept = uploads.find_kept(session, form.text("upload"))
        dataset = summaries_of(session, [form.text("dataset")]).get(form.text("dataset"))
        read_as = find_outline(session, Kind.DATASET, dataset.id).result.get("read_as") if dataset else None
    return visit.page(
        "data/upload.html",
        form=form,
        labels=READING,
        kept=kept,
        lines=_first_lines(kept.start) if kept else [],
        dataset=dataset,
        read_as=read_as or {},
        columns=dataset and columns_shown(open_frame(visit.workspace, dataset.id), form),
        types=options.declared_types(form),
        most=visit.replica.settings.max_upload_bytes,
    )


def _first_lines(start: bytes) -> list[str]:
    """None of a file that is packed or binary."""
    lines = [] if b"\0" in start else start.splitlines()[:_LINES_SHOWN]
    return [line.decode("utf-8-sig", "replace")[:_LONGEST_LINE] for line in lines]
