import os

import pytest
from hypothesis import settings

from tests.support.postgres import cluster
from tests.support.service import service

os.environ.setdefault("OMP_NUM_THREADS", "2")  # test files run side by side, each with services of its own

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


@pytest.fixture(scope="session", params=DATABASES)
def api(request, tmp_path_factory):
    """A service on each kind of database, with no key. Tests share it, so none may count on its being empty."""
    with service(tmp_path_factory.mktemp("service"), database_url=new_database_url(request)) as running:
        yield running
