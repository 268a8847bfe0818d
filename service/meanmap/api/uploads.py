"""Making a dataset from a request, whichever form it has: multipart, a raw file, or JSON."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastapi import Request

from meanmap.api.bodies import careful_json, media_type, options_in, sniff, too_large
from meanmap.api.codings import codec_of, read_start
from meanmap.api.conventions import idempotency_of
from meanmap.api.receiving import digest
from meanmap.app.data.datasets import DatasetRequest, Description, create_from_file, create_from_json
from meanmap.app.data.reading import File
from meanmap.app.storage.kinds import Kind
from meanmap.app.storage.naming import Naming
from meanmap.app.workspace import Workspace
from meanmap.core.limits import Limits
from meanmap.core.problems import Refusal, pointer
from meanmap.core.validation_errors import validated

PARTS = ["file", "totals", *Description.model_fields]

# The fields that show a JSON object to be a request. `name` and `metadata` do not: a file may have such columns.
_DESCRIBING = {"supervision", "options"}
_OF_A_REQUEST = {"rows", "concat", *_DESCRIBING}
_BEYOND_ROWS = re.compile(rb'"(?:supervision|options|concat)"\s*:')
_NAMING = rb'\s*"(?:name|metadata)"\s*:'
_NAMED_FIRST, _NAMED_AFTER_A_LIST = re.compile(rb"\s*\{" + _NAMING), re.compile(rb"\]\s*," + _NAMING)


def create_from_request(workspace: Workspace, request: Request, parts: dict[str, File], key: str | None) -> str:
    """`parts` are those of a multipart body, or else the one part `body`."""
    limits = workspace.limits
    parts = {name: part for name, part in parts.items() if not _is_untouched(name, part)}
    query = options_in(request, limits)
    fields = {name: query.pop(name) for name in ("supervision", *Naming.model_fields) if name in query}
    if query:
        fields["options"] = query
    if "body" in parts:
        sent, is_whole = _fields_in(parts["body"].path, request, limits)
        if is_whole:
            body = validated(DatasetRequest, _merged(sent, fields))
            return create_from_json(workspace, body, idempotency_of(key, Kind.DATASET, body))
        sent = {name: value for name, value in sent.items() if name not in fields}
    else:
        sent = {name: _field(name, parts[name], limits) for name in Description.model_fields if name in parts}
    description = validated(Description, _merged(sent, fields))
    file, totals = parts.get("body") or parts["file"], parts.get("totals")
    idempotency = idempotency_of(key, Kind.DATASET, description, (digest(each) for each in (file, totals) if each))
    return create_from_file(workspace, file, totals, description, idempotency)


def _is_untouched(name: str, part: File) -> bool:
    """A form sends an optional field that nobody filled in as empty, and Swagger UI may send its type."""
    if name in ("body", "file", "name") or part.name or part.path.stat().st_size > len("string"):
        return False
    return part.path.read_bytes() in (b"", b"string")


def _merged(body: dict[str, Any], query: dict[str, Any]) -> dict[str, Any]:
    body = {name: value for name, value in body.items() if value is not None or name not in Description.model_fields}
    for name in body.keys() & query.keys():
        raise Refusal("conflicting_fields", f"Send `{name}` in the body or in the query, not both.", pointer(name))
    return body | query


def _field(name: str, part: File, limits: Limits) -> Any:
    if part.path.stat().st_size > limits.max_body_bytes:
        raise too_large(limits.max_body_bytes, "max_body_bytes")
    if not (content := part.path.read_bytes()).strip():
        return None
    return content.decode(errors="replace") if name == "name" else careful_json(content, limits, f"The part `{name}`")


def _fields_in(path: Path, request: Request, limits: Limits) -> tuple[dict[str, Any], bool]:
    """The request's fields in a body, and whether they are all of it. If not, it is a file that may hold JSON."""
    codec = codec_of(path)
    if sniff(read_start(path, codec, 2 * limits.max_cell_bytes + 4096), json_lines=True) == "file":
        return {}, False
    content = read_start(path, codec, limits.max_body_bytes + 1)
    if codec and not _BEYOND_ROWS.search(content):
        return _naming_beside_rows(content), False  # the reader of files loses nothing else, and is more lenient
    if len(content) > limits.max_body_bytes:
        raise too_large(limits.max_body_bytes, "max_body_bytes")
    body: dict[str, Any] = careful_json(content, limits)
    if codec and not (("rows" in body and body.keys() & _DESCRIBING) or "concat" in body):
        return _naming_beside_rows(content), False
    is_columns = bool(body) and media_type(request) != "application/json" and not body.keys() & _OF_A_REQUEST
    return ({}, False) if is_columns else (body, True)


def _naming_beside_rows(content: bytes) -> dict[str, Any]:
    """In a compressed body. Fields that would be refused are some other program's, in a file that it exported."""
    if _NAMED_FIRST.match(content) or _NAMED_AFTER_A_LIST.search(content):
        with suppress(ValueError, KeyError, RecursionError):
            fields = json.loads(content)
            del fields["rows"]
            return Naming.model_validate(fields).model_dump(exclude_unset=True)
    return {}
