"""What is dear to get and worth keeping between runs: a pretrained model's files, and the vectors of a dataset's texts.

Each is named by a hash of what determines it.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar

from meanmap.features.pretrained import ROLES, Fetch, Pin, Pretrained
from meanmap.pipeline.hub import DEFAULT_MODEL, Source
from meanmap.tables.frame import mapped


class Assets:
    """For a caller's own process, which only remembers its latest vectors. The service's subclass stores them."""

    remembers: ClassVar[bool] = True

    def named_model(self) -> str | None:
        return os.environ.get("MEANMAP_EMBEDDING_MODEL")

    def pretrained(self, pin: Pin | None = None) -> Pretrained:
        """The pinned model, or else the one that new fits use."""
        source = Source(self.named_model() or DEFAULT_MODEL)
        pin = pin or source.pin()
        files = {role: self.model_file(pin.key(role), partial(source.read, pin, role)) for role in ROLES}
        return Pretrained(pin, files, self.remembers)

    def model_file(self, key: str, fetch: Fetch) -> Fetch:
        return fetch

    def vectors(self, key: str, make: Callable[[], bytes], scratch: Path) -> Fetch:
        """`make` is called only if they are not kept already."""
        if not (path := scratch / key).exists():
            path.write_bytes(make())
        return partial(mapped, path)
