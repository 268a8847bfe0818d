"""What a replica keeps in memory so that a prediction needs no query: keys, aliases and the models in use.

One thread refreshes it twice a second, so a database that hangs holds up that thread and no request. When the database
is down it goes on serving for `MEANMAP_OUTAGE_SECONDS`; after that it refuses, since a key may have been revoked or an
alias moved.
"""

import logging
import threading
import time
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import orjson
from cachetools import Cache, LRUCache
from sqlalchemy import select

from meanmap.app.serving.aliases import resolve
from meanmap.app.serving.budget import Budget
from meanmap.app.serving.keys import REFRESH_SECONDS, SCOPES, digest
from meanmap.app.serving.row_limit import PredictionLimits, embed_within_limit
from meanmap.app.storage.assets import StoredAssets
from meanmap.app.storage.fitted import load_model
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.resources import succeeded_id
from meanmap.app.workspace import Workspace
from meanmap.core.heavy import staying_here
from meanmap.core.limits import MIB, Limits
from meanmap.core.names import fold
from meanmap.core.problems import Unavailable
from meanmap.logs import facts
from meanmap.pipeline.embedding import open_pretrained
from meanmap.pipeline.model import Model
from meanmap.pipeline.scoring_plan import ScoringPlan
from meanmap.store.pieces import document_bytes
from meanmap.store.records import Alias, ApiKey, Resource

log = logging.getLogger(__name__)

_OVERDUE_SECONDS = 5  # with no refresh, after which the database counts as down
_LEAST_PAUSE_SECONDS = 0.01  # between refreshes, however many wrong keys ask for one
_MOST_MODELS = 1000
_USUAL_CACHE_BYTES, _MOST_BYTES_TO_SEND = 512 * MIB, 64 * MIB
_COPIES_WHILE_LOADING = 3  # the database driver's, the document and its arrays
_BYTES_PER_JSON_BYTE = 20  # an encoder's names and levels, as Python objects


@dataclass(frozen=True)
class Snapshot:
    aliases: dict[str, str] = field(default_factory=dict)
    scopes: dict[str, frozenset[str]] = field(default_factory=dict)  # by a key's digest
    needs_key: bool = True
    taken_at: float = float("-inf")
    read_only: bool = False


@dataclass(frozen=True)
class Served:
    id: str
    model: Model
    size: int  # bytes, roughly
    limits: PredictionLimits
    plan: ScoringPlan | None

    @classmethod
    def of(cls, model_id: str, model: Model, limits: Limits) -> "Served":
        names = _BYTES_PER_JSON_BYTE * len(orjson.dumps(model.encoder.to_json()))
        plan = ScoringPlan.of(model)
        arrays = [*model.predictor.arrays().values(), *([plan.weights] if plan else [])]
        size = names + sum(array.nbytes for array in arrays)
        return cls(model_id, model, size, PredictionLimits.of(model, limits), plan)

    @property
    def travels(self) -> bool:
        """Whether it is quick to send to a child process, which then needs no database."""
        return self.size <= _MOST_BYTES_TO_SEND and self.model.encoder.pin is None

    @cached_property
    def input_types(self) -> dict[str, str]:
        """By folded name."""
        return {fold(each.name): each.type for each in self.model.encoder.inputs}


