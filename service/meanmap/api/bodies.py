"""Reading request bodies, within their limits."""

import asyncio
import codecs
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import orjson
from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from meanmap.api.codings import ZLIB_CODINGS, inflate
from meanmap.api.errors import Stalled
from meanmap.api.holdings import holdings
from meanmap.api.replica import replica_of
from meanmap.core.heavy import BYTES_PER_PARSED_BYTE, HeavyWork, move_out
from meanmap.core.json_objects import with_distinct_keys
from meanmap.core.limits import MIB, Limits
from meanmap.core.names import quote
from meanmap.core.problems import Place, Refusal, TooLarge

# Below this many bytes, work is done on the event loop: a thread would cost more than it.
SMALL_BODY = 32 * 1024
# Above this many, it is done in a child process: parsing would hold the interpreter's lock for tens of milliseconds.
LIGHT_BODY = MIB
# A caller that vanishes without closing its connection would otherwise hold an upload's slot for ever.
SILENCE_SECONDS = 120

_UNCOUNTED_BODY = 256 * 1024  # about what the connection's own buffers hold
_WRITE_BYTES = MIB
_USUAL_COMPRESSION = 5

_OBJECT = re.compile(rb'\s*\{(\s*"rows"\s*:\s*\[)?')
_FIRST_OF_LINES = re.compile(rb"\s*+([^\r\n]*+)\s++(?:[{#]|//)")
_NESTS = frozenset({dict, list})
_SHAPES = bytes(ord("0" if chr(byte) in "0123456789" else "." if chr(byte) == "." else " ") for byte in range(256))
_LONG_INTEGER = b" " + b"0" * 19
_without_repeats = with_distinct_keys(
    lambda key: Refusal("repeated_key", f"The key {quote(key)} appears twice in one JSON object. Give it once.")
)


def header(request: Request, name: bytes) -> str:
    """By its lower-case name, and empty if absent. Quicker than `request.headers`, as the gate has indexed them."""
    value: bytes = request.scope["meanmap.headers"].get(name, b"")
    return value.decode("latin-1")


def media_type(request: Request) -> str:
    return header(request, b"content-type").partition(";")[0].strip().lower()


def is_zlib_coded(request: Request) -> bool:
    return header(request, b"content-encoding").lower() in ZLIB_CODINGS


def too_large(limit: int, setting: str) -> TooLarge:
    detail = f"The body is over the limit of {limit:,} bytes. Send it in pieces, or raise MEANMAP_{setting.upper()}."
    return TooLarge("body_too_large", detail)


async def chunks(request: Request, setting: str, seen: int = 0) -> AsyncIterator[bytes]:
    limit = _limit(request, setting)
    stream = request.stream()
    while True:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                chunk = await anext(stream, None)
        except TimeoutError as error:
            detail = f"No more of the body arrived for {SILENCE_SECONDS} s, and nothing was stored. Send it again."
            raise Stalled("body_stalled", detail) from error
        if chunk is None:
            return
        if (seen := seen + len(chunk)) > limit:
            raise too_large(limit, setting)
        yield chunk


async def read_body(request: Request, light_bytes: int = LIGHT_BODY) -> bytes:
    """One of over `light_bytes` goes to disk, and the request to a child process, where this gives it whole.

    It starts without the generators and timer of `chunks`, which a prediction would notice.
    """
    held = holdings(request.scope)
    if held.body is not None:
        return held.body.read_bytes() if isinstance(held.body, Path) else held.body
    limit, pieces, seen = _limit(request, "max_body_bytes"), [], 0
    while seen <= _UNCOUNTED_BODY:
        if (message := await request.receive())["type"] != "http.request":
            raise ClientDisconnect
        pieces.append(message.get("body", b""))
        if (seen := seen + len(pieces[-1])) > limit:
            raise too_large(limit, "max_body_bytes")
        if not message.get("more_body"):
            break
    else:
        await _read_rest(request, pieces, light_bytes)
    held.body = b"".join(pieces)
    return held.body


async def _read_rest(request: Request, pieces: list[bytes], light_bytes: int) -> None:
    replica, held, seen = replica_of(request), holdings(request.scope), sum(map(len, pieces))
    rest = chunks(request, "max_body_bytes", seen)
    async for chunk in rest:
        pieces.append(chunk)
        if (seen := seen + len(chunk)) > light_bytes or not replica.has_room_for_body(held, 2 * len(chunk)):
            held.body = held.scratch_folder(replica.workspace.scratch) / "body"
            with held.body.open("wb") as file:
                await pour(rest, file.write, pieces)
            raise HeavyWork(BYTES_PER_PARSED_BYTE * held.body.stat().st_size)


async def pour(source: AsyncIterator[bytes], write: Callable[[bytes], object], held: list[bytes]) -> None:
    """Write what is held already, and then all that comes."""
    size = sum(map(len, held))
    async for chunk in source:
        held.append(chunk)
        if (size := size + len(chunk)) >= _WRITE_BYTES:
            await run_in_threadpool(write, b"".join(held))
            held.clear()
            size = 0
    write(b"".join(held))
    held.clear()


