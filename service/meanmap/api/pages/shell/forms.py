"""What was typed into a form, and what is wrong with it."""

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from python_multipart import multipart
from starlette.concurrency import run_in_threadpool

from meanmap.api.bodies import media_type, read_body
from meanmap.api.errors import status_of
from meanmap.api.pages.vocabulary import in_form_words
from meanmap.api.receiving import own_name, receive_file
from meanmap.api.replica import replica_of
from meanmap.app.data.reading import File
from meanmap.core.limits import MIB
from meanmap.core.names import quote
from meanmap.core.problems import Place, Problem, Refusal

_MOST_FIELDS = 100_000  # a few for each column of the widest table
_FIELD = "/form/"  # begins the pointer of a problem that names a field of the form, and not of a request


def wrong(name: str, detail: str) -> Refusal:
    """A refusal of one of the form's own fields."""
    return Refusal("invalid_form", detail, Place(pointer=_FIELD + name, detail=detail))


class Form:
    """Field names become the ids of elements, so they are our own words and never a user's."""

    def __init__(self, fields: Iterable[tuple[str, str]] = (), files: Mapping[str, File] = {}) -> None:
        self.values: dict[str, list[str]] = {}
        for name, value in fields:
            self.values.setdefault(name, []).append(value.replace("\r\n", "\n"))  # a browser sends every break as CRLF
        self.problem: Problem | None = None
        self.errors: dict[str, str] = {}
        self._files = files

    @classmethod
    def of(cls, **values: str | Iterable[str] | None) -> Self:
        """A form that is filled in for the user."""
        listed = {name: [value] if isinstance(value, str) else value or [] for name, value in values.items()}
        return cls((name, each) for name, value in listed.items() for each in value)

    def text(self, name: str) -> str:
        return self.values.get(name, [""])[-1]

    def texts(self, name: str) -> list[str]:
        """Every value of a group of checkboxes."""
        return [value for value in self.values.get(name, []) if value]

    def required(self, name: str, detail: str = "Choose one.") -> str:
        if not (text := self.text(name)):
            raise wrong(name, detail)
        return text

    def number(self, name: str) -> float | None:
        """None if the field is empty."""
        if not (text := self.text(name).strip()):
            return None
        try:
            if math.isfinite(number := float(text)):
                return number
        except ValueError:
            pass
        raise wrong(name, f"{quote(text)} is not a number. Write it with digits and a decimal point, as in 12.5.")

    def has_file(self, name: str = "file") -> bool:
        return name in self._files

    def file(self, name: str = "file") -> File:
        if name not in self._files:
            raise wrong(name, "Choose a file that is not empty.")
        return self._files[name]

    @property
    def status(self) -> int:
        return status_of(self.problem) if self.problem else 200

    def refused(self, problem: Problem, fields: Mapping[str, str] = {}, labels: Mapping[str, str] = {}) -> Self:
        """Put the problem at the fields that caused it.

        `fields` maps pointers into the request to the names of fields, and the longest match wins. Without one, the
        field is the one that holds the column at fault, or else the one that is named as the pointer's first step.
        `labels` are what this form calls the request's fields, and take their place in the message.
        """
        self.problem = type(problem)(problem.code, in_form_words(problem.detail, labels), *problem.places)
        for place in problem.places:
            if name := self._field_at(place, fields):
                self.errors.setdefault(name, in_form_words(place.detail or problem.detail, labels))
        return self

    def _field_at(self, place: Place, fields: Mapping[str, str]) -> str | None:
        path = place.pointer or ""
        if path.startswith(_FIELD):
            return path.removeprefix(_FIELD)
        if matches := [start for start in fields if f"{path}/".startswith(f"{start}/")]:
            return fields[max(matches, key=len)]
        holding = (name for name, values in self.values.items() if place.column in values)
        return next(holding, path[1:].partition("/")[0] or None)


async def _posted(request: Request) -> Form:
    if media_type(request) != "multipart/form-data":
        return await run_in_threadpool(plain_form, await read_body(request))
    replica_of(request).take_upload_slot(request)
    return await run_in_threadpool(_multipart_form, await receive_file(request))


Posted = Annotated[Form, Depends(_posted)]


def plain_form(body: bytes) -> Form:
    try:
        return Form(parse_qsl(body.decode(errors="replace"), keep_blank_values=True, max_num_fields=_MOST_FIELDS))
    except ValueError as error:
        raise _unreadable() from error


def _multipart_form(body: File) -> Form:
    """Its files are put beside the body. A field for which no file was chosen comes empty, and is left out."""
    fields: list[tuple[str, str]] = []
    files: dict[str, File] = {}

    def text(raw: bytes | None) -> str:
        return (raw or b"").decode(errors="replace")

    def on_field(field: multipart.Field) -> None:
        fields.append((text(field.field_name), text(field.value)))
        if len(fields) > _MOST_FIELDS:
            raise _unreadable()

    def on_file(part: multipart.File) -> None:
        opened.callback(part.close)
        if part.actual_file_name:
            name = own_name(text(part.file_name))
            files[text(part.field_name)] = File(Path(os.fsdecode(part.actual_file_name)), name, name)

    config = {"UPLOAD_DIR": str(body.path.parent), "UPLOAD_DELETE_TMP": False, "MAX_MEMORY_FILE_SIZE": 0}
    try:
        with ExitStack() as opened, body.path.open("rb") as content:
            parser = multipart.create_form_parser({"Content-Type": body.hint.encode()}, on_field, on_file, config)
            while chunk := content.read(MIB):
                parser.write(chunk)
    except ValueError as error:
        raise _unreadable() from error
    return Form(fields, files)


def _unreadable() -> Refusal:
    return Refusal("invalid_form", "The form is malformed, or has too many fields. Open its page and send it again.")
