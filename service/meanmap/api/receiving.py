"""Streaming an upload into scratch files, so that its size never shows in memory."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from fastapi import Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
from starlette.concurrency import run_in_threadpool

from meanmap.api.bodies import chunks
from meanmap.app.data.reading import File
from meanmap.core.names import quote, suggestion
from meanmap.core.problems import Refusal, pointer

_WRITE_BYTES = 4 * 2**20


async def receive_file(request: Request, folder: Path) -> File:
    with (path := folder / "body").open("wb") as file:
        await _pour(request, file.write, "max_upload_bytes")
    disposition = parse_options_header(request.headers.get("content-disposition"))[1]
    return File(path, request.headers.get("content-type", ""), _file_name(disposition))


async def receive_parts(request: Request, folder: Path, names: list[str], setting: str) -> dict[str, File]:
    """Each part of a multipart body as a file. One of them must be `file`."""
    boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary")
    with ExitStack() as files:
        form = _Form(folder, names, files)
        try:
            if boundary:
                await _pour(request, form.parser(boundary).write, setting)
        except FormParserError as error:
            raise _malformed() from error
    if not form.complete:
        raise _malformed()
    if "file" not in form.parts:
        raise Refusal("file_required", "Send the rows in a part named `file`: -F file=@rows.csv.", pointer("file"))
    return form.parts


def digest(file: File) -> bytes:
    with file.path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


async def _pour(request: Request, write: Callable[[bytes], object], setting: str) -> None:
    held: list[bytes] = []
    size = 0
    async for chunk in chunks(request, setting):
        held.append(chunk)
        if (size := size + len(chunk)) >= _WRITE_BYTES:
            await run_in_threadpool(write, b"".join(held))
            held, size = [], 0
    write(b"".join(held))


def _file_name(disposition: dict[bytes, bytes]) -> str:
    """Without its folders. Browsers and curl write a double quote in it as %22."""
    sent = disposition.get(b"filename", b"").decode(errors="replace")
    return PureWindowsPath(sent.replace("%22", '"')).name


def _malformed() -> Refusal:
    detail = "The multipart body is malformed or cut short. Send it again; compress the files in it, not the whole."
    return Refusal("invalid_multipart", detail)


class _Form:
    def __init__(self, folder: Path, names: list[str], files: ExitStack) -> None:
        self.parts: dict[str, File] = {}
        self.complete = False
        self._folder, self._names, self._files = folder, names, files
        self._headers: list[tuple[bytearray, bytearray]] = []
        self._current: BinaryIO

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_part_begin": self._headers.clear,
                "on_header_begin": lambda: self._headers.append((bytearray(), bytearray())),
                "on_header_field": lambda data, start, end: self._headers[-1][0].extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._headers[-1][1].extend(data[start:end]),
                "on_headers_finished": self._open,
                "on_part_data": self._write,
                "on_end": self._end,
            },
        )

    def _open(self) -> None:
        headers = {bytes(name).lower(): bytes(value) for name, value in self._headers}
        disposition = parse_options_header(headers.get(b"content-disposition"))[1]
        name = disposition.get(b"name", b"").decode(errors="replace")
        if name not in self._names:
            detail = f"There is no part {quote(name)}. {suggestion(name, self._names)}"
            raise Refusal("unknown_field", detail, pointer(name))
        if name in self.parts:
            detail = f"The part `{name}` is sent twice. Upload each file alone, then join them with `concat`."
            raise Refusal("repeated_part", detail, pointer(name))
        hint = disposition.get(b"filename", b"") + b" " + headers.get(b"content-type", b"")
        self.parts[name] = File(self._folder / name, hint.decode(errors="replace").strip(), _file_name(disposition))
        self._current = self._files.enter_context(self.parts[name].path.open("wb"))

    def _write(self, data: bytes, start: int, end: int) -> None:
        self._current.write(memoryview(data)[start:end])

    def _end(self) -> None:
        self.complete = True
