"""PostgreSQL for the tests, which skip where it is not installed."""

import os

import pytest

from harness import postgres


def require(found, what):
    """Skip for want of a program, except in CI, which must run everything."""
    if not found:
        (pytest.fail if os.environ.get("REQUIRE_EVERY_TEST") else pytest.skip)(f"{what} is not installed")
    return found


def cluster():
    require(postgres.find_binaries(), "PostgreSQL")
    return postgres.cluster()
