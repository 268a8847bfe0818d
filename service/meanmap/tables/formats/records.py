"""Splitting delimited text into records, forgivingly and with line numbers. pyarrow takes the regular blocks."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_PLAIN_LINE = re.compile(r'([^"\r\n]*+)(?:\r\n?|\n)')
_LINE_END = re.compile(r"\r\n?|\n")


class Record(NamedTuple):
    line: int
    cells: list[str]
    end: int = 0  # where in the text the next record starts

    @property
    def is_blank(self) -> bool:
        return not any(cell.strip() for cell in self.cells)

    @property
    def is_comment(self) -> bool:
        return bool(self.cells) and self.cells[0].lstrip().startswith(("#", "```"))


class BadQuote(Exception):
    """A quoted cell does not end as it should: it is still open at the end of the text, or text follows its quote."""

    def __init__(self, line: int, start: int, *, still_open: bool) -> None:
        self.line, self.start, self.still_open = line, start, still_open


@lru_cache(maxsize=16)
def _cell_pattern(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    pad = "" if separator == " " else " *+"
    end = r"(?: *+(\r\n?|\n)| ++)" if separator == " " else rf"(?:{mark}|(\r\n?|\n))"
    return re.compile(
        rf'(?:{pad}"((?:[^"]++|"")*+)"{pad}'  # quoted
        rf'|{pad}"((?:[^"\\\r\n]++|\\.)*+)"{pad}'  # quoted, with backslashes before the quotes inside
        rf'|({pad}"[^"{mark}\r\n]*+"(?!")[^{mark}\r\n]++|(?!{pad}")[^{mark}\r\n]*+))' + end  # plain, or as in "Big" Joe
    )


def split_records(text: str, separator: str, line: int, most_cells: int) -> Iterator[Record]:
    """`text` ends with a line end. A record of more than `most_cells` cells is cut short just past them."""
    cell_pattern, position = _cell_pattern(separator), 0
    while position < len(text):
        if plain := _PLAIN_LINE.match(text, position):
            position = plain.end()
            cells = plain[1].split(None if separator == " " else separator, most_cells) if plain[1] else []
            yield Record(line, cells, position)
            line += 1
            continue
        start, cells = position, list[str]()
        while separator == " " and text[position] == " ":
            position += 1
        while found := cell_pattern.match(text, position):
            quoted, escaped, bare, line_end = found.groups()
            if len(cells) <= most_cells:
                unquoted = quoted.replace('""', '"') if quoted is not None else (escaped or "").replace('\\"', '"')
                cells.append(unquoted if bare is None else bare)
            position = found.end()
            if line_end:
                break
        else:
            if not text.startswith("#", start):
                still_open = re.compile(r' *+"(?:[^"]++|"")*+\Z').match(text, position) is not None
                raise BadQuote(line, start, still_open=still_open)
            position = next(_LINE_END.finditer(text, start)).end()
            cells = [text[start:position].rstrip()]
        yield Record(line, cells, position)
        line += len(_LINE_END.findall(text, start, position))
