"""Answering with a page of resources. In full, each may hold millions of totals, so a large page is made in batches."""

from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from pydantic_core import to_json
from sqlalchemy.orm import Session

from meanmap.api.views import ResourceView
from meanmap.app.serving.aliases import resolve
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.paging import Search
from meanmap.app.storage.resources import find_all
from meanmap.app.storage.summaries import Filter, Summary, list_lightly
from meanmap.app.workspace import Workspace
from meanmap.core.heavy import BYTES_PER_PARSED_BYTE, move_out
from meanmap.core.limits import MIB
from meanmap.core.problems import pointer
from meanmap.store.records import Resource

_BATCH_BYTES = MIB  # of JSON


class ListQuery(Search):
    view: Annotated[
        Literal["full", "summary"], Field(description="A summary is small, whatever the size of the resource.")
    ] = "full"


class ResourceQuery(Filter, ListQuery):
    pass


def model_filter(session: Session, reference: str | None) -> str | None:
    """The filter `model` may be an alias."""
    return None if reference is None else resolve(session, reference, pointer("model"))


def list_resources(workspace: Workspace, kind: Kind, view: type[ResourceView], asked: ResourceQuery) -> Response:
    with workspace.transaction() as session:
        resolved = asked.model_copy(update={"model": model_filter(session, asked.model)})
        found, has_more = list_lightly(session, kind, resolved)
    if asked.view == "summary":
        page = {"data": [Summary.of(resource) for resource in found], "has_more": has_more}
        return Response(to_json(page), media_type="application/json")
    batches = _batches(found)

    def items(ids: list[str]) -> bytes:
        with workspace.transaction() as session:
            resources = find_all(session, ids)
        return b",".join(to_json(view.of(resource), inf_nan_mode="null") for resource in resources)

    def content() -> Iterator[bytes]:
        yield b'{"data":['
        for number, batch in enumerate(filter(None, map(items, batches))):  # one is empty if it has just been deleted
            yield from (b",", batch) if number else (batch,)
        yield b'],"has_more":%b}' % to_json(has_more)

    if len(batches) > 1:
        # Now, since it is too late once the answer has begun. One batch is in memory at a time.
        move_out(BYTES_PER_PARSED_BYTE * max(_BATCH_BYTES, *map(_size, found)))
        return StreamingResponse(content(), media_type="application/json")
    return Response(b"".join(content()), media_type="application/json")


def _batches(resources: list[Resource]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for resource in resources:
        if (size := _size(resource)) > room:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(resource.id)
        room -= size
    return batches


def _size(resource: Resource) -> int:
    return resource.listing.json_bytes if resource.listing else _BATCH_BYTES
