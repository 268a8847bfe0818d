"""Keeping each resource's listing in step with its request, its result and the names of its inputs.

It reads the stored JSON as it is, so that an upgrade and a worker's upkeep need none of the maths.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sqlalchemy import or_, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from meanmap.core.names import fold
from meanmap.core.problems import NotFound, Refusal
from meanmap.store import outlines, pieces
from meanmap.store.database import Database, as_json
from meanmap.store.records import Job, Json, Listing, Resource

LONGEST_NAME = 255  # that of a file, on most systems
NOT_IN_A_NAME = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")

_EXTENSIONS = re.compile(r"(?<=.)(\.(csv|tsv|txt|jsonl?|ndjson|parquet|arrow|feather|xlsx|np[yz]|gz|zst|zip))+$", re.I)
_OUTPUTS = {"batch_prediction": "scores", "label_audit": "label audit", "group_estimate": "group estimates"}
# Where a supervision may name the column that it learns from.
_TARGETS = (("column",), ("proportion_column",), ("votes", "label"), ("totals", "class_column"), ("totals", "counts"))
_CLASSES_SHOWN, _COLUMNS_SHOWN, _LONGEST_SHOWN = 10, 5, 100
_LISTED_PER_COMMIT = 100


def add_listing(session: Session, resource: Resource, name: str | None = None, metadata: Json | None = None) -> Listing:
    listing = Listing(resource_id=resource.id, user_metadata=metadata or {}, origin=_origin(resource))
    _describe(session, resource, listing)
    listing.name = name or _default_name(resource, listing)
    _index(listing)
    session.add(listing)
    return listing


def locked_listing(session: Session, resource_id: str) -> Listing | None:
    """None if there is no such resource."""
    listing = session.get(Listing, resource_id, with_for_update=True, populate_existing=True)
    if listing is None and (resource := session.scalar(select(Resource).where(Resource.id == resource_id))):
        return add_listing(session, pieces.in_full(session, resource))
    return listing


def relist(session: Session, resource: Resource) -> None:
    """Once its job has added a result."""
    if listing := locked_listing(session, resource.id):
        _describe(session, resource, listing)
        _index(listing)


def set_naming(session: Session, listing: Listing, name: str | None, metadata: Json) -> None:
    listing.name, listing.user_metadata = name, metadata
    _index(listing)
    own = listing.resource_id
    made_from_it = select(Listing).join(Resource).where(or_(Listing.dataset_id == own, Listing.model_id == own))
    # In the order of their making, so that two renames cannot wait for each other.
    for other in session.scalars(made_from_it.order_by(Resource.serial).with_for_update(of=Listing)).all():
        if other.dataset_id == own:
            other.dataset_name = name
        else:
            other.model_name = name
        _index(other)


def list_the_rest(database: Database) -> None:
    """Catch up with what an earlier release has stored, before an upgrade or while its last processes run on."""
    behind = or_(Listing.resource_id.is_(None), ~Listing.has_result & (Job.status == "succeeded"))
    query = select(Resource.id).outerjoin(Resource.listing).outerjoin(Resource.job).where(behind)
    with database.transaction() as session:
        ids = session.scalars(query.order_by(Resource.serial)).all()
    for start in range(0, len(ids), _LISTED_PER_COMMIT):
        # Another process listed or deleted one, or the database's encoding lacks a letter. Lists show them regardless.
        with suppress(IntegrityError, NotFound, Refusal), database.transaction() as session:
            for resource_id in ids[start : start + _LISTED_PER_COMMIT]:
                if resource := session.scalar(select(Resource).where(Resource.id == resource_id)):
                    _catch_up(session, resource)


def tidy_name(text: str) -> str | None:
    """Any text as a name. A long one loses its middle, since names tend to differ at their ends."""
    text, half = NOT_IN_A_NAME.sub(" ", text).strip(), LONGEST_NAME // 2
    return f"{text[:half]}…{text[-half:]}" if len(text) > LONGEST_NAME else text or None


def name_after(dataset_name: str | None, what: str | None) -> str | None:
    """Such as `customers: churned`."""
    return tidy_name(": ".join(filter(None, [dataset_name and _EXTENSIONS.sub("", dataset_name), what])))


def name_of(session: Session, resource_id: str) -> str | None:
    return session.scalar(select(Listing.name).where(Listing.resource_id == resource_id))


def _catch_up(session: Session, resource: Resource) -> None:
    stored = {"request": resource.request, "result": resource.result}
    pieces.in_full(session, resource)
    (relist if resource.listing else add_listing)(session, resource)
    if len(as_json(stored)) > pieces.OVERSIZED_BYTES:
        for column, value in stored.items():
            pieces.write_json(session, resource, column, value)


def _describe(session: Session, resource: Resource, listing: Listing) -> None:
    fields = resource.request | resource.result
    if listing.dataset_id is None and (dataset := fields.get("dataset") or _at(fields, "corrections", "of")):
        listing.dataset_id, listing.dataset_name = dataset, name_of(session, dataset)
    if listing.model_id is None and (model := fields.get("model") or fields.get("copied_from")):
        listing.model_id, listing.model_name = model, name_of(session, model)
    listing.facts = _facts(fields) | {"warning_count": len(resource.warnings)}
    listing.verdict, listing.has_result = _at(fields, "verdict", "level"), bool(resource.result)
    listing.json_bytes = len(as_json([resource.request, resource.result]))
    if listing.json_bytes > outlines.BULKY_BYTES:
        outlines.write_outline(session, resource)
    if fields.get("output") and (output := locked_listing(session, fields["output"])):
        output.origin = "output"
        output.dataset_id, output.dataset_name = listing.dataset_id, listing.dataset_name
        output.model_id, output.model_name = listing.model_id, listing.model_name
        # Not after the model: a key that may apply it, and so gets the output, need not be one that may read it.
        output.name = output.name or name_after(listing.dataset_name, _OUTPUTS.get(resource.kind))
        _index(output)


def _facts(fields: Json) -> Json:
    facts = {name: fields.get(name) for name in ("rows", "threshold", "output", "against")}
    for name, members in (("supervision", ["kind"]), ("architecture", ["name"]), ("verdict", ["level", "summary"])):
        facts[name] = fields.get(name) and {member: fields[name][member] for member in members}
    targets = (_at(fields, "supervision", *path) for path in _TARGETS)
    facts["target"] = _shown(next((target for target in targets if isinstance(target, str)), None))
    facts["by"] = fields.get("by") and list(map(_shown, fields["by"]))
    if classes := fields.get("classes"):
        facts |= {"first_classes": list(map(_shown, classes[:_CLASSES_SHOWN])), "class_count": len(classes)}
    if (columns := fields.get("inputs") or fields.get("columns")) and isinstance(columns[0], dict):
        first = [_shown(column["name"]) for column in columns[:_COLUMNS_SHOWN]]
        facts |= {"first_columns": first, "column_count": len(columns)}
    return {name: value for name, value in facts.items() if value is not None}


def _origin(resource: Resource) -> str | None:
    request = resource.request
    if resource.kind == "model":
        return "copied" if "copied_from" in request else "imported" if resource.result.get("imported") else "fitted"
    if resource.kind != "dataset":
        return None
    if resource.implicit:
        return "totals"
    return "joined" if "concat" in request else "corrected" if "corrections" in request else "uploaded"


def _default_name(resource: Resource, listing: Listing) -> str | None:
    match listing.origin:
        case "fitted":
            return name_after(listing.dataset_name, listing.facts.get("target"))
        case "copied" if listing.model_name:
            name, threshold = re.sub(r" at 0\.\d+$", "", listing.model_name), resource.request["threshold"]
            return name if threshold is None else tidy_name(f"{name} at {threshold}")
        case "corrected" if listing.dataset_name:
            return name_after(listing.dataset_name.removesuffix(": corrected"), "corrected")
    return None


def _index(listing: Listing) -> None:
    """Folded here, since each database has its own idea of which letters have a case."""
    names = [listing.name, listing.facts.get("target"), listing.dataset_name, listing.model_name]
    listing.search_text = fold(" ".join(_texts([names, listing.user_metadata])))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(each)
    elif value is not None:
        yield str(value)


def _at(fields: Any, *path: str) -> Any:
    for name in path:
        fields = fields.get(name) if isinstance(fields, dict) else None
    return fields


def _shown(value: Any) -> Any:
    return f"{value[:_LONGEST_SHOWN]}…" if isinstance(value, str) and len(value) > _LONGEST_SHOWN else value
