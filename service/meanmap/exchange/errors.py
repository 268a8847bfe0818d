"""The one exception that the client, `meanmap.fit` and `meanmap.load` raise."""

from collections.abc import Mapping, Sequence
from typing import Any


class MeanmapError(Exception):
    """A refusal, a failed job, or a service that does not answer."""

    def __init__(
        self, code: str, detail: str, status: int | None = None, errors: Sequence[Mapping[str, Any]] = ()
    ) -> None:
        super().__init__(code, detail, status, errors)
        self.code = code
        """Stable, for programs to match on."""
        self.detail = detail
        """The cause and the remedy."""
        self.status = status
        """The HTTP status, if there was one."""
        self.errors = [dict(place) for place in errors]
        """Where the cause lies: a `pointer` into the request, or a `line` or `row` with a `column`."""

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


def from_problem(problem: Mapping[str, Any]) -> MeanmapError:
    return MeanmapError(problem["code"], problem["detail"], problem.get("status"), problem.get("errors", ()))
