"""Templates become pages here, with every value escaped and a policy that lets a page load nothing from elsewhere."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup
from starlette.types import Scope

from meanmap.api.pages.figures import figure, percent
from meanmap.api.pages.shell.addresses import address_of, own_path, tail_of
from meanmap.api.pages.vocabulary import in_form_words, is_about_reading, with_code
from meanmap.core.classes import class_key
from meanmap.supervision.registry import DESCRIPTORS
from meanmap.tables.formats.values import value_text

_POLICY = (
    "default-src 'none'; style-src {ours}; img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_FOR_SCRIPTS = "; script-src {ours}; connect-src 'self'"


def _kind_in_words(supervision: Mapping[str, Any]) -> str:
    return DESCRIPTORS[supervision["kind"]].in_words


def _moment(at: datetime | float) -> str:
    return f"{at if isinstance(at, datetime) else datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC"


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _cut(text: object, most: int) -> str:
    """In the middle, since long names that begin alike tend to differ at the end."""
    whole, tail = str(text), (most - 1) // 2
    return whole if len(whole) <= most else f"{whole[: most - 1 - tail]}…{whole[len(whole) - tail :]}"


@pass_context
def _prose(page: Context, detail: str) -> Markup:
    return with_code(detail if page.get("keeps_api_names") else in_form_words(detail))


_templates = Environment(
    loader=PackageLoader("meanmap.api.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(
    figure=figure, percent=percent, kind=_kind_in_words, moment=_moment, counted=_counted, cut=_cut, prose=_prose
)
_templates.filters.update(address=address_of, tail=tail_of, cell=value_text, class_name=class_key)
_templates.tests.update(about_reading=is_about_reading)


def may_write(scope: Scope) -> bool:
    return "write" in scope.get("meanmap.scopes", ["write"])


def render(
    scope: Scope, template: str, values: Mapping[str, Any], status: int = 200, *, scripted: bool = True
) -> HTMLResponse:
    nonce = secrets.token_urlsafe(16)
    policy = (_POLICY + _FOR_SCRIPTS if scripted else _POLICY).format(ours=f"'nonce-{nonce}'")
    headers = {"Content-Security-Policy": policy, "Cache-Control": "no-store", "Referrer-Policy": "same-origin"}
    frame = {
        "root": scope["root_path"],
        "here": own_path(scope),
        "nonce": nonce,
        "scripted": scripted,
        "signed_in": scope.get("meanmap.signed_in", False),
        "may_write": may_write(scope),
    }
    return HTMLResponse(_templates.get_template(template).render(frame | dict(values)), status, headers)
