"""Streaming an upload into scratch files, so that its size never shows in memory."""

import hashlib
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from fastapi import Request
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from meanmap.api.bodies import chunks, pour
from meanmap.api.holdings import holdings
from meanmap.api.replica import replica_of
from meanmap.app.data.reading import File, move_out_to_read
from meanmap.core.names import quote, suggestion
from meanmap.core.problems import Refusal, pointer


async def receive_file(request: Request) -> File:
    """An upload that is the whole body. Its file lasts until the answer starts."""
    held = holdings(request.scope)
    if held.files is None:
        with (path := request_folder(request) / "body").open("wb") as file:
            await pour(chunks(request, "max_upload_bytes"), file.write, [])
        disposition = parse_options_header(request.headers.get("content-disposition"))[1]
        held.files = {"body": File(path, request.headers.get("content-type", ""), _file_name(disposition))}
        move_out_to_read(*held.files.values())
    return held.files["body"]


def request_folder(request: Request) -> Path:
    return holdings(request.scope).scratch_folder(replica_of(request).workspace.scratch)


async def receive_parts(request: Request, names: list[str], setting: str) -> dict[str, File]:
    """Each part of a multipart body as a file. One of them must be `file`."""
    held = holdings(request.scope)
    if held.files is not None:
        return dict(held.files)
    boundary = parse_options_header(request.headers["content-type"])[1].get(b"boundary")
    with ExitStack() as files:
        form = _Form(request_folder(request), names, files)
        try:
            if boundary:
                await pour(chunks(request, setting), form.parser(boundary).write, [])
        except FormParserError as error:
            raise _malformed() from error
    if not form.complete:
        raise _malformed()
    if "file" not in form.parts:
        raise Refusal("file_required", "Send the rows in a part named `file`: -F file=@rows.csv.", pointer("file"))
    held.files = dict(form.parts)
    if setting == "max_upload_bytes":
        move_out_to_read(*form.parts.values())
    return form.parts


def digest(file: File) -> bytes:
    with file.path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").digest()


def _file_name(disposition: dict[bytes, bytes]) -> str:
    return own_name(disposition.get(b"filename", b"").decode(errors="replace"))


def own_name(sent: str) -> str:
    """A file's, without its folders. Browsers and curl write a double quote in it as %22."""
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
