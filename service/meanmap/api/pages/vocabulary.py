"""The service's messages name fields of JSON. In the console they name the fields of its forms."""

import re
from collections.abc import Mapping

from markupsafe import Markup

READING = {
    "separator": "Separator",
    "decimal": "Decimal mark",
    "date_order": "Order of dates",
    "header": "Names of the columns",
    "header_row": "Line with the names",
    "data_row": "First line of data",
    "sheet": "Sheet",
    "encoding": "Encoding",
    "format": "Format",
    "bounds": "Numbers such as 2,500-",
    "pad_rows": "Short rows",
    "missing": "Spellings of a missing value",
    "explode": "Lists to make rows of",
}
FITTING = {
    "abstain": "Values that mean no vote",
    "annotators": "A row for each vote",
    "audit_column": "Rows checked at random",
    "class_column": "Column of classes",
    "classes": "The classes",
    "count_column": "Column of counts",
    "count_noise_sd": "Noise added for privacy",
    "count_scale": "One row counts as",
    "embed": "Texts to read for meaning",
    "exclude": "Columns to leave out",
    "ignore": "Values that are not classes",
    "item_column": "Column of subjects",
    "positive_unlabeled": "Only some positives are marked",
    "prior": "Share of everyone who is truly positive (%)",
    "proportion_column": "Each row repeats a share",
    "recheck_column": "Other checked rows",
    "rest_class": "Name for the rows that are not counted",
    "soft_labels": "The labels are probabilities",
    "weight_column": "Column of weights",
    "withheld_below": "Counts are withheld below",
}
_CORRECTING = "Correct how it was read"
_LABELS = READING | FITTING | {"types": _CORRECTING}

# Advice that only a program could follow, and what a person does in its place.
_ADVICE = {
    r" \(within the option `totals`[^)]*\)": "",
    r'`missing`, as \{".*?\]\}': "`missing`, and name the column in “Only in this column”",
    r"with `types`": "in `types`",
    r'"day_first" or "month_first"': "“Day first” or “Month first”",
    r"`bounds` to true": "`bounds` to “Mean 2,500 or less”",
    r"`bounds` to false": "`bounds` to “Are negative”",
    r"to false if it is negative": "to “Are negative”",
    r"`header` to true": "`header` to “The file has them”",
    r"`header` to false": "`header` to “The file has none”",
    r"send null for a missing value": "leave a missing value empty",
    r"The architecture 'auto'": "The kind of model “Choose for me”",
    r"`low` and `high`": "the ranges",
    r"`least` and `most`": "the bounds",
}
_QUOTED = r"""(?<![\w`])(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""  # a user's value, which is left as it is
_ANY_ADVICE = re.compile("|".join([*(f"({each})" for each in _ADVICE), _QUOTED]))
_NAMED = re.compile(rf"{_QUOTED}|(?:[Tt]he (?:upload's |supervision's )?(?:option |kind )?)?`(?:\w+\.)*(\w+)`")
_CODE = re.compile(rf"{_QUOTED}|`([^`]+)`")


def in_form_words(detail: str, labels: Mapping[str, str] = {}) -> str:
    """`labels` are what one form calls the request's fields, beyond those that have one name throughout."""
    known, remedies = _LABELS | dict(labels), list(_ADVICE.values())

    def advised(found: re.Match[str]) -> str:
        if not found.lastindex:
            return found[0]
        remedy = remedies[found.lastindex - 1]
        return remedy[:1].upper() + remedy[1:] if detail[: found.start()][-2:] in ("", ". ") else remedy

    return _NAMED.sub(
        lambda found: f"“{known[found[1]]}”" if found[1] in known else found[0], _ANY_ADVICE.sub(advised, detail)
    )


def is_about_reading(detail: str) -> bool:
    """Whether its remedy is on the page that corrects how a file was read."""
    worded = in_form_words(detail)
    return any(f"“{label}”" in worded for label in (*READING.values(), _CORRECTING))


def with_code(detail: str) -> Markup:
    """Names in backticks become code."""
    pieces, end = [], 0
    for found in _CODE.finditer(detail):
        if found[1]:
            pieces += [detail[end : found.start()], Markup("<code>{}</code>").format(found[1])]
            end = found.end()
    return Markup().join([*pieces, detail[end:]])
