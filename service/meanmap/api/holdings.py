"""What a request holds until its answer starts. It outlasts a route that hands the request over to a child."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from starlette.concurrency import run_in_threadpool
from starlette.types import Scope

from meanmap.app.data.reading import File
from meanmap.app.serving.catalog import Served
from meanmap.store.scratch import Scratch


class Holdings:
    """Its defaults are the class's, since most requests hold nothing and should pay nothing."""

    body: bytes | Path | None = None
    files: dict[str, File] | None = None
    served: Served | None = None
    folder: Path | None = None
    releases: tuple[Callable[[], object], ...] = ()
    _removal: ExitStack | None = None

    def scratch_folder(self, scratch: Scratch) -> Path:
        if self.folder is None:
            self._removal = ExitStack()
            self.folder = self._removal.enter_context(scratch.folder())
        return self.folder

    def for_a_child(self) -> "Holdings":
        """What has been received. Letting go of it remains this process's task."""
        copy = Holdings()
        copy.body, copy.files, copy.folder = self.body, self.files, self.folder
        copy.served = self.served if self.served and self.served.travels else None
        return copy

    async def let_go(self) -> None:
        releases, removal, self.releases, self._removal = self.releases, self._removal, (), None
        for release in releases:
            release()
        if removal:
            await run_in_threadpool(removal.close)  # removing gigabytes takes seconds


def holdings(scope: Scope) -> Holdings:
    held: Holdings = scope["meanmap.holdings"]
    return held
