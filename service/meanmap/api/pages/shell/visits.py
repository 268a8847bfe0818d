"""A request for a page, and the ways to answer it."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from meanmap.api.pages.rendering import may_write, render
from meanmap.api.pages.shell.forms import Form
from meanmap.api.replica import replica_of
from meanmap.app.queueing import jobs
from meanmap.app.queueing.work import Request as Asked
from meanmap.app.queueing.work import Work


def console_router(prefix: str = "") -> APIRouter:
    return APIRouter(prefix=f"/console{prefix}", include_in_schema=False)


class Visit:
    def __init__(self, request: Request) -> None:
        self.request, self.replica = request, replica_of(request)
        self.workspace = self.replica.workspace
        self.transaction = self.workspace.transaction
        self.query = Form(request.query_params.multi_items())
        self.may_write = may_write(request.scope)

    @property
    def service_url(self) -> str:
        """As the browser reached it."""
        return f"{self.request.url.scheme}://{self.request.url.netloc}{self.replica.settings.root_path}"

    def page(self, template: str, /, **values: Any) -> HTMLResponse:
        """If `form` is among the values and was refused, the page has that refusal's status."""
        status = values["form"].status if "form" in values else 200
        return render(self.request.scope, template, values, status)

    def redirect(self, path: str) -> RedirectResponse:
        return RedirectResponse(self.replica.settings.root_path + path, 303)

    def start(self, work: Work[Asked], request: Asked) -> RedirectResponse:
        """Queue a job, and go to the page that waits for it and then leads to its result."""
        return self.redirect(f"/console/jobs/{jobs.submit(self.workspace, work, request, None)}")

    def confirm(
        self, question: str, consequences: Sequence[str], *, button: str, back: str, form: Form | None = None
    ) -> HTMLResponse:
        """A page that asks before a step that cannot be undone. Its button posts to the page's own address."""
        return self.page(
            "shell/confirm.html",
            question=question,
            consequences=consequences,
            button=button,
            back=back,
            form=form or Form(),
        )


async def _visit(request: Request) -> Visit:  # async, or FastAPI would spend a thread on it
    return Visit(request)


Visiting = Annotated[Visit, Depends(_visit)]