class Catalog:
    def __init__(self, workspace: Workspace, budget: Budget, snapshot: Snapshot | None = None) -> None:
        self._workspace, self._budget = workspace, budget
        self._snapshot = snapshot or Snapshot()
        self._failing = False
        self._wanted, self._refreshed = threading.Event(), threading.Condition()
        self._trusted_seconds = _OVERDUE_SECONDS + workspace.settings.outage_seconds
        room = workspace.settings.model_cache_bytes or min(_USUAL_CACHE_BYTES, budget.total // 4)
        self._models: LRUCache[str, Served] = LRUCache(
            room, getsizeof=lambda served: min(max(served.size, room // _MOST_MODELS), room)
        )
        self._cache_lock, self._load_lock = threading.Lock(), threading.Lock()

    @property
    def database_is_up(self) -> bool:
        return not self._failing and time.monotonic() - self._snapshot.taken_at < _OVERDUE_SECONDS

    @property
    def database_takes_writes(self) -> bool:
        return self.database_is_up and not self._snapshot.read_only

    def require_current(self) -> None:
        if time.monotonic() - self._snapshot.taken_at > self._trusted_seconds:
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

    def held(self) -> list[Served]:
        with self._cache_lock:
            # Reading through the cache's own lookup would count as using each model.
            return [Cache.__getitem__(self._models, model_id) for model_id in self._models]

    def load(self, reference: str) -> Served:
        with staying_here(), self._workspace.transaction() as session:
            model_id = succeeded_id(session, Kind.MODEL, resolve(session, reference))
            stored = document_bytes(session, model_id)
        with self._load_lock:  # a crowd that meets a cold model loads it once
            if served := self.cached(model_id):
                return served
            with self._budget.reserve("model", _COPIES_WHILE_LOADING * stored), staying_here():
                return self.keep(self._opened(model_id))

    def keep(self, served: Served) -> Served:
        with self._cache_lock:
            self._models[served.id] = served
        return served

    def _opened(self, model_id: str) -> Served:
        with self._workspace.transaction() as session:
            model = load_model(session, model_id)
        if model.encoder.pin is not None:
            pretrained = open_pretrained(model.encoder, StoredAssets(self._workspace))
            limited = partial(embed_within_limit, pretrained, self._workspace.limits)
            model = replace(model, encoder=model.encoder.with_embedder(limited))
        return Served.of(model_id, model, self._workspace.limits)

    def catch_up(self) -> None:
        """Wait until everything committed before this call is seen, unless the database is down."""
        asked_at = time.monotonic()
        self._wanted.set()
        with self._refreshed:
            self._refreshed.wait_for(
                lambda: self._snapshot.taken_at >= asked_at or not self.database_is_up, _OVERDUE_SECONDS
            )

    def keep_fresh(self, stopped: threading.Event) -> None:
        threading.Thread(target=self._keep_warm, args=(stopped,), name="warming", daemon=True).start()
        while not stopped.wait(_LEAST_PAUSE_SECONDS):
            self._wanted.wait(REFRESH_SECONDS)
            self._wanted.clear()
            if stopped.is_set():  # the database may be closed by now
                return
            try:
                self.refresh()
                if self._failing:
                    log.info("the database is back")
                self._failing = False
            except Exception:
                if not self._failing and not stopped.is_set():
                    log.warning("the database is not answering; serving what is cached", exc_info=True)
                self._failing = True
            with self._refreshed:
                self._refreshed.notify_all()

    def refresh(self) -> None:
        taken_at = time.monotonic()
        held = {served.id for served in self.held()}
        with self._workspace.transaction() as session:
            aliases = dict(session.execute(select(Alias.name, Alias.model_id)).all())
            keys = session.execute(select(ApiKey.digest, ApiKey.scopes, ApiKey.revoked_at)).all()
            deleted = held - set(session.scalars(select(Resource.id).where(Resource.id.in_(held))))
            read_only = self._workspace.database.is_read_only(session)
        if read_only and not self._snapshot.read_only:
            log.warning("the database is read-only; serving reads and predictions")
        with self._cache_lock:
            for model_id in deleted:
                self._models.pop(model_id, None)
        scopes = {key.digest: frozenset(key.scopes) for key in keys if key.digest and key.revoked_at is None}
        if first := self._workspace.settings.api_key:
            scopes[digest(first.get_secret_value().encode())] = frozenset(SCOPES)
        self._snapshot = Snapshot(
            aliases, scopes, needs_key=bool(keys or scopes), taken_at=taken_at, read_only=read_only
        )

    def _keep_warm(self, stopped: threading.Event) -> None:
        """Load each alias's model before its first caller, or an outage, comes."""
        tried: set[str] = set()
        while not stopped.is_set():
            targets = set(self._snapshot.aliases.values())
            tried &= targets
            for model_id in targets - tried:
                if self._models.currsize >= self._models.maxsize / 2:
                    break  # what callers are using comes first
                try:
                    self.load(model_id)
                except Unavailable:
                    break
                except Exception:
                    log.warning("an alias's model did not load", exc_info=True, extra=facts(model=model_id))
                tried.add(model_id)
            stopped.wait(REFRESH_SECONDS / 2)
