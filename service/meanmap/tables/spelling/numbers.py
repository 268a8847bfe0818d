"""Numbers as people write them: 1,234.5, 1.234,5, 1 234, $12, 5%, (3), 3-, 1e-3."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from meanmap.core.matrix import Floats, Mask
from meanmap.tables.options import Decimal
from meanmap.tables.spelling.strings import as_mask, matches, raw_bytes, read_each

LARGEST = 1e100  # beyond it, sums of squares could overflow
EXACT_INTEGERS = 2.0**53
ZERO_PADDED = r"^\s*0[0-9]+\s*$"

_SIGNS = "$€£¥₹₩₽₺₪"
_GAPS = " \u00a0\u202f\u2009"
_CURRENCY = rf"(?:[A-Z]{{0,2}}\$|[{_SIGNS}]|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|CNY|BRL|kr\.?|zł|Kč)"
_TO_ASCII = str.maketrans("０１２３４５６７８９．，＋－％−–’" + _GAPS, "0123456789.,+-%--'" + " " * len(_GAPS))
_UNUSUAL = "^[^a-z]*[０-９．，＋－％−–’\u00a0\u202f\u2009]"
_PROBE = 16  # a failing cast is slow, so a few cells are tried first
_USUAL_GAPS = pa.array(["", "NA", "N/A", "n/a", "null", "NULL", "None", "?", "\\N"])


def _digits(decimal: str, group: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:[{group}][0-9]{{3}})+|(?: [0-9]{{3}})+|(?:'[0-9]{{3}})+)"
    indian = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    return rf"(?:(?:{grouped}{indian}|[0-9]+)(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"


_GROUP = {".": ",", ",": "."}
_COMMON = {mark: rf"^(?:[{_SIGNS}] ?)?-?{_digits(mark, group)}(?: ?[{_SIGNS}%])?$" for mark, group in _GROUP.items()}
_ANY = {
    mark: re.compile(
        rf"^(?:(?:{_CURRENCY} *)?(\())?([+-])?(?:{_CURRENCY} *)?([+-])?({_digits(mark, group)})"
        rf"(?: ?(%)| ?{_CURRENCY})?(-)?(\))?$"
    )
    for mark, group in _GROUP.items()
}
_ZERO = re.compile(rf"^(?:{_CURRENCY} *-|- *{_CURRENCY})$")  # in a spreadsheet's accounting format


def read_number(cell: str, decimal: Decimal) -> float | None:
    found = _ANY[decimal].match(cell := cell.strip().translate(_TO_ASCII))
    if found is None:
        return 0.0 if _ZERO.match(cell) else None
    opening, before, after, digits, percent, trailing, closing = found.groups()
    signs = [sign for sign in (opening, before, after, trailing) if sign]
    if len(signs) > 1 or bool(opening) != bool(closing):
        return None
    value = float(digits.replace(_GROUP[decimal], "").replace(" ", "").replace("'", "").replace(",", "."))
    value = value / 100 if percent else value
    if value > LARGEST:
        return None
    return -value if signs and signs != ["+"] else value


def read_numbers(text: pa.Array, decimal: Decimal) -> Floats:
    """`read_number` for trimmed cells, with NaN where there is no number."""
    values = np.full(len(text), np.nan)
    common = matches(text, _COMMON[decimal])
    if common.any():
        cells = text.filter(common)
        digits = pc.utf8_trim(cells, _SIGNS + "% ")
        for mark, replacement in ((_GROUP[decimal], ""), (" ", ""), ("'", ""), (",", ".")):
            if (raw_bytes(digits)[1] == ord(mark)).any():
                digits = pc.replace_substring(digits, mark, replacement)
        values[common] = digits.cast(pa.float64()).to_numpy() / np.where(as_mask(pc.ends_with(cells, "%")), 100, 1)
        values[np.abs(values) > LARGEST] = np.nan
    if not common.all():
        rare = ~common & matches(text, f"{_ANY[decimal].pattern}|{_ZERO.pattern}|{_UNUSUAL}")
        values[rare] = read_each(text.filter(rare), lambda cell: read_number(cell, decimal))
    return values


def read_plain_numbers(text: pa.Array) -> Floats | None:
    """The fast way, if every cell is a gap or a number as programs write them."""
    for skip_gaps in (False, True):
        try:
            for cells in (text[:_PROBE], text):
                if skip_gaps:
                    cells = pc.if_else(pc.is_in(cells, _USUAL_GAPS), None, cells)
                numbers = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            continue
        return usable(numbers.to_numpy(zero_copy_only=False))
    return None


def with_sure_point(text: pa.Array) -> Mask:
    """Which plain numbers have a point that cannot mark thousands."""
    return as_mask(pc.match_substring(text, ".")) & ~matches(text, r"^[+-]?[1-9]\d{0,2}\.\d{3}$")


def read_plain_with_comma(text: pa.Array) -> Floats | None:
    """`read_plain_numbers` for cells with decimal commas and no thousands marks."""
    if (raw_bytes(text)[1] == ord(".")).any():
        return None
    validity, offsets, data = text.buffers()
    swapped = pa.py_buffer(bytes(data or b"").replace(b",", b"."))
    return read_plain_numbers(
        pa.Array.from_buffers(text.type, len(text), [validity, offsets, swapped], offset=text.offset)
    )


def usable(values: Floats) -> Floats:
    """With NaN for what is infinite or too large."""
    if not values.size or (values.min() >= -LARGEST and values.max() <= LARGEST):
        return values
    return np.where(np.abs(values) <= LARGEST, values, np.nan)


def write_number(value: float) -> str:
    return str(int(value)) if value.is_integer() and abs(value) < EXACT_INTEGERS else repr(value)


def write_numbers(values: pa.Array) -> pa.Array:
    """The standard spelling of each number: the shortest that reads back, and no point in a whole one."""
    if pa.types.is_integer(values.type):
        return values.cast(pa.string())
    numbers = values.to_numpy(zero_copy_only=False)
    whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < EXACT_INTEGERS)
    integers = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string())
    return integers if whole.all() else pc.if_else(whole, integers, values.cast(pa.string()))


def unusually_spelt(text: pa.Array, values: Floats) -> Mask:
    """Which cells `write_numbers` would not restore, given the result of `read_plain_numbers`.

    Writing every number to compare would take longer than reading the file, so this looks at each cell's ends. A
    fraction of more than 16 characters is a measurement and no one's key, and its spelling is let go.
    """
    offsets, data = raw_bytes(text)
    if not len(data):
        return np.zeros(len(text), bool)
    starts, lengths = offsets[:-1].astype(np.intp), np.diff(offsets)
    last = data.take(starts + lengths - 1, mode="clip")
    negative = np.signbit(values)
    starts += negative
    first = data.take(starts, mode="clip")
    sizes = np.abs(values)
    fraction = sizes != np.trunc(sizes)

    odd: Mask = (first < ord("0")) | ((first == ord("0")) & (sizes >= 1))
    odd |= fraction & ((last == ord("0")) | (sizes < 1e-6) | (sizes >= 1e9))
    odd |= fraction & (sizes < 1) & (data.take(starts + 1, mode="clip") != ord("."))
    if data.max() > ord("9"):
        odd[np.searchsorted(offsets, np.flatnonzero(data > ord("9")), side="right") - 1] = True
    odd &= ~(fraction & (lengths > 16))
    whole = slice(None) if not fraction.any() else np.flatnonzero(~fraction)
    digits = 1 + np.searchsorted(10.0 ** np.arange(1, 17), sizes[whole], side="right")
    odd[whole] |= (lengths[whole] != digits + negative[whole]) | (sizes[whole] >= EXACT_INTEGERS)
    odd[whole] |= negative[whole] & (sizes[whole] == 0)
    odd |= np.isnan(values)
    odd &= lengths > 0
    return odd
