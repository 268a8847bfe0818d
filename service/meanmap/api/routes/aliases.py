from typing import Annotated

from fastapi import APIRouter, Body, Depends, Header, Query, Response
from pydantic import Field

from meanmap.api.bodies import JsonRoute
from meanmap.api.lists import ListQuery, model_filter
from meanmap.api.replica import Here
from meanmap.api.views import Moment, Page, View
from meanmap.app.serving import aliases
from meanmap.app.serving.promotion import NoWorse
from meanmap.core.problems import Refusal, pointer
from meanmap.core.spec import Spec
from meanmap.store import records

router = APIRouter(prefix="/v1/aliases", tags=["aliases"], route_class=JsonRoute)


class AliasRequest(Spec):
    model: str
    """A model's id, or another alias, which is resolved now."""
    force: bool = False
    """Move even if the model has other inputs or classes than the one it replaces."""
    evaluation: str | None = None
    """An evaluation that compares the model with the one it replaces. The move is refused if it is clearly worse."""
    margin: Annotated[float, Field(ge=0, le=1e9)] | None = None
    """With `evaluation`: refuse unless the interval shows that the log-loss is higher by no more than this."""

    @property
    def condition(self) -> NoWorse | None:
        if self.evaluation is None and self.margin is not None:
            raise Refusal("evaluation_required", "`margin` needs an `evaluation` to apply to.", pointer("margin"))
        return None if self.evaluation is None else NoWorse(self.evaluation, self.margin)


class Alias(View):
    name: str
    model: str
    etag: str
    """Send it as `If-Match` to be sure that nobody has moved the alias since."""
    moved_at: Moment


class AliasFilter(ListQuery):
    model: str | None = None


class Move(View):
    id: str
    model: str
    previous: str | None
    forced: bool
    moved_at: Moment


def _tags(header: str | None) -> list[str] | None:
    # A proxy that compresses marks the tag as weak, and it is the same tag.
    return None if header is None else [tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")]


async def _expected(
    if_match: Annotated[str | None, Header(alias="If-Match")] = None,
    if_none_match: Annotated[
        str | None, Header(alias="If-None-Match", description="With `*`, an alias that exists is left as it is.")
    ] = None,
) -> aliases.Expected:
    return aliases.Expected(_tags(if_match), _tags(if_none_match))


Expected = Annotated[aliases.Expected, Depends(_expected)]


def _show(alias: records.Alias, response: Response | None = None) -> Alias:
    etag = f'"{alias.move_id}"'
    if response:
        response.headers["ETag"] = etag
    return Alias.model_validate(vars(alias) | {"model": alias.model_id, "etag": etag})


@router.get("")
def list_aliases(replica: Here, asked: Annotated[AliasFilter, Query()]) -> Page[Alias]:
    """By name."""
    with replica.workspace.transaction() as session:
        model = model_filter(session, asked.model)
        found, has_more = aliases.list_aliases(session, asked.limit, asked.starting_after, q=asked.q, model=model)
    return Page(data=[_show(alias) for alias in found], has_more=has_more)


@router.get("/{name}")
def get_alias(replica: Here, name: str, response: Response) -> Alias:
    with replica.workspace.transaction() as session:
        return _show(aliases.find_alias(session, name), response)


@router.put("/{name}")
def move_alias(
    replica: Here,
    name: str,
    body: Annotated[AliasRequest, Body(examples=[{"model": "mdl_8d41c6f02b9a7e35d1f0c482"}])],
    expected: Expected,
    response: Response,
) -> Alias:
    """Make or move an alias. This replica follows at once, and every other within two seconds."""
    with replica.workspace.transaction() as session:
        alias = aliases.move(session, name, body.model, expected, body.force, body.condition)
    replica.catalog.catch_up()
    return _show(alias, response)


@router.post("/{name}/rollback")
def roll_back_alias(replica: Here, name: str, expected: Expected, response: Response) -> Alias:
    """Undo the latest move."""
    with replica.workspace.transaction() as session:
        alias = aliases.roll_back(session, name, expected)
    replica.catalog.catch_up()
    return _show(alias, response)


@router.delete("/{name}", status_code=204)
def delete_alias(replica: Here, name: str, expected: Expected) -> None:
    """Its history goes with it; its model stays."""
    with replica.workspace.transaction() as session:
        aliases.delete_alias(session, name, expected)
    replica.catalog.catch_up()


@router.get("/{name}/history")
def get_alias_history(replica: Here, name: str, asked: Annotated[ListQuery, Query()]) -> Page[Move]:
    """Newest first."""
    with replica.workspace.transaction() as session:
        found, has_more = aliases.history(session, name, asked.limit, asked.starting_after, q=asked.q)
    moves = [Move.model_validate(vars(each) | {"model": each.model_id, "previous": each.previous_id}) for each in found]
    return Page(data=moves, has_more=has_more)
