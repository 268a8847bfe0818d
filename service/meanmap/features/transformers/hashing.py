"""Hashing words and levels into a fixed number of features."""

from zlib import crc32

MOST_BUCKETS = 2**18


def bucket_count(terms: int) -> int:
    """The power of two above the number of terms, from 2¹² to 2¹⁸."""
    return min(1 << max(terms.bit_length(), 12), MOST_BUCKETS)


def bucket_of(text: str, buckets: int) -> int:
    # CRC-32 is linear, so ids that differ in a digit would collide in patterns; the product scatters them.
    return (crc32(text.encode(errors="replace")) * 0x9E3779B1 & 0xFFFFFFFF) * buckets >> 32
