"""Logs as one JSON object a line. They hold ids, routes and times: never rows, names from a file, or keys."""

import logging
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime

import orjson


class JsonHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        about = dict(getattr(record, "facts", {}))
        if record.exc_info and (error := record.exc_info[1]):
            about |= _described(error)
        message = record.getMessage().encode(errors="replace").decode()  # a path may not be UTF-8
        write_out(line(record.levelname.lower(), record.name, message, about))


def line(level: str, logger: str, message: str, about: dict[str, object]) -> bytes:
    """The request log comes straight here, since `logging` takes half as long as a prediction to make a record."""
    entry = {"time": datetime.now(UTC), "level": level, "logger": logger, "message": message, **about}
    return orjson.dumps(entry, default=str, option=orjson.OPT_APPEND_NEWLINE)


def write_out(lines: bytes) -> None:
    with suppress(OSError, ValueError):  # a full disk or a closed pipe must not fail the work
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()


def facts(**values: object) -> dict[str, object]:
    """Fields for a log call's `extra`."""
    return {"facts": values}


def configure_logging(level: str) -> None:
    logging.basicConfig(level=logging.WARNING, handlers=[JsonHandler()], force=True)
    logging.captureWarnings(True)
    logging.getLogger("meanmap").setLevel(level.upper())
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # or DBOS adds a plain-text handler of its own


def _described(error: BaseException) -> dict[str, object]:
    """An exception's message can quote a cell, so only its type and stack are kept, and the type of its cause."""
    about: dict[str, object] = {"exception": type(error).__name__, "stack": traceback.format_tb(error.__traceback__)}
    return about | ({"cause": type(error.__cause__).__name__} if error.__cause__ else {})
