import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from harness.processes import COMMON_SETTINGS
from harness.service import service
from tests.support.callers import guarded  # noqa: F401
from tests.support.postgres import cluster

# Test files run side by side, each with services of its own, and BLAS's idle threads would spin against each other.
os.environ.setdefault("OMP_NUM_THREADS", "2")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
threadpool_limits(1, "blas")

COMMON_SETTINGS["poll_seconds"] = 0.25  # a dozen idle workers at the default would take most of a core

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATABASES = ("sqlite", "postgresql")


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
def sqlite_service(tmp_path_factory):
    with service(tmp_path_factory.mktemp("service")) as running:
        yield running


@pytest.fixture(scope="session")
def postgresql_service(tmp_path_factory, postgres):
    with service(tmp_path_factory.mktemp("service"), database_url=postgres.new_database()) as running:
        yield running


@pytest.fixture(scope="session", params=DATABASES)
def api(request):
    """A service on each kind of database, with no key. Tests share it, so none may count on its being empty."""
    # Each is a fixture of its own, since pytest would otherwise restart it at every change of parameter.
    return request.getfixturevalue(f"{request.param}_service")
