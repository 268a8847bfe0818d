"""What is slow to import is imported by the fixture that needs it, so that a run of one file starts quickly."""

import gc
import os

import pytest
from hypothesis import settings

from harness.processes import COMMON_SETTINGS
from harness.service import service
from meanmap.processes import collect_less_garbage
from tests.support.callers import guarded  # noqa: F401
from tests.support.postgres import cluster

# Test files run side by side, each with services of its own, and BLAS's idle threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "2")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
collect_less_garbage()

for name in [name for name in os.environ if name.startswith("MEANMAP_")]:
    del os.environ[name]  # or a service in this process would open the developer's own database

COMMON_SETTINGS["poll_seconds"] = 0.25  # a dozen idle workers at the default would take most of a core

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATABASES = ("sqlite", "postgresql")
QUICK_ON_SQLITE = ("sqlite", pytest.param("postgresql", marks=pytest.mark.faults))


def pytest_configure(config):
    config.pluginmanager.import_plugin("tests.support.scheduling")


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests themselves, which every full collection would walk


@pytest.fixture(scope="session")
def postgres():
    with cluster() as running:
        yield running


def new_database_url(request):
    return request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else None


@pytest.fixture(params=DATABASES)
def database_url(request):
    """An empty database of each kind; None stands for the default, SQLite."""
    return new_database_url(request)


@pytest.fixture(scope="session")
def sqlite_api(tmp_path_factory):
    from tests.support.in_process import in_process

    with in_process(tmp_path_factory.mktemp("api")) as running:
        yield running


@pytest.fixture(scope="session")
def postgresql_api(tmp_path_factory, postgres):
    from tests.support.in_process import in_process

    with in_process(tmp_path_factory.mktemp("api"), database_url=postgres.new_database()) as running:
        yield running


@pytest.fixture(scope="session", params=QUICK_ON_SQLITE)
def api(request):
    """A service in this process, with no key. Tests share it, so none may count on its being empty."""
    # Each is a fixture of its own, since pytest would otherwise restart it at every change of parameter.
    return request.getfixturevalue(f"{request.param}_api")


@pytest.fixture(scope="session")
def sqlite_served(tmp_path_factory):
    with service(tmp_path_factory.mktemp("served")) as running:
        yield running


@pytest.fixture(scope="session")
def postgresql_served(tmp_path_factory, postgres):
    with service(tmp_path_factory.mktemp("served"), database_url=postgres.new_database()) as running:
        yield running


@pytest.fixture(scope="session", params=QUICK_ON_SQLITE)
def served(request):
    """Like `api`, but a real `meanmap serve`, for tests that need a socket or a worker."""
    return request.getfixturevalue(f"{request.param}_served")