def expanded(content: bytes, limits: Limits) -> bytes:
    """A gzip or deflate body, to which the limit applies again."""
    content = inflate(content, limits.max_body_bytes + 1)
    if len(content) > limits.max_body_bytes:
        raise too_large(limits.max_body_bytes, "max_body_bytes")
    return content


def _limit(request: Request, setting: str) -> int:
    """Refuses a body that says it is over the limit, before any of it is read."""
    limit: int = getattr(replica_of(request).settings, setting)
    declared = header(request, b"content-length")
    if declared.isdecimal() and int(declared) > limit:
        raise too_large(limit, setting)
    return limit


def sniff(head: bytes, *, json_lines: bool = False) -> Literal["rows", "object", "file"]:
    """Whether a body opens as a JSON object with `rows` first, as another JSON object, or as a file.

    With `json_lines`, a whole object on the first line makes a file if another or a comment follows. That parses the
    line, as leniently as the reader of files will.
    """
    if not (opening := _OBJECT.match(_without_bom(head))):
        return "file"
    if json_lines and (first := _FIRST_OF_LINES.match(head)):
        with suppress(ValueError, RecursionError):
            json.loads(first[1].rstrip(b", \t"))
            return "file"
    return "rows" if opening[1] else "object"


def _without_bom(content: bytes | memoryview) -> bytes | memoryview:
    return memoryview(content)[3:] if content[:3] == codecs.BOM_UTF8 else content


def quick_json(content: bytes | memoryview, what: str = "The body") -> Any:
    """Refuses NaN, infinities and broken Unicode."""
    try:
        return orjson.loads(_without_bom(content))
    except orjson.JSONDecodeError as error:
        cause = f"{error.msg}, at line {error.lineno}, column {error.colno}"
        detail = f"{what} is not valid JSON: {cause}. Use UTF-8 and double quotes, and null in place of NaN."
        raise Refusal("invalid_json", detail, Place(line=error.lineno)) from error


def careful_json(content: bytes, limits: Limits, what: str = "The body") -> Any:
    """Also refuses deep nesting, and a key given twice, of which a parser would silently keep the last."""
    parsed = quick_json(content, what)
    level, keys = [parsed], 0
    for _ in range(limits.max_json_depth + 1):
        keys += sum(len(each) for each in level if type(each) is dict)
        if not (nests := [each.values() if type(each) is dict else each for each in level if type(each) in _NESTS]):
            break
        level = [item for nest in nests if not _NESTS.isdisjoint(map(type, nest)) for item in nest]
    else:
        detail = f"{what} nests over {limits.max_json_depth} deep. Flatten it, or raise MEANMAP_MAX_JSON_DEPTH."
        raise Refusal("json_too_deep", detail)
    # Each key has one colon. Any more are in text or follow a repeated key, and only the slower parser can tell which.
    # That one is also needed for an integer past 64 bits, which orjson would round.
    if keys == content.count(b":") and _LONG_INTEGER not in (b" " + content).translate(_SHAPES):
        return parsed
    del parsed
    return json.loads(content, object_pairs_hook=_without_repeats)


def options_in(request: Request, limits: Limits) -> dict[str, Any]:
    """The query's parameters, with those that hold JSON parsed."""

    def parsed(name: str, text: str) -> Any:
        is_json = text.startswith(("{", "[")) and text[1:] and name != "name"
        return careful_json(text.encode(), limits, f"`{name}`") if is_json else text

    return {name: parsed(name, text) for name, text in request.query_params.items()}


async def _json_body(request: Request) -> bytes:
    replica, content = replica_of(request), await read_body(request)
    if is_zlib_coded(request) and sniff(content) == "file":
        if not replica.is_child and len(inflate(content, LIGHT_BODY + 1)) > LIGHT_BODY:
            move_out(BYTES_PER_PARSED_BYTE * _USUAL_COMPRESSION * len(content))
        content = await run_in_threadpool(expanded, content, replica.settings)
    parsed_bytes = BYTES_PER_PARSED_BYTE * len(content)
    if len(content) > SMALL_BODY and not replica.has_room_for_body(holdings(request.scope), parsed_bytes):
        move_out(parsed_bytes)
    return content


class _JsonRequest(Request):
    def __init__(self, request: Request, content: bytes) -> None:
        super().__init__(request.scope, request.receive)
        self._content = content

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return await run_in_threadpool(careful_json, self._content, replica_of(self).settings)


class JsonRoute(APIRoute):
    """Takes a declared body as JSON whatever its Content-Type, so that `curl -d` needs no header.

    That would let a web page post here, were its origin not checked first (`access`).
    """

    def get_route_handler(self) -> Callable[[Request], Any]:
        handler: Callable[[Request], Awaitable[Response]] = super().get_route_handler()

        async def as_json(request: Request) -> Response:
            others = [header for header in request.scope["headers"] if header[0] != b"content-type"]
            request.scope["headers"] = [*others, (b"content-type", b"application/json")]
            return await handler(_JsonRequest(request, await _json_body(request)))

        return as_json if self.body_field else handler
