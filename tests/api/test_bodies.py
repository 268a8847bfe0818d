import asyncio
import codecs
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


@pytest.mark.parametrize("bom", [b"", codecs.BOM_UTF8])
@pytest.mark.parametrize(
    ("body", "alone", "with_json_lines"),
    [
        (b' {\n "rows": [\n{"a": 1}]}', "rows", "rows"),
        (b'{"options": {}, "rows": []}', "object", "object"),
        (b'{"a": 1}\r\n\r\n{"a": 2}', "object", "file"),
        (b'{"a":\n{"b": 2}}', "object", "object"),
        (b'[{"a": 1}]', "file", "file"),
        (b"a,b\n1,2\n", "file", "file"),
        (b"", "file", "file"),
    ],
)
def test_a_json_request_is_told_from_a_file(bom, body, alone, with_json_lines):
    assert (bodies.sniff(bom + body), bodies.sniff(bom + body, json_lines=True)) == (alone, with_json_lines)


def test_a_json_body_may_start_with_a_bom():
    body = codecs.BOM_UTF8 + b'{"a": 1}'
    assert bodies.quick_json(body) == bodies.careful_json(body, Limits()) == {"a": 1}
