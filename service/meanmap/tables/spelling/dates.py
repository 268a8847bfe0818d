"""Dates and times, read as days since 1970-01-01 in UTC. A time without a zone is taken as UTC."""

import re
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.matrix import Floats
from meanmap.tables.options import DateOrder
from meanmap.tables.spelling.strings import matches, read_each

DAY = 86_400
_EPOCH = date(1970, 1, 1).toordinal()
_MONTH_NAMES = [
    "january jan januar janvier janv enero ene",
    "february feb februar février févr febrero",
    "march mar märz mär mrz mars marzo",
    "april apr avril avr abril abr",
    "may mai mayo",
    "june jun juni juin junio",
    "july jul juli juillet juil julio",
    "august aug août agosto ago",
    "september sep sept septembre septiembre",
    "october oct oktober okt octobre octubre",
    "november nov novembre noviembre",
    "december dec dezember dez décembre déc diciembre dic",
]
_MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_NAME, _ORDINAL, _YEAR = r"([a-zäéû]{3,10})\.?", r"(\d\d?)(?:st|nd|rd|th|\.)?", r"(\d{4}|\d\d)"
_TIME = (
    r"(?:(?:[t:]|,? +)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d{1,9})?))? ?([ap]m)? ?(?:z|utc|gmt)?(?:([+-])(\d\d):?(\d\d)?)?)?"
)
# Each layout has three groups, named by the letters before it: `a` and `b` are day and month in the file's order.
_LAYOUTS = [
    (fields, re.compile(rf"^{_WEEKDAY}{pattern}{_TIME}$", re.ASCII))
    for fields, pattern in [
        ("ymd", r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)"),
        ("ymd", r"(\d{4})年(\d\d?)月(\d\d?)日"),
        ("aby", rf"(\d\d?)/(\d\d?)/{_YEAR}"),
        ("aby", r"(\d\d?)[-.] ?(\d\d?)[-.] ?(\d{4})"),
        ("aby", r"(\d\d)\.(\d\d)\.(\d\d)"),
        ("dmy", rf"{_ORDINAL}[- /]?{_NAME},?[- /]?{_YEAR}"),
        ("mdy", rf"{_NAME}[- ]{_ORDINAL},?[- ]{_YEAR}"),
    ]
]
_ANY = "(?i)" + "|".join(pattern.pattern for _, pattern in _LAYOUTS)
_ISO = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?Z?)?$"


def read_date(cell: str, order: DateOrder) -> float | None:
    cell = cell.strip().lower()
    for fields, pattern in _LAYOUTS:
        if found := pattern.match(cell):
            named = dict(
                zip(fields.replace("ab", "dm" if order == "day_first" else "md"), found.groups(), strict=False)
            )
            try:
                return (_day(named["y"], named["m"], named["d"]) * DAY + _seconds(*found.groups()[3:])) / DAY
            except ValueError:
                return None
    return None


def _day(year: str, month: str, day: str) -> int:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    return date(century + int(year), _MONTHS.get(month) or int(month), int(day)).toordinal() - _EPOCH


def _seconds(*fields: str | None) -> float:
    hour, minute, second, half, sign, zone_hours, zone_minutes = fields
    hours, minutes, seconds = int(hour or 0), int(minute or 0), float((second or "0").replace(",", "."))
    if hours > (12 if half else 24) or minutes > 59 or seconds >= 61:
        raise ValueError("not a time of day")
    if half:
        hours = hours % 12 + (12 if half == "pm" else 0)
    zone = (int(zone_hours or 0) * 60 + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return (hours * 60 + minutes - zone) * 60 + seconds


def read_dates(text: pa.Array, order: DateOrder) -> Floats:
    """`read_date` for trimmed cells, with NaN where there is no date."""
    days = np.full(len(text), np.nan)
    left = matches(text, _ANY)
    if not left.any():
        return days
    iso = matches(text, _ISO) & ~matches(text, "^0000")
    try:
        stamps = pc.utf8_rtrim(text.filter(iso), "Z").cast(pa.timestamp("us"))
    except pa.ArrowInvalid:  # such as a 30th of February
        pass
    else:
        days[iso] = stamps.cast(pa.int64()).to_numpy() / 1e6 / DAY
        left = left & ~iso
    days[left] = read_each(text.filter(left), lambda cell: read_date(cell, order))
    return days


def write_dates(stamps: pa.Array) -> pa.Array:
    """Arrow dates or timestamps as ISO text in UTC, without the zeros at the end."""
    if pa.types.is_timestamp(stamps.type):
        stamps = stamps.cast(pa.timestamp(stamps.type.unit))
    return pc.replace_substring_regex(stamps.cast(pa.string()), r"( 00:00:00)?(\.0+)?$", "", max_replacements=1)


def as_timestamps(days: Floats) -> pa.Array:
    microseconds = np.rint(np.nan_to_num(days) * DAY * 1e3).astype(np.int64) * 1000
    return pa.array(microseconds, pa.timestamp("us"), mask=np.isnan(days))
