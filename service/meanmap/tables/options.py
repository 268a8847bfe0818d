"""What a user may say about a file, and what we report back."""

import codecs
from typing import Annotated, Any, Literal, TypeAlias

import orjson
from pydantic import BaseModel, Field, field_validator

from meanmap.core.names import match
from meanmap.core.spec import Spec

ColumnType: TypeAlias = Literal["number", "boolean", "category", "date", "text", "vector", "sparse", "image"]
Format: TypeAlias = Literal["csv", "json", "parquet", "arrow", "xlsx", "svmlight", "numpy"]
Decimal: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["day_first", "month_first"]
Line: TypeAlias = Annotated[int, Field(ge=1, le=10_000)]
Spelling: TypeAlias = Annotated[str, Field(max_length=100)]
Spellings: TypeAlias = Annotated[tuple[Spelling, ...], Field(max_length=100)]
Path: TypeAlias = Annotated[str, Field(min_length=1, max_length=1000)]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_NOT_FOR_FILES = {"idna", "punycode", "unicode-escape", "raw-unicode-escape", "undefined", "utf-7"}


class FileOptions(Spec):
    """Overrides for what is otherwise detected in one file."""

    format: Format | None = None
    encoding: str | None = None
    """Such as `utf-8`, `utf-16` or `cp1250`."""
    separator: str | None = None
    """One character, or `tab` or `space`."""
    decimal: Decimal | dict[str, Decimal] | None = None
    """The decimal mark, for the file or by column."""
    date_order: DateOrder | dict[str, DateOrder] | None = None
    """How to read 01/02/2024, for the file or by column."""
    header: bool | None = None
    """False if no line names the columns."""
    header_row: Line | None = None
    """The line that names the columns, from 1."""
    data_row: Line | None = None
    """The line at which the data starts, from 1."""
    sheet: str | Annotated[int, Field(ge=1)] | None = None
    """A sheet's name, or its position from 1."""
    pad_rows: bool = False
    """True if a row may leave out its last cells, which are then missing."""
    explode: Path | Annotated[tuple[Path, ...], Field(min_length=1, max_length=16)] | None = None
    """A path such as `annotations.result`, or several. Each element of every list along it becomes a row."""
    missing: Spellings | dict[str, Spellings] | None = None
    """The spellings of a missing value, for the file or by column, in place of the usual ones.

    An empty cell is always missing.
    """
    bounds: bool | dict[str, bool] | None = None
    """Whether `2,500-` and `250,000+` are the ends of a range, and count as 2500 and 250000; also by column."""
    types: dict[str, ColumnType] = Field(default_factory=dict)

    def missing_in(self, column: str) -> tuple[str, ...] | None:
        if not isinstance(self.missing, dict):
            return self.missing
        return next((self.missing[name] for name in match([column], self.missing).values()), None)

    @field_validator("decimal", "date_order", "explode", "bounds", "types", mode="before")
    @classmethod
    def _from_query_text(cls, value: Any) -> Any:
        return _parsed(value)

    @field_validator("missing", mode="before")
    @classmethod
    def _as_spellings(cls, value: Any) -> Any:
        value = _parsed(value)
        if isinstance(value, dict):
            return {name: _spellings(each) for name, each in value.items()}
        return _spellings(value)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            if (known := codecs.lookup(name).name) not in _NOT_FOR_FILES and "a".encode(known):
                return known
        except (LookupError, ValueError):
            pass
        raise ValueError("this is not a text encoding; use one such as utf-8, utf-16 or cp1252")

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        if separator is None:
            return None
        separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise ValueError("a separator is one ASCII character other than a quote or a line end, or 'tab' or 'space'")
        return separator


class ReadOptions(FileOptions):
    """Overrides for what is otherwise detected."""

    totals: FileOptions | None = None
    """The same options, for the table that is uploaded as `totals`."""


def _parsed(value: Any) -> Any:
    return orjson.loads(value) if isinstance(value, str) and value.startswith(("{", "[")) else value


def _spellings(value: Any) -> Any:
    if isinstance(value, str):
        return value.split(",")
    items = [value] if type(value) in (int, float) else value
    return [str(item) if type(item) in (int, float) else item for item in items] if type(items) is list else items


class ReadAs(BaseModel):
    """How a file was read. Null where the format leaves nothing to decide."""

    format: Format | None = None
    compression: Literal["gzip", "zstd", "zip"] | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Decimal | dict[str, Decimal] | None = None
    date_order: DateOrder | dict[str, DateOrder] | None = None
    header: bool | None = None
    header_row: int | None = None
    data_row: int | None = None
    sheet: str | None = None
    missing: list[str] = Field(default_factory=list, description="The spellings of a missing value that were met.")
