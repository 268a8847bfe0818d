"""Predictions go round FastAPI, so anything that FastAPI would run for them must be added to the shortcut too."""

from unittest.mock import Mock

from fastapi import FastAPI

from meanmap.api import shortcut
from meanmap.api.application import create_app


def test_the_shortcut_skips_no_middleware():
    # It has a gate of its own, and takes no HEAD request.
    assert [each.cls.__name__ for each in create_app(Mock()).user_middleware] == ["Gate", "HeadAsGet"]


def test_the_shortcut_skips_no_dependency(monkeypatch):
    included = []
    monkeypatch.setattr(FastAPI, "include_router", lambda _, router, **options: included.append((router, options)))
    assert not create_app(Mock()).router.dependencies
    assert shortcut._ROUTES
    for route in shortcut._ROUTES:
        assert [options for router, options in included if route in router.routes] == [{}]
        assert not route.dependant.dependencies  # its router's, its own and its parameters'
