"""Each group's share of each class: choosing the groups, and the chart of the answer."""

from collections.abc import Iterator
from typing import Any

from fastapi import Response

from meanmap.api.pages.axes import SHARES
from meanmap.api.pages.models.results import Result, csv_download
from meanmap.api.pages.models.subject import Subject
from meanmap.api.pages.models.wording import reworded
from meanmap.api.pages.shell.forms import Form, Posted, wrong
from meanmap.api.pages.shell.paging import page_of
from meanmap.api.pages.shell.visits import Visit, Visiting, console_router
from meanmap.api.routes.group_estimates import Group, GroupEstimate
from meanmap.app.data.frames import open_frame
from meanmap.app.learning.group_estimates import GROUP_ESTIMATES, GroupEstimateRequest
from meanmap.app.storage.kinds import Kind
from meanmap.core.classes import class_key
from meanmap.core.group_columns import group_columns
from meanmap.core.problems import NotFound, Problem
from meanmap.core.validation_errors import validated
from meanmap.pipeline.grouping import MOST_SHARES
from meanmap.supervision.registry import DESCRIPTORS
from meanmap.tables.export import csv_of
from meanmap.tables.profile import VARIED, Column

router = console_router()

_MOST_OFFERED, _MOST_CHARTS = 300, 6
_REMEDIES = {
    "group_constant_in_bags": "Choose a column that differs within bags.",
    "column_used_twice": "Choose another column.",
}


@router.get("/models/{ref}/groups")
def ask_for_groups(visit: Visiting, ref: str) -> Response:
    return _page(visit, Subject.of(visit, ref, "groups"), None)


@router.post("/models/{ref}/groups")
def estimate_groups(visit: Visiting, ref: str, form: Posted) -> Response:
    subject = Subject.of(visit, ref, "groups")
    try:
        if not (by := form.texts("by")):
            raise wrong("by", "Tick at least one column.")
        return visit.start(GROUP_ESTIMATES, validated(GroupEstimateRequest, {"model": subject.model.id, "by": by}))
    except Problem as problem:
        remedy = _REMEDIES.get(problem.code)
        return _page(visit, subject, form.refused(reworded(problem, "by", remedy) if remedy else problem))


def _page(visit: Visit, subject: Subject, form: Form | None) -> Response:
    columns = _grouping_columns(visit, subject)
    return visit.page("models/groups.html", subject=subject, form=form or Form.of(by=columns[:1]), columns=columns)


def _grouping_columns(visit: Visit, subject: Subject) -> list[str]:
    """Those that have few enough values and hold no supervision. The model's own categories come first."""
    model, profile = subject.model, open_frame(visit.workspace, str(subject.model.dataset)).profile
    supervision = dict(model.supervision or {})
    if isinstance(keys := supervision.get("bag_column"), list) and len(keys) > 1:
        used = set(_texts_in(supervision)) - set(keys)  # one part of a key, such as the county, makes sound groups
    else:
        used = set(_texts_in(supervision))
    inputs = {each.name: each.type for each in model.inputs or ()}
    stacked = [name for name in inputs if name not in profile.by_name]
    found = [each for each in profile.columns if (each.name in inputs or each.name not in used) and _is_coarse(each)]
    found.sort(key=lambda each: (each.name not in inputs, each.type == "number"))
    return [*stacked, *(each.name for each in found)][:_MOST_OFFERED]


def _is_coarse(column: Column) -> bool:
    if column.spellings is None or not column.spellings.complete:
        return False
    most = MOST_SHARES // 2 if column.type in ("category", "boolean") else VARIED
    return 1 < len(column.spellings.counts) + bool(column.blanks) <= most


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(each)


@router.get("/group-estimates/{id}")
def show_groups(visit: Visiting, id: str) -> Response:
    result = Result.of(visit, Kind.GROUP_ESTIMATE, GroupEstimate, id)
    if not (groups := result.view.groups):
        return visit.redirect(f"/console/jobs/{id}")
    classes = sorted(groups[0].shares, key=lambda name: -sum(each.rows * each.shares[name].value for each in groups))
    drawn = [name for name in classes if name == visit.query.text("class")] or classes[:_MOST_CHARTS]
    return visit.page(
        "models/estimates.html",
        result=result,
        listing=page_of([(_name(each), each) for each in groups], visit.query),
        classes=classes,
        drawn=drawn,
        has_bags=DESCRIPTORS[result.view.supervision["kind"]].tells == "totals",
        axis=SHARES,
        code=result.equivalent(visit),
    )


def _name(group: Group) -> str:
    return " · ".join("(empty)" if value is None else class_key(value) for value in group.values.values())


@router.get("/group-estimates/{id}/download")
def download_groups(visit: Visiting, id: str) -> Response:
    result = Result.of(visit, Kind.GROUP_ESTIMATE, GroupEstimate, id)
    if not result.view.groups:
        raise NotFound("not_found", "This estimate has not succeeded, so there is nothing to download.")
    table = csv_of(*group_columns(result.view.model_dump(include={"by", "groups"})))
    return csv_download(table, result.summary.dataset_name, "groups")


@router.get("/group-estimates/{id}/download-by-bag")
def download_groups_by_bag(visit: Visiting, id: str) -> Response:
    return Result.of(visit, Kind.GROUP_ESTIMATE, GroupEstimate, id).download(visit, "groups by bag")
