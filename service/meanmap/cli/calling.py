"""What the commands that call a running service share."""

import argparse
import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from meanmap.core.json_objects import with_distinct_keys
from meanmap.core.problems import Refusal

distinct = with_distinct_keys(lambda key: argparse.ArgumentTypeError(f"{key!r} is given twice"))


def add_file_and_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument("file", metavar="FILE", help="CSV, Parquet, Arrow, JSON, xlsx, svmlight or NumPy")
    command.add_argument(
        "--options", type=json_object, metavar="JSON", help='how to read the file, such as {"decimal": ","}'
    )
    add_url(command)
    command.epilog = f"{command.epilog} Any JSON may be given as @FILE."


def add_url(command: argparse.ArgumentParser) -> None:
    command.add_argument("--url", help="the service (default: MEANMAP_URL, or else http://localhost:8000)")
    command.epilog = "The key, if one is needed, comes from MEANMAP_API_KEY."


def json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(Path(text[1:]).read_bytes() if text.startswith("@") else text, object_pairs_hook=distinct)
    except OSError as error:
        raise argparse.ArgumentTypeError(f"can't read {text[1:]}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"this is not JSON ({error}); a file goes as @FILE") from None
    if not isinstance(value, dict):
        raise argparse.ArgumentTypeError("give a JSON object, in braces")
    return value


def say(text: str) -> None:
    """On standard error, which leaves standard output to the result."""
    print(printable(text), file=sys.stderr)


def printable(text: str) -> str:
    """Messages quote users' data, which must not steer a terminal."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(f"warning: {record.getMessage()}")


@contextmanager
def in_plain_words() -> Iterator[None]:
    """The service's warnings as lines, and whatever goes wrong as one message."""
    from meanmap.client import MeanmapError

    logging.getLogger("meanmap.client").addHandler(_Warnings())
    try:
        yield
    except MeanmapError as error:
        remedy = ["This command takes its key from MEANMAP_API_KEY."] if error.status == 401 else []
        said = " ".join([str(error), *remedy, *getattr(error, "__notes__", [])])
        raise Refusal(error.code, printable(said)) from error
    except BrokenPipeError:  # as under `| head`
        sys.stdout = None  # or Python tries to flush it once more
        sys.exit(141)
    except OSError as error:
        raise Refusal("unusable_file", f"{error.filename or 'A file'}: {error.strerror}.") from error
