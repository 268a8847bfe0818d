"""The options for reading a file, as the fields of a form."""

from meanmap.api.pages.shell.forms import Form
from meanmap.api.pages.vocabulary import READING
from meanmap.core.problems import Problem
from meanmap.store.records import Json

_TRUTHS, _LISTS = ("header", "bounds", "pad_rows"), ("missing", "explode")
# The refusals that name a place in the file, and not the option that settles them.
_SETTLED_BY = {
    "ambiguous_decimal": "decimal",
    "ambiguous_date": "date_order",
    "ambiguous_header": "header_row",
    "ambiguous_sign": "bounds",
    "unsupported_format": "file",
}


def options_in(form: Form) -> Json:
    options: Json = {name: form.text(name) for name in READING if form.text(name).strip()}
    options |= {name: options[name] == "true" for name in _TRUTHS if name in options}
    for name in options.keys() & _LISTS:
        options[name] = [line.strip() for line in options[name].splitlines() if line.strip()]
    for name in options.keys() & {"header_row", "data_row"}:
        options[name] = int(text) if (text := options[name].strip()).isdecimal() and len(text) < 10 else text
    if "missing" in options and (column := form.text("missing_column").strip()):
        options["missing"] = {column: options["missing"]}
    types = {column: kind for column, kind in declared_types(form).items() if kind}
    return options | ({"types": types} if types else {})


def declared_types(form: Form) -> dict[str, str]:
    """Each `column` of the form is followed by its `type`."""
    return dict(zip(form.values.get("column", []), form.values.get("type", []), strict=False))


def form_of(options: Json, **others: str | list[str] | None) -> Form:
    """The inverse of `options_in`."""
    fields = {name: str(value) for name, value in options.items() if name in READING}
    if isinstance(options.get("missing"), dict):
        ((fields["missing_column"], spellings),) = options["missing"].items()
        options = options | {"missing": spellings}
    fields |= {name: fields[name].lower() for name in _TRUTHS if name in fields}
    fields |= {name: "\n".join(options[name]) for name in _LISTS if name in fields}
    types = options.get("types", {})
    return Form.of(**fields, column=list(types), type=list(types.values()), **others)


def refuse(form: Form, problem: Problem) -> Form:
    form.refused(
        problem, {f"/options/{name}": name for name in READING} | {"/options/types": "types"}, {"types": "The columns"}
    )
    detail = (form.problem or problem).detail
    if form.errors.pop("column", None) or problem.code == "wrong_type":
        form.errors["types"] = detail
    if problem.code in _SETTLED_BY:
        form.errors = {_SETTLED_BY[problem.code]: detail}
    return form
