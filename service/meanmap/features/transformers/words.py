"""Splitting text into words. Stored models depend on exactly this split."""

import re
from itertools import pairwise
from typing import Any

from meanmap.core.names import fold
from meanmap.features.transformers.base import Unreadable
from meanmap.tables.formats.values import value_text
from meanmap.tables.spelling.dialect import Dialect

# Each a word by itself: the scripts without spaces (Thai, Lao, Burmese, Khmer, Japanese, Chinese), and emoji.
_LONE = r"\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3040-\u30ff\u3400-\u9fff\u2600-\u27bf\U0001f300-\U0001faff"
# Part of a word, though not letters: accents, and the vowel signs of Hebrew, Arabic and the Indic scripts.
_SIGNS = r"\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0981-\u0df3"
_WORD = re.compile(rf"[{_LONE}]|(?:[^\W{_LONE}]+|[{_SIGNS}])+")
_ASCII_BREAKS = {code: " " for code in range(128) if not _WORD.match(chr(code))}  # several times quicker


def text_of(value: Any) -> str:
    if isinstance(value, dict):
        raise Unreadable("Send text or null.")
    return value_text(value)


def words_of(value: Any, dialect: Dialect) -> list[str]:
    """In order and in lower case, without punctuation. A missing value has none."""
    if (text := fold(text_of(value))) in dialect.gaps():
        return []
    return text.translate(_ASCII_BREAKS).split() if text.isascii() else _WORD.findall(text)


def terms_of(value: Any, dialect: Dialect) -> list[str]:
    """The words, and then each pair of neighbouring words."""
    words = words_of(value, dialect)
    return [*words, *map(" ".join, pairwise(words))]
