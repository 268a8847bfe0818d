"""The ASGI application."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from importlib.metadata import version

from fastapi import FastAPI

from meanmap.api.errors import handle_errors
from meanmap.api.gate import Gate
from meanmap.api.inference import routes as inference
from meanmap.api.inference.messages import InferenceRequest
from meanmap.api.methods import HeadAsGet
from meanmap.api.pages import routes as pages
from meanmap.api.replica import Replica
from meanmap.api.routes import (
    aliases,
    batch_predictions,
    datasets,
    evaluations,
    explanations,
    group_estimates,
    health,
    jobs,
    label_audits,
    models,
    predictions,
    statistics,
)
from meanmap.api.schemas import describe
from meanmap.app.data.datasets import DatasetRequest

# Routes are tried in order, so the hot ones come first.
_ROUTES = (
    predictions,
    inference,
    health,
    datasets,
    statistics,
    models,
    evaluations,
    explanations,
    batch_predictions,
    label_audits,
    group_estimates,
    jobs,
    aliases,
)
_BODIES_READ_BY_HAND = (DatasetRequest, predictions.PredictionRequest, InferenceRequest)


def create_app(replica: Replica | None = None) -> FastAPI:
    """With no replica it can only describe itself."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        assert replica is not None
        stopped = threading.Event()
        threading.Thread(target=replica.catalog.keep_fresh, args=(stopped,), daemon=True).start()
        yield
        stopped.set()

    app = FastAPI(
        title="meanmap",
        version=version("meanmap"),
        description="Classifiers from bag totals, noisy labels and other weak supervision.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    for router in (*(module.router for module in _ROUTES), *pages.ROUTERS):
        app.include_router(router)
    handle_errors(app)
    app.openapi = cache(partial(describe, app, _BODIES_READ_BY_HAND))  # type: ignore[method-assign]
    if replica:
        app.add_middleware(HeadAsGet)
        app.add_middleware(Gate, replica=replica)
    return app
