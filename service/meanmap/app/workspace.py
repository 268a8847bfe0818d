"""The settings and stores that a process works with."""

from functools import cached_property

from meanmap.settings import Settings
from meanmap.store.blobs import Blobs
from meanmap.store.database import Database, database_url
from meanmap.store.queue import Queue
from meanmap.store.scratch import Scratch


class Workspace:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = settings.limits
        self.database = Database(database_url(settings))
        self.transaction = self.database.transaction
        self.blobs = Blobs(self.database, settings.blob_url)
        self.scratch = Scratch(settings.data_dir / "scratch")

    @cached_property
    def queue(self) -> Queue:
        return Queue(self.database)
