"""The conventions that every collection follows: waiting, idempotency keys, paging, Location."""

import asyncio
import re
import time
from collections.abc import Iterable
from typing import Annotated, Any, TypeVar

import orjson
from fastapi import APIRouter, Body, Depends, Header, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from meanmap.api.bodies import JsonRoute
from meanmap.api.lists import ResourceQuery, list_resources
from meanmap.api.replica import Here, Replica, replica_of
from meanmap.api.views import Named, Page, ResourceView
from meanmap.app.queueing import jobs
from meanmap.app.queueing.work import Request as Asked
from meanmap.app.queueing.work import Work
from meanmap.app.serving.aliases import resolve
from meanmap.app.storage import resources
from meanmap.app.storage.deletion import delete_resource
from meanmap.app.storage.idempotency import Idempotency
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.naming import Naming, rename
from meanmap.app.storage.summaries import Summary
from meanmap.core.problems import Unavailable
from meanmap.core.spec import Spec

Shown = TypeVar("Shown", bound=ResourceView)

_LONGEST_WAIT = 50  # seconds: under the minute at which most proxies give up
_WAIT = re.compile(r'(?:^|,)\s*wait\s*=\s*"?([0-9]{1,9})', re.IGNORECASE)


def collection(kind: Kind) -> APIRouter:
    return APIRouter(prefix=_address(kind), tags=[f"{kind.noun}s"], route_class=JsonRoute)


def _address(kind: Kind) -> str:
    return f"/v1/{kind.replace('_', '-')}s"


async def _seconds_to_wait(
    prefer: Annotated[
        str | None,
        Header(description="`wait=N` holds the answer until the work ends, or for N seconds (at most 50)."),
    ] = None,
) -> int:
    asked = _WAIT.search(prefer or "")
    return min(int(asked[1]), _LONGEST_WAIT) if asked else 0


Wait = Annotated[int, Depends(_seconds_to_wait)]
IdempotencyKey = Annotated[
    str | None,
    Header(alias="Idempotency-Key", max_length=255, description="The same key and body give the same resource."),
]


def json_response(content: object) -> Response:
    """For answers that hold large arrays, which pydantic would check number by number."""
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")


def idempotency_of(key: str | None, kind: Kind, body: Spec, files: Iterable[bytes] = ()) -> Idempotency | None:
    """Only what was sent counts, so that a retry still matches after a release adds a default."""
    if not key:
        return None
    sent = orjson.loads(body.model_dump_json(exclude_unset=True))
    return Idempotency.of(key, kind.encode(), orjson.dumps(sent, option=orjson.OPT_SORT_KEYS), *files)


async def until_ended(replica: Replica, job_or_resource_id: str, seconds: float) -> None:
    def unfinished() -> bool:
        try:
            with replica.workspace.transaction() as session:
                return jobs.is_unfinished(session, job_or_resource_id)
        except Unavailable:
            return True

    start = time.monotonic()
    while (waited := time.monotonic() - start) < seconds and not replica.draining.is_set():
        if not await run_in_threadpool(unfinished):
            return
        await asyncio.sleep(min(0.015 + waited / 50, 0.25))  # looking adds a fiftieth to the wait, at most


class Creating:
    """What a creating POST needs, as one dependency."""

    def __init__(self, request: Request, response: Response, key: IdempotencyKey = None) -> None:
        self.replica, self.key, self._response = replica_of(request), key, response

    async def start(self, work: Work[Asked], body: Asked, view: type[Shown], wait: int) -> Shown:
        def submit() -> str:
            return jobs.submit(self.replica.workspace, work, body, idempotency_of(self.key, work.kind, body))

        resource_id = await run_in_threadpool(submit)
        await until_ended(self.replica, resource_id, wait)
        return await self.created(work.kind, resource_id, view)

    async def created(self, kind: Kind, resource_id: str, view: type[Shown]) -> Shown:
        self._response.headers["Location"] = f"{self.replica.settings.root_path}{_address(kind)}/{resource_id}"
        return await run_in_threadpool(_show, self.replica, kind, resource_id, view)


Create = Annotated[Creating, Depends()]


def _show(replica: Replica, kind: Kind, resource_id: str, view: type[Shown]) -> Shown:
    with replica.workspace.transaction() as session:
        return view.of(resources.find(session, kind, resource_id))


def add_list_get_and_delete(router: APIRouter, kind: Kind, view: type[ResourceView]) -> None:
    def identify(replica: Replica, reference: str) -> str:
        if kind != Kind.MODEL:
            return reference
        with replica.workspace.transaction() as session:
            return resolve(session, reference)

    page: Any = Page
    parameter = "ref" if kind == Kind.MODEL else "id"

    @router.get("", name=f"list_{kind}s", response_model=page[view] | Page[Summary], description="Newest first.")
    def list_all(replica: Here, asked: Annotated[ResourceQuery, Query()]) -> Response:
        return list_resources(replica.workspace, kind, view, asked)

    @router.get(f"/{{{parameter}}}", name=f"get_{kind}", response_model=view)
    async def get(replica: Here, reference: Annotated[str, Path(alias=parameter)], wait: Wait) -> object:
        resource_id = await run_in_threadpool(identify, replica, reference)
        await until_ended(replica, resource_id, wait)
        return await run_in_threadpool(_show, replica, kind, resource_id, view)

    @router.delete(f"/{{{parameter}}}", name=f"delete_{kind}", status_code=204)
    def delete(replica: Here, reference: Annotated[str, Path(alias=parameter)]) -> None:
        """Refused with 409 while anything uses it."""
        delete_resource(replica.workspace, kind, identify(replica, reference))
        replica.catalog.catch_up()

    if issubclass(view, Named):

        @router.patch(f"/{{{parameter}}}", name=f"rename_{kind}", response_model=view)
        def patch(
            replica: Here,
            reference: Annotated[str, Path(alias=parameter)],
            body: Annotated[Naming, Body(examples=[{"name": "Churn, spring", "metadata": {"team": "growth"}}])],
        ) -> object:
            """Set its `name`, or replace its `metadata`. A field that is left out stays, and null clears one."""
            resource_id = identify(replica, reference)
            rename(replica.workspace, kind, resource_id, body)
            return _show(replica, kind, resource_id, view)
