"""Predictions for any number of rows, in as many requests as the service's limits call for."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sized
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeAlias

from meanmap.client.answers import Json
from meanmap.client.connection import Connection, address
from meanmap.client.feedback import log_warnings, progress_bar
from meanmap.exchange.data import Data, as_file, as_rows, as_table, is_frame, write_arrow
from meanmap.exchange.errors import MeanmapError

if TYPE_CHECKING:
    import os

    import pyarrow as pa

Rows: TypeAlias = "pa.Table | list[Mapping[str, Any]]"

_MOST_ROWS = 20_000  # a fifth of the service's default limit, so that the bar moves
_MOST_BYTES = 32 * 2**20
_MOST_ALIKE = 10


class Scoring:
    """One run over some rows. Whichever model answers first answers for all, even if its alias moves meanwhile."""

    def __init__(self, connection: Connection, reference: str, progress: bool | None) -> None:
        self._connection, self.model, self._progress = connection, reference, progress
        self._most_rows, self.done = _MOST_ROWS, 0
        self._query: dict[str, str] = {}
        self.warnings: list[dict[str, str]] = []

    @cached_property
    def input_names(self) -> list[str]:
        """By the inference protocol's route, which a predict-only key may call."""
        try:
            metadata = self._connection.call("GET", address("/v2/models", self.model))
        except MeanmapError as error:
            if (error.status or 500) < 500:  # its errors have no code, so ask a route whose errors do
                self._ask([])
            raise
        self.model = metadata["versions"][0]
        return [tensor["name"] for tensor in metadata["inputs"]]

    def of_file(self, path: "str | os.PathLike[str]", options: Mapping[str, Any]) -> Iterator[tuple["pa.Table", Json]]:
        """The file is split here, by the service's own reader, and its cells are sent as they are written."""
        from meanmap.core.problems import Problem
        from meanmap.tables.pieces import Pieces

        try:
            with as_file(path) as file:
                pieces = Pieces(file, options, self.input_names)
                self._query = pieces.query
                self._warn([notice.model_dump() for notice in pieces.warnings])
                yield from self._run(iter(pieces), pieces.rows)
        except Problem as problem:
            places = [place.model_dump() for place in problem.places]
            raise MeanmapError(problem.code, problem.detail, errors=places) from None

    def of_values(self, data: Data) -> Iterator[tuple[Rows, Json]]:
        if is_frame(data):
            table = as_table(data)
            return self._run(iter([table]), len(table))
        rows = as_rows(data)
        first = list(islice(rows, _MOST_ROWS))  # sent even if empty, so that the service has its say
        later = iter(lambda: list(islice(rows, _MOST_ROWS)), [])
        return self._run(chain([first], later), len(data) if isinstance(data, Sized) else None)

    def _run(self, pieces: Iterator[Rows], total: int | None) -> Iterator[tuple[Rows, Json]]:
        with progress_bar(self._progress, "predicting", total, unit=" rows", unit_scale=True, delay=0.3) as bar:
            for piece in pieces:
                for rows, answer in self._answers(piece):
                    self.model, self.done = answer["model"], self.done + len(rows)
                    self._warn(answer["warnings"])
                    bar.update(len(rows))
                    yield rows, answer
        log_warnings(self.warnings)

    def _answers(self, piece: Rows) -> Iterator[tuple[Rows, Json]]:
        """The limits are not published, and a proxy may have its own, so they are found by halving."""
        start, size = 0, getattr(piece, "nbytes", 0)
        fitting = max(1, len(piece) * _MOST_BYTES // max(size, _MOST_BYTES))
        while start < max(len(piece), 1):
            rows = piece[start : start + min(self._most_rows, fitting)]
            try:
                answer = self._ask(rows)
            except MeanmapError as error:
                if error.status != 413 or len(rows) <= 1:
                    raise _counted_from(self.done, error) from None
                self._most_rows = len(rows) // 2
            else:
                start += max(len(rows), 1)
                yield rows, answer

    def _ask(self, rows: Rows) -> Any:
        path = address("/v1/models", self.model, "predict")
        if isinstance(rows, list):
            return self._connection.call("POST", path, {"rows": rows})
        write_arrow(rows, body := io.BytesIO())
        headers = {"Content-Type": "application/vnd.apache.arrow.file"}
        return self._connection.call("POST", path, content=body.getvalue(), headers=headers, params=self._query)

    def _warn(self, warnings: list[dict[str, str]]) -> None:
        """Each request may name other unseen values, and a long run must not say so a thousand times."""
        said = Counter(warning["code"] for warning in self.warnings)
        self.warnings += [each for each in warnings if each not in self.warnings and said[each["code"]] < _MOST_ALIKE]


def _counted_from(start: int, error: MeanmapError) -> MeanmapError:
    """The service counts rows within one request, and the caller within the whole."""
    named = {place["row"] for place in error.errors if "row" in place}

    def shifted(found: re.Match[str]) -> str:
        return str(start + int(found[0])) if int(found[0]) in named else found[0]

    places = [place | {"row": start + place["row"]} if "row" in place else place for place in error.errors]
    return MeanmapError(error.code, re.sub(r"(?<=\b[Rr]ow )[0-9]+\b", shifted, error.detail), error.status, places)
