"""Logs as one JSON object a line. They hold ids, routes and times: never rows, names from a file, or keys."""

import logging
import sys
import traceback
from datetime import UTC, datetime

import orjson


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, "facts", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's message can quote a cell, so only its type and stack are kept.
            entry |= {"exception": type(error).__name__, "stack": traceback.format_tb(error.__traceback__)}
        return orjson.dumps(entry, default=str).decode()


def facts(**values: object) -> dict[str, object]:
    """Fields for a log call's `extra`."""
    return {"facts": values}


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("meanmap").setLevel(level.upper())
    logging.getLogger("dbos").addHandler(logging.NullHandler())  # or DBOS adds a plain-text handler of its own
