"""A resource without its inline totals and large matrices, which is all that a page needs of it."""

import orjson
from sqlalchemy.orm import Session

from meanmap.store.database import as_json
from meanmap.store.pieces import DERIVED, delete_document, optional_document, write_document
from meanmap.store.records import Json, Resource

BULKY_BYTES = 256 * 1024  # about a matrix of 100 classes, which is more than a page can draw

_OUTLINE = DERIVED + "outline"
_MATRICES = ("transition_matrix", "confusion")
_WITH_BULKY_MEMBERS = ("supervision", "diagnostics", "estimator")


def write_outline(session: Session, resource: Resource) -> None:
    outline = {"request": _less_bulk(resource.request), "result": _less_bulk(resource.result)}
    delete_document(session, resource.id, _OUTLINE)
    write_document(session, resource.id, _OUTLINE, as_json(outline | {"warnings": resource.warnings}))


def read_outline(session: Session, resource_id: str) -> Json | None:
    """Its `request`, `result` and `warnings`. None for a resource that is too small to need an outline."""
    stored = optional_document(session, resource_id, _OUTLINE)
    return None if stored is None else orjson.loads(stored)


def _less_bulk(fields: Json) -> Json:
    def is_bulky(value: object) -> bool:
        return len(as_json(value)) > BULKY_BYTES

    matrices = {name: None for name in _MATRICES if is_bulky(fields.get(name))}
    objects = {
        name: {member: value for member, value in fields[name].items() if not is_bulky(value)}
        for name in _WITH_BULKY_MEMBERS
        if fields.get(name)
    }
    return fields | matrices | objects
