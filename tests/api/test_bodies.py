import asyncio
from types import SimpleNamespace

import pytest
from starlette.requests import Request

from meanmap.api import bodies
from meanmap.api.errors import Stalled
from meanmap.core.limits import Limits


def test_an_upload_may_be_slow_but_not_silent(monkeypatch):
    monkeypatch.setattr(bodies, "SILENCE_SECONDS", 0.5)
    pauses, received = iter([0.1] * 8 + [60]), []

    async def receive():
        await asyncio.sleep(next(pauses))
        return {"type": "http.request", "body": b"x", "more_body": True}

    async def upload():
        scope = {"type": "http", "meanmap.headers": {}, "meanmap.replica": SimpleNamespace(settings=Limits())}
        async for chunk in bodies.chunks(Request(scope, receive), "max_upload_bytes"):
            received.append(chunk)

    with pytest.raises(Stalled):
        asyncio.run(upload())
    assert received == [b"x"] * 8
