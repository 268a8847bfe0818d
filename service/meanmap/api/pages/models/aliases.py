"""Aliases: listing, making, moving, rolling back and deleting them.

Every change names the latest move that its page showed, so a page that has gone stale cannot undo a newer one.
"""

from collections.abc import Callable

from fastapi import Response
from sqlalchemy.orm import Session

from meanmap.api.pages.models.subject import Subject
from meanmap.api.pages.models.wording import replaced, reworded
from meanmap.api.pages.shell.addresses import tail_of, with_query
from meanmap.api.pages.shell.choices import choices
from meanmap.api.pages.shell.equivalent import Equivalent, python_call
from meanmap.api.pages.shell.forms import Form, Posted
from meanmap.api.pages.shell.listing import PAGE_SIZE, Listing
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.app.serving import aliases
from meanmap.app.serving.aliases import Expected
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.summaries import summaries_of
from meanmap.core.names import quote
from meanmap.core.problems import Conflict, Problem, Refusal, Stale

router = console_router()

_MOVED = Stale(
    "alias_moved",
    "This alias was moved after you opened the page, so nothing was changed. It is shown below as it is now.",
)


@router.get("/aliases")
def list_aliases(visit: Visiting) -> Response:
    return _list(visit, None, Form())


@router.get("/models/{ref}/aliases")
def list_aliases_for_model(visit: Visiting, ref: str) -> Response:
    return _list(visit, Subject.of(visit, ref, "aliases"), Form())


@router.post("/aliases")
def create_alias(visit: Visiting, form: Posted) -> Response:
    return _create(visit, None, form)


@router.post("/models/{ref}/aliases")
def create_alias_for_model(visit: Visiting, ref: str, form: Posted) -> Response:
    return _create(visit, Subject.of(visit, ref, "aliases"), form)


def _list(visit: Visit, subject: Subject | None, form: Form) -> Response:
    query = visit.query
    with visit.transaction() as session:
        found, has_more = aliases.list_aliases(session, PAGE_SIZE, query.text("after") or None, q=query.text("q"))
        known = summaries_of(session, [each.model_id for each in found])
        models = [] if subject or not visit.may_write else choices(session, Kind.MODEL, form.text("model"))
    listing = Listing(found, query, found[-1].name if has_more else None)
    template = "models/model_aliases.html" if subject else "models/aliases.html"
    return visit.page(template, subject=subject, form=form, listing=listing, known=known, models=models)


def _create(visit: Visit, subject: Subject | None, form: Form) -> Response:
    name = form.text("name").strip()
    try:
        model = subject.model.id if subject else form.required("model")
        _change(visit, lambda session: aliases.move(session, name, model, Expected(none_of=["*"]), force=False))
    except Stale as taken:
        form.refused(replaced(taken, "name", f"{quote(name)} exists already. Move it, or choose another name."))
    except (Refusal, Conflict) as problem:
        form.refused(replaced(problem, "name", problem.detail) if problem.code == "invalid_alias" else problem)
    return _list(visit, subject, form) if form.problem else visit.redirect(f"/console/aliases/{name}")


def _change(visit: Visit, change: Callable[[Session], object]) -> None:
    with visit.transaction() as session:
        change(session)
    visit.replica.catalog.catch_up()


@router.get("/aliases/{name}")
def show_alias(visit: Visiting, name: str) -> Response:
    form = Form.of(model=visit.query.text("model"))
    return _show(visit, name, form.refused(_MOVED) if visit.query.text("stale") else form)


def _show(visit: Visit, name: str, form: Form) -> Response:
    query = visit.query
    with visit.transaction() as session:
        (latest,), _ = aliases.history(session, name, 1, None)
        moves, has_more = aliases.history(session, name, PAGE_SIZE, query.text("after") or None, q=query.text("q"))
        ids = {each for move in (latest, *moves) for each in (move.model_id, move.previous_id) if each}
        known = summaries_of(session, sorted(ids))
        models = choices(session, Kind.MODEL, form.text("model")) if visit.may_write else []
    python = python_call("client.set_alias", name, latest.model_id)
    return visit.page(
        "models/alias.html",
        form=form,
        latest=latest,
        listing=Listing(
            moves, Form.of(q=query.text("q"), after=query.text("after")), moves[-1].id if has_more else None
        ),
        known=known,
        models=[each for each in models if each[0] != latest.model_id],
        code=Equivalent.of(visit, f"/v1/aliases/{name}", {"model": latest.model_id}, python, "PUT"),
    )


