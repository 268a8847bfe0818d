import pytest

from tests.support.callers import KEY


@pytest.fixture(scope="session")
def browser(guarded, tmp_path_factory):
    """One for all the tests, signed in to `guarded`."""
    from tests.support.browser import chromium

    with chromium(tmp_path_factory.mktemp("profile")) as browser:
        browser.get(guarded.mounted.replace("://", f"://reader:{KEY}@") + "/?basic")
        yield browser
