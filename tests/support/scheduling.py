"""A plugin that shares the tests out among xdist's processes, in groups, under `--dist loadgroup`."""

from collections import Counter

import pytest

# The fixtures that are a real service, and the group that gathers the files that use each.
_SERVICES = {"guarded": "guarded", "served": "served", "sqlite_served": "served", "postgresql_served": "served"}

_GROUP = pytest.StashKey[str]()
_running = []


@pytest.hookimpl(wrapper=True)  # before xdist reads the groups, and after `-m` has chosen
def pytest_collection_modifyitems(config, items):
    """A file's tests stay in one process, as do all files that share a real service, so that it starts once."""
    services = {item.path: _SERVICES[name] for item in items for name in item.fixturenames if name in _SERVICES}
    for item in items:
        service = services.get(item.path)
        item.stash[_GROUP] = f"{service}-{_share(item)}" if service else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(item.stash[_GROUP]))
    yield
    if _is_grouped(config):
        _put_the_longest_first(items, services)


def _share(item):
    """All the tests of one service would take longer than the rest together, so they go in three groups."""
    if "postgresql_served" in item.fixturenames or "postgresql" in item.name:
        return "postgresql"
    return "faults" if item.get_closest_marker("faults") else "quick"


def _put_the_longest_first(items, services):
    """xdist goes by the number of tests, and so would leave a lone test of a minute until last."""
    sizes = Counter(item.stash[_GROUP] for item in items)
    slow = {item.stash[_GROUP] for item in items if item.get_closest_marker("faults")}

    def place(item):
        group = item.stash[_GROUP]
        return item.path not in services, group not in slow, -sizes[group], group

    items.sort(key=place)


def pytest_fixture_setup(fixturedef, request):
    if fixturedef.argname in _SERVICES:
        _running.append((fixturedef, request))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """A service stops with its group. Left to poll until the end, it would cost more than it did to start."""
    try:
        return (yield)
    finally:
        if _is_grouped(item.config) and nextitem and nextitem.stash[_GROUP] != item.stash[_GROUP]:
            while _running:
                fixture, request = _running.pop(0)
                fixture.finish(request)


def _is_grouped(config):
    return config.getoption("loadgroup", False)