@router.post("/aliases/{name}")
def move_alias(visit: Visiting, name: str, form: Posted) -> Response:
    seen, model = Expected(one_of=[form.text("seen")]), form.text("model")
    force = form.text("force") == model  # consent is for the model that the warning was about
    try:
        _change(visit, lambda session: aliases.move(session, name, form.required("model"), seen, force))
    except Stale:
        return _show(visit, name, form.refused(_MOVED))
    except (Refusal, Conflict) as problem:
        return _show(visit, name, form.refused(_in_plain_words(problem)))
    return visit.redirect(f"/console/aliases/{name}")


def _in_plain_words(problem: Problem) -> Problem:
    if problem.code == "incompatible_model":
        return reworded(problem, "model", "Choose another model, or tick the box below to move it all the same.")
    return problem


@router.get("/aliases/{name}/rollback")
def confirm_rollback(visit: Visiting, name: str) -> Response:
    with visit.transaction() as session:
        (latest,), _ = aliases.history(session, name, 1, None)
        known = summaries_of(session, [latest.model_id, latest.previous_id or latest.model_id])
    if elsewhere := _unless_seen(visit, name, latest.id):
        return elsewhere
    if latest.previous_id not in known:
        detail = "There is nothing to go back to: the alias has had no other model, or that one has been deleted."
        raise Conflict("no_earlier_model", detail)
    present, previous = (
        f"“{known[each].title}” ({tail_of(each)})" for each in (latest.model_id, str(latest.previous_id))
    )
    consequences = [f"Its callers will get their answers from {previous}, in place of {present}."]
    if latest.forced:
        consequences.append("The two models differ in their inputs or classes, so callers may have to change.")
    return visit.confirm(f"Roll back “{name}”?", consequences, button="Roll back", back=f"/console/aliases/{name}")


@router.post("/aliases/{name}/rollback")
def roll_back(visit: Visiting, name: str) -> Response:
    return _confirmed(visit, name, aliases.roll_back, f"/console/aliases/{name}")


@router.get("/aliases/{name}/delete")
def confirm_deletion(visit: Visiting, name: str) -> Response:
    with visit.transaction() as session:
        alias = aliases.find_alias(session, name)
    consequences = ["Programs that call it will get an error, and its history will be lost. Its model stays."]
    return _unless_seen(visit, name, alias.move_id) or visit.confirm(
        f"Delete the alias “{name}”?", consequences, button="Delete the alias", back=f"/console/aliases/{name}"
    )


@router.post("/aliases/{name}/delete")
def delete_alias(visit: Visiting, name: str) -> Response:
    return _confirmed(visit, name, aliases.delete_alias, "/console/aliases")


def _unless_seen(visit: Visit, name: str, move_id: str) -> Response | None:
    """A confirmation posts to its own address, so that is where it keeps the move that it is about."""
    if not (seen := visit.query.text("seen")):
        step = visit.request.url.path.rpartition("/")[2]
        return visit.redirect(with_query(f"/console/aliases/{name}/{step}", seen=move_id))
    return None if seen == move_id else _as_it_is_now(visit, name)


def _confirmed(visit: Visit, name: str, change: Callable[[Session, str, Expected], object], then: str) -> Response:
    try:
        _change(visit, lambda session: change(session, name, Expected(one_of=[visit.query.text("seen")])))
    except Stale:
        return _as_it_is_now(visit, name)
    return visit.redirect(then)


def _as_it_is_now(visit: Visit, name: str) -> Response:
    return visit.redirect(with_query(f"/console/aliases/{name}", stale="yes"))
