"""Probes answer from memory, on the event loop, so neither a busy database nor a full thread pool delays them."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from meanmap.api.replica import Here
from meanmap.api.views import View

router = APIRouter(tags=["operations"])


class Health(View):
    status: Literal["ok"] = "ok"


class Readiness(Health):
    database: Literal["up", "down"]


@router.get("/healthz")
async def get_health() -> Health:
    """The process is alive."""
    return Health()


@router.get("/readyz")
async def get_readiness(replica: Here) -> Readiness:
    """It can predict. That needs no worker, and holds through a database outage for `MEANMAP_OUTAGE_SECONDS`."""
    replica.require_ready()
    return Readiness(database="up" if replica.catalog.database_takes_writes else "down")


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(replica: Here) -> PlainTextResponse:
    return PlainTextResponse(replica.metrics.render(), media_type=CONTENT_TYPE_LATEST)
