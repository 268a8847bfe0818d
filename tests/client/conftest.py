import pytest

from meanmap.client import Client
from tests.support.callers import KEY
from tests.support.people import LABELS, customers


@pytest.fixture(scope="session")
def client(guarded):
    with Client(guarded.mounted, KEY) as made:
        yield made


@pytest.fixture(scope="session")
def model(client):
    return client.fit(customers(), LABELS)
