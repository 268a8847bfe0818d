"""What the pages of scores, group estimates, label audits and comparisons have in common."""

from codecs import BOM_UTF8
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, Self, TypeVar
from urllib.parse import quote as for_a_header

import orjson
from fastapi import Response

from meanmap.api.downloads import Download
from meanmap.api.pages.models.subject import TAB_OF
from meanmap.api.pages.shell.addresses import address_of
from meanmap.api.pages.shell.equivalent import Equivalent, python_call
from meanmap.api.pages.shell.forms import Form
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.api.views import WorkView
from meanmap.app.data.frames import open_frame
from meanmap.app.storage.deletion import delete_resource
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import find_outline
from meanmap.app.storage.summaries import Summary, find_summary, summaries_of
from meanmap.core.problems import Conflict, NotFound
from meanmap.tables import Frame, export_csv

router = console_router()

Shown = TypeVar("Shown", bound=WorkView)

_LONGEST_FILE_NAME, _LONGEST_REQUEST = 100, 8000


@dataclass(frozen=True)
class Result(Generic[Shown]):
    """It outlives its model and its datasets, any of which may be gone."""

    view: Shown
    request: dict[str, Any]
    summary: Summary
    related: dict[str, Summary]  # those of its models and datasets that are still there

    @classmethod
    def of(cls, visit: Visit, kind: Kind, view: type[Shown], result_id: str) -> Self:
        with visit.transaction() as session:
            summary = find_summary(session, kind, result_id)
            ids = [each for each in (summary.model, summary.against, summary.dataset, summary.output) if each]
            outline = find_outline(session, kind, result_id)
            return cls(view.of(outline), outline.request, summary, summaries_of(session, ids))

    @property
    def path(self) -> str:
        return address_of(self.summary.id)

    @property
    def trail(self) -> list[tuple[str, str]]:
        model = self.related.get(self.summary.model or "")
        tab = [] if model is None else [(f"{address_of(model.id)}/{TAB_OF[self.summary.kind]}", model.title)]
        return [("/console/models", "Models"), *tab]

    def output(self, visit: Visit) -> Frame | None:
        return open_frame(visit.workspace, str(self.summary.output)) if self.summary.output in self.related else None

    def equivalent(self, visit: Visit) -> Equivalent | None:
        """None if the request is too long to read, as with inline totals."""
        path, body = f"/v1{_collection(self.summary.kind)}", {name: each for name, each in self.request.items() if each}
        if len(orjson.dumps(body)) > _LONGEST_REQUEST:
            return None
        python = python_call("answer = client.request", "POST", path, body, headers={"Prefer": "wait=50"})
        return Equivalent.of(visit, path, body, python)

    def download(self, visit: Visit, what: str) -> Response:
        """Its table, under a name that begins with that of the data."""
        if (frame := self.output(visit)) is None:
            raise NotFound("not_found", "This result has no table, or its table has been deleted. Make it again.")
        lines, headers = export_csv(frame), _as_attachment(self.summary.dataset_name, what)
        return Download(visit.replica.budget, frame, chain([BOM_UTF8 + next(lines)], lines), "text/csv", headers)


def csv_download(table: bytes, origin: str | None, what: str) -> Response:
    """Excel takes a file for UTF-8 only if it begins with a byte order mark."""
    return Response(BOM_UTF8 + table, media_type="text/csv", headers=_as_attachment(origin, what))


def _as_attachment(origin: str | None, what: str) -> dict[str, str]:
    name = f"{(origin or '').removesuffix('.csv')[:_LONGEST_FILE_NAME]} {what}.csv".strip()
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{for_a_header(name, safe='')}"}


def _collection(kind: Kind) -> str:
    return f"/{kind.replace('_', '-')}s"


def _add_deletion(kind: Kind) -> None:
    path = f"{_collection(kind)}/{{id}}/delete"

    def confirmation(visit: Visit, result: Result[WorkView], form: Form) -> Response:
        consequences = ["This cannot be undone. The model and its data stay."]
        if result.summary.output in result.related:
            consequences.append("Its table stays among the datasets, where you can delete it too.")
        question, button = f"Delete this {kind.noun}?", f"Delete the {kind.noun}"
        return visit.confirm(question, consequences, button=button, back=result.path, form=form)

    @router.get(path)
    def confirm(visit: Visiting, id: str) -> Response:
        return confirmation(visit, Result.of(visit, kind, WorkView, id), Form())

    @router.post(path)
    def delete(visit: Visiting, id: str) -> Response:
        result = Result.of(visit, kind, WorkView, id)
        try:
            delete_resource(visit.workspace, kind, id)
        except Conflict as conflict:
            return confirmation(visit, result, Form().refused(conflict))
        return visit.redirect(result.trail[-1][0])


for _kind in TAB_OF:
    _add_deletion(_kind)
