"""The curl command and the Python that do what a form did."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pprint import pformat
from typing import Any

from meanmap.api.pages.shell.visits import Visit

_WIDTH = 84  # what fits the page without wrapping


@dataclass(frozen=True)
class Equivalent:
    curl: str
    python: str

    @classmethod
    def of(
        cls, visit: Visit, path: str, body: Mapping[str, Any], python: str | None = None, method: str = "POST"
    ) -> "Equivalent":
        """One request with a JSON body. `python` is the statement that sends it, if the client has a method for it."""
        statement = python or python_call("answer = client.request", method, path, body)
        return cls(json_curl(visit, path, body, method), python_program(visit, statement))


def curl(visit: Visit, path: str, *options: tuple[str, str]) -> str:
    lines = [f"curl -sS {shlex.quote(visit.service_url + path)}"]
    if visit.replica.catalog.snapshot.needs_key:
        lines.append('-H "Authorization: Bearer $MEANMAP_API_KEY"')
    return " \\\n  ".join([*lines, *(f"{flag} {shlex.quote(value)}" for flag, value in options)])


def json_curl(visit: Visit, path: str, body: Mapping[str, Any], method: str = "POST") -> str:
    text = json.dumps(body, ensure_ascii=False)
    text = text if len(text) <= _WIDTH else json.dumps(body, ensure_ascii=False, indent=2)
    waiting = ("-H", "Prefer: wait=50") if method == "POST" else ("-X", method)
    return curl(visit, path, waiting, ("-H", "Content-Type: application/json"), ("-d", text))


def python_program(visit: Visit, *statements: str, imports: str = "Client") -> str:
    key = "  # the key comes from MEANMAP_API_KEY" if visit.replica.catalog.snapshot.needs_key else ""
    opening = [f"from meanmap.client import {imports}", "", f"client = Client({visit.service_url!r}){key}"]
    return "\n".join([*opening, *statements])


def python_call(function: str, /, *arguments: object, **keywords: object) -> str:
    """Such as `python_call("model = client.fit", "rows.csv", l2=0.1)`. Every value is written as a literal."""
    named = [("", value) for value in arguments] + [(f"{name}=", value) for name, value in keywords.items()]
    if len(line := f"{function}({', '.join(f'{name}{value!r}' for name, value in named)})") <= _WIDTH:
        return line
    lines = []
    for name, value in named:
        literal = pformat(value, width=_WIDTH - len(name) - 4, sort_dicts=False, compact=True)
        lines.append(f"    {name}" + literal.replace("\n", "\n    " + " " * len(name)) + ",")
    return "\n".join([f"{function}(", *lines, ")"])
