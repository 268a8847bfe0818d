"""What a replica keeps in memory so that a prediction needs no query: keys, aliases and the models in use.

It is refreshed twice a second. When the database is down it goes on serving for `MEANMAP_OUTAGE_SECONDS`; after that
it refuses, since a key may have been revoked or an alias moved.
"""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from cachetools import LRUCache
from sqlalchemy import select

from meanmap.app.aliases import resolve
from meanmap.app.keys import SCOPES, digest
from meanmap.app.kinds import Kind
from meanmap.app.model_format import Model, load_model
from meanmap.app.resources import find_succeeded
from meanmap.app.workspace import Workspace
from meanmap.problems import Problem, Unavailable
from meanmap.store.records import Alias, ApiKey, Resource

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 0.5
_MOST_MODELS = 1000


@dataclass(frozen=True)
class Snapshot:
    aliases: dict[str, str] = field(default_factory=dict)
    scopes: dict[str, frozenset[str]] = field(default_factory=dict)  # by a key's digest
    needs_key: bool = True
    taken_at: float = float("-inf")


@dataclass(frozen=True)
class Served:
    id: str
    model: Model

    @property
    def size(self) -> int:
        """Bytes, roughly: the weights, and the encoder's names and tables."""
        layers = self.model.predictor.layers
        return sum(layer.nbytes for layer in layers) + 200 * len(layers[0])


class Catalog:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._snapshot = Snapshot()
        self.database_is_up = True
        room = workspace.settings.model_cache_bytes
        self._models: LRUCache[str, Served] = LRUCache(
            room, getsizeof=lambda served: min(max(served.size, room // _MOST_MODELS), room)
        )
        self._warmed: set[str] = set()
        self._cache_lock, self._refresh_lock, self._load_lock = threading.Lock(), threading.Lock(), threading.Lock()

    def require_current(self) -> None:
        if time.monotonic() - self._snapshot.taken_at > 4 * _REFRESH_SECONDS + self._workspace.settings.outage_seconds:
            detail = "The database has been down too long to trust what is cached. Try again when it is back."
            raise Unavailable("database_unavailable", detail)

    @property
    def snapshot(self) -> Snapshot:
        self.require_current()
        return self._snapshot

    def cached(self, reference: str) -> Served | None:
        """Never blocks."""
        model_id = self.snapshot.aliases.get(reference, reference)
        with self._cache_lock:
            return self._models.get(model_id)

    def load(self, reference: str) -> Served:
        with self._workspace.transaction() as session:
            model_id = find_succeeded(session, Kind.MODEL, resolve(session, reference)).id
        with self._load_lock:  # a crowd that meets a cold model loads it once
            if served := self.cached(model_id):
                return served
            with self._workspace.transaction() as session:
                served = Served(model_id, load_model(session, model_id))
            with self._cache_lock:
                self._models[model_id] = served
            return served

    def refresh(self) -> None:
        """On return, everything committed before the call is seen. Callers that arrive together share a query."""
        asked_at = time.monotonic()
        with self._refresh_lock:
            if self._snapshot.taken_at < asked_at:
                self._snapshot = self._take_snapshot()

    def catch_up(self) -> None:
        """Refresh if the database allows; if not, the next regular refresh will."""
        with suppress(Unavailable):
            self.refresh()

    def keep_fresh(self, stopped: threading.Event) -> None:
        while not stopped.wait(_REFRESH_SECONDS):
            try:
                self.refresh()
                self.database_is_up = True
                self._warm_one()
            except Exception:
                if self.database_is_up:
                    log.warning("the database is not answering; serving what is cached", exc_info=True)
                self.database_is_up = False

    def _take_snapshot(self) -> Snapshot:
        taken_at = time.monotonic()
        with self._cache_lock:
            held = set(self._models)
        with self._workspace.transaction() as session:
            aliases = dict(session.execute(select(Alias.name, Alias.model_id)).all())
            keys = session.scalars(select(ApiKey)).all()
            deleted = held - set(session.scalars(select(Resource.id).where(Resource.id.in_(held))))
        with self._cache_lock:
            for model_id in deleted:
                self._models.pop(model_id, None)
        scopes = {key.digest: frozenset(key.scopes) for key in keys if key.digest and key.revoked_at is None}
        if first := self._workspace.settings.api_key:
            scopes[digest(first.get_secret_value().strip().encode())] = frozenset(SCOPES)
        return Snapshot(aliases, scopes, needs_key=bool(keys or scopes), taken_at=taken_at)

    def _warm_one(self) -> None:
        """Load an alias's model before its first caller, or an outage, comes."""
        targets = set(self._snapshot.aliases.values())
        self._warmed &= targets
        if (cold := targets - self._warmed) and self._models.currsize < self._models.maxsize / 2:
            self._warmed.add(model_id := cold.pop())
            with suppress(Problem):
                self.load(model_id)
