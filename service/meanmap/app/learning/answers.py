"""What was typed into the form that asked for a model, so that the form can be opened again as it was."""

from contextlib import suppress
from dataclasses import asdict, dataclass

import orjson
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from meanmap.app.workspace import Workspace
from meanmap.store.pieces import optional_document, write_document
from meanmap.store.records import Json

_DOCUMENT = "answers"


@dataclass(frozen=True)
class Answers:
    fields: dict[str, list[str]]
    request: Json  # as it was sent, before any default was filled in


def keep_answers(workspace: Workspace, model_id: str, answers: Answers) -> None:
    with suppress(IntegrityError), workspace.transaction() as session:  # the model may be deleted already
        write_document(session, model_id, _DOCUMENT, orjson.dumps(asdict(answers)))


def read_answers(session: Session, model_id: str) -> Answers | None:
    stored = optional_document(session, model_id, _DOCUMENT)
    return None if stored is None else Answers(**orjson.loads(stored))
