"""One service for the tests of its callers: the client, the commands and the pages. None depends on the database."""

import pytest

from harness.service import service

KEY = "a-key-for-tests-0123456789"
MOST_ROWS = 150


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    """It needs a key, stands under a prefix, and takes few rows at once."""
    from tests.support.stores import new_key

    folder = tmp_path_factory.mktemp("guarded")
    with service(folder, api_key=KEY, root_path="/ml", max_prediction_rows=MOST_ROWS) as api:
        api.mounted = f"{api.url}/ml"
        api.predict_key = new_key(api, "predict")
        yield api
