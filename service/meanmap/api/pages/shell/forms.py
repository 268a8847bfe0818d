"""What was typed into a form, and what is wrong with it."""

import math
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from typing import Annotated, Self
from urllib.parse import parse_qsl

from fastapi import Depends, Request

from meanmap.api.bodies import chunks, media_type
from meanmap.api.errors import STATUSES
from meanmap.api.receiving import receive_parts
from meanmap.api.replica import replica_of
from meanmap.app.data.reading import File
from meanmap.core.limits import MIB
from meanmap.core.names import quote
from meanmap.core.problems import Place, Problem, Refusal, TooLarge, pointer

_MOST_BYTES = 4 * MIB  # of a form's text; a type for each of 20,000 columns takes a tenth of that
_FIELD = "/form/"  # begins the pointer of a problem that names a field of the form, and not of a request


def wrong(name: str, detail: str) -> Refusal:
    """A refusal of one of the form's own fields."""
    return Refusal("invalid_form", detail, Place(pointer=_FIELD + name))


class Form:
    """Field names become the ids of elements, so they are our own words and never a user's."""

    def __init__(self, fields: Iterable[tuple[str, str]] = (), file: File | None = None) -> None:
        self.values: dict[str, list[str]] = {}
        for name, value in fields:
            self.values.setdefault(name, []).append(value.replace("\r\n", "\n"))  # a browser sends every break as CRLF
        self.problem: Problem | None = None
        self.errors: dict[str, str] = {}
        self._file = file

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

    @property
    def has_file(self) -> bool:
        """A browser sends an empty part when no file was chosen."""
        return self._file is not None and self._file.path.stat().st_size > 0

    @property
    def file(self) -> File:
        if self._file is None or not self.has_file:
            raise wrong("file", "Choose a file that is not empty.")
        return self._file

    @property
    def status(self) -> int:
        return STATUSES.get(type(self.problem), 500) if self.problem else 200

    def refused(self, problem: Problem, fields: Mapping[str, str] = {}) -> Self:
        """Put the problem at the fields that caused it.

        `fields` maps pointers into the request to the names of fields, and the longest match wins. Without one, the
        field is the one that holds the column at fault, or else the one that is named as the pointer's first step.
        """
        self.problem = problem
        for place in problem.places:
            if name := self._field_at(place, fields):
                self.errors.setdefault(name, place.detail or problem.detail)
        return self

    def _field_at(self, place: Place, fields: Mapping[str, str]) -> str | None:
        path = place.pointer or ""
        if path.startswith(_FIELD):
            return path.removeprefix(_FIELD)
        if matches := [start for start in fields if f"{path}/".startswith(f"{start}/")]:
            return fields[max(matches, key=len)]
        holding = (name for name, values in self.values.items() if place.column in values)
        return next(holding, path[1:].partition("/")[0] or None)


def _too_long() -> TooLarge:
    return TooLarge("body_too_large", f"The text of this form is over the limit of {_MOST_BYTES:,} bytes. Shorten it.")


async def _posted(request: Request) -> Form:
    body = bytearray()
    async for chunk in chunks(request, "max_body_bytes"):
        body += chunk
        if len(body) > _MOST_BYTES:
            raise _too_long()
    return Form(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))


Posted = Annotated[Form, Depends(_posted)]


def with_file(*names: str) -> Callable[[Request], AsyncIterator[Form]]:
    """The dependency that reads a form with a field `file`, and with these other fields, each of one value."""

    async def receive(request: Request) -> AsyncIterator[Form]:
        if media_type(request) != "multipart/form-data":
            raise Refusal("file_required", "Send this form as multipart/form-data.", pointer("file"))
        replica = replica_of(request)
        with replica.upload_slot(), replica.workspace.scratch.folder() as folder:
            parts = await receive_parts(request, folder, ["file", *names], "max_upload_bytes")
            file = parts.pop("file")
            if sum(part.path.stat().st_size for part in parts.values()) > _MOST_BYTES:
                raise _too_long()
            yield Form(((name, part.path.read_text("utf-8", "replace")) for name, part in parts.items()), file)

    return receive
