"""The name and metadata of a dataset or a model. They are for people and programs to find it by, and nothing else."""

from contextlib import suppress
from typing import Any

import orjson
from pydantic import field_validator
from sqlalchemy import update

from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import find_lightly
from meanmap.app.workspace import Workspace
from meanmap.core.spec import Spec
from meanmap.store.listings import LONGEST_NAME, NOT_IN_A_NAME, locked_listing, set_naming
from meanmap.store.records import Listing

METADATA_BYTES = 4096


class Naming(Spec):
    name: str | None = None
    """Up to 255 characters on one line. It need not be unique. By default it is taken from the file or the dataset."""
    metadata: dict[str, Any] | None = None
    """Any JSON object of your own, of up to 4,096 bytes."""

    @field_validator("name")
    @classmethod
    def _one_short_line(cls, name: str | None) -> str | None:
        name = (name or "").strip()
        if len(name) > LONGEST_NAME:
            raise ValueError(f"A name has at most {LONGEST_NAME} characters, and this has {len(name):,}. Shorten it.")
        if NOT_IN_A_NAME.search(name):
            raise ValueError("A name cannot hold a line break, a tab or another control character. Remove it.")
        return name or None

    @field_validator("metadata")
    @classmethod
    def _small(cls, metadata: dict[str, Any] | None) -> dict[str, Any] | None:
        with suppress(orjson.JSONEncodeError):
            if (size := len(orjson.dumps(metadata))) > METADATA_BYTES:
                raise ValueError(f"Metadata has at most {METADATA_BYTES:,} bytes as JSON, and this has {size:,}.")
            return metadata
        raise ValueError("Metadata cannot hold a whole number of more than 64 bits. Send it as text.")


def rename(workspace: Workspace, kind: Kind, resource_id: str, naming: Naming) -> None:
    """What `naming` leaves unset stays as it is."""
    with workspace.transaction() as session:
        find_lightly(session, kind, resource_id)
        own = update(Listing).where(Listing.resource_id == resource_id)
        session.execute(own.values(name=Listing.name))  # an UPDATE, since SQLite has no SELECT FOR UPDATE
        if listing := locked_listing(session, resource_id):
            name = naming.name if "name" in naming.model_fields_set else listing.name
            metadata = naming.metadata if "metadata" in naming.model_fields_set else listing.user_metadata
            set_naming(session, listing, name, metadata or {})
