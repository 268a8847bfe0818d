"""What can go wrong, in the user's terms. Only `api` turns these into status codes."""

from pydantic import BaseModel, Field, SerializerFunctionWrapHandler, model_serializer


class Notice(BaseModel, frozen=True):
    """A warning: the work went on, but the user should know."""

    code: str
    detail: str


class Place(BaseModel, frozen=True):
    """Where in a request or a file the cause lies."""

    pointer: str | None = Field(default=None, description="A JSON pointer into the request.")
    line: int | None = Field(default=None, description="A file's line, from 1, with the header counted.")
    row: int | None = Field(default=None, description="A data row, from 0.")
    column: str | None = None
    detail: str | None = None

    @model_serializer(mode="wrap")
    def _only_what_is_known(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # Left without a return type, which would replace the fields in the schema.
        return {name: value for name, value in serialize(self).items() if value is not None}


class Problem(Exception):
    """A failure with a stable `code` and a `detail` that names the cause and the remedy."""

    def __init__(self, code: str, detail: str, *places: Place) -> None:
        super().__init__(code, detail, *places)
        self.code, self.detail, self.places = code, detail, places

    def __str__(self) -> str:
        return self.detail


class Refusal(Problem):
    """The input is understood, and cannot be used as it is."""


class TooLarge(Problem):
    """The input passes a size limit."""


class NotFound(Problem):
    """Nothing has that id or name."""


class Conflict(Problem):
    """The request is sound, but the present state rules it out."""


class Stale(Problem):
    """The caller's precondition no longer holds."""


class Busy(Problem):
    """Too much is under way; the same request may work later."""


class Unavailable(Problem):
    """Something the service depends on is down."""


class StorageFull(Unavailable):
    """There is no room to keep it."""


class Unauthenticated(Problem):
    """The caller has shown no valid key."""


class Forbidden(Problem):
    """The caller may not do this."""


class Failure(BaseModel, frozen=True):
    """A problem as data: an answer's body (RFC 9457), or the `error` of a job."""

    type: str = "about:blank"
    title: str
    status: int | None = None
    code: str = Field(description="Stable, for programs to match on.")
    detail: str = Field(description="The cause and the remedy.")
    errors: list[Place] = []


def pointer(*path: str | int) -> Place:
    """The place of a field in the request (RFC 6901)."""
    return Place(pointer="".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path))
