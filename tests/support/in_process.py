"""The whole service in the test's own process: the real application through ASGI, on a real database."""

from concurrent.futures import wait
from contextlib import asynccontextmanager, contextmanager

import httpx
from anyio.from_thread import start_blocking_portal

from harness.processes import free_port
from harness.service import Api
from meanmap.api.server import configure, open_replica
from tests.support.inline_worker import InlineWorker
from tests.support.stores import migrated_workspace


@contextmanager
def in_process(folder, **settings):
    """Like `harness.service.service`, but a job stays queued until a request waits, or `api.run_jobs()` is called."""
    settings = {"data_dir": folder / "data"} | settings
    workspace = migrated_workspace(**settings)
    worker, config = InlineWorker(workspace), configure(open_replica(workspace))
    config.load()
    url = f"http://127.0.0.1:{free_port()}"  # nothing listens there, so a caller that needs a socket fails at once
    try:
        with (
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(_lifespan(config)),
            Api(url, settings.get("api_key"), _Transport(config.loaded_app, portal, worker)) as api,
        ):
            api.settings, api.workspace, api.run_jobs = settings, workspace, worker.run_jobs
            yield api
    finally:
        workspace.database.engine.dispose()


@asynccontextmanager
async def _lifespan(config):
    lifespan = config.lifespan_class(config)
    await lifespan.startup()
    assert not lifespan.should_exit, "the application did not start"
    try:
        yield
    finally:
        await lifespan.shutdown()


class _Transport(httpx.BaseTransport):
    """All requests share one event loop, as in a replica, so those from several threads really overlap."""

    def __init__(self, app, portal, worker):
        self._asgi, self._portal, self._worker = httpx.ASGITransport(app), portal, worker

    def handle_request(self, request):
        request.read()
        answer = self._portal.start_task_soon(self._exchange, request)
        while "wait" in request.headers.get("prefer", "") and not wait([answer], 0.005).done:
            self._worker.run_jobs()
        return answer.result()

    async def _exchange(self, request):
        reply = await self._asgi.handle_async_request(request)
        content = b"".join([chunk async for chunk in reply.aiter_raw()])
        return httpx.Response(reply.status_code, headers=reply.headers, stream=httpx.ByteStream(content))
