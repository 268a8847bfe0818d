"""A child process's side of a handover. The fork server imports this, so that each child starts warm."""

import asyncio
import gc
import signal
from pathlib import Path

from sqlalchemy.orm import configure_mappers
from starlette.types import Message, Scope
from threadpoolctl import threadpool_limits

from meanmap.api.application import create_app
from meanmap.api.errors import as_problem
from meanmap.api.handover import PATH_SEND, Answer, Handover
from meanmap.api.holdings import holdings
from meanmap.api.methods import HeadAsGet, allowed_methods
from meanmap.api.replica import Replica
from meanmap.app.serving.children import DRAINING
from meanmap.app.storage.ownership import CONFINED
from meanmap.app.workspace import Workspace
from meanmap.logs import configure_logging
from meanmap.processes import collect_less_garbage
from meanmap.store.scratch import Scratch

_APP = create_app()
allowed_methods({"type": "http", "path": "", "root_path": "", "headers": [], "app": _APP})  # routes are built lazily
configure_mappers()
threadpool_limits(1)
collect_less_garbage()  # reading a wide table makes many small objects, and next to no garbage
gc.freeze()


def answer_in_child(handover: Handover) -> Answer:
    configure_logging(handover.settings.log_level)
    held, workspace = holdings(handover.scope), Workspace(handover.settings)
    assert held.folder is not None
    workspace.scratch = Scratch(held.folder)  # so that the replica removes what a stopped child leaves
    replica = Replica(workspace, parents=handover.snapshot)
    if held.served:
        replica.catalog.keep(held.served)
    signal.signal(DRAINING, lambda *_: replica.draining.set())
    CONFINED.set(handover.writer)
    scope = {**handover.scope, "meanmap.replica": replica, "extensions": {PATH_SEND: {}}}
    try:
        return asyncio.run(_exchange(scope, held.folder / "answer"))
    except MemoryError:
        raise replica.budget.out_of_memory() from None
    except Exception as error:
        raise as_problem(error, handover.request_id) from None


async def _exchange(scope: Scope, path: Path) -> Answer:
    messages: dict[str, Message] = {}
    ended = asyncio.Event()

    async def receive() -> Message:  # the body is among the holdings
        await ended.wait()
        return {"type": "http.disconnect"}

    async def send(message: Message) -> None:
        messages[message["type"]] = message
        if message["type"] == "http.response.body":
            file.write(message.get("body", b""))
            if not message.get("more_body"):
                ended.set()

    with path.open("wb") as file:
        await HeadAsGet(_APP)(scope, receive, send)
    start = messages["http.response.start"]
    return Answer(start["status"], start["headers"], Path(messages.get(PATH_SEND, {}).get("path", path)))
