import threading
from types import SimpleNamespace

import pytest

from meanmap.app.serving.catalog import Catalog


@pytest.mark.parametrize(("while_waiting", "refreshes"), [(True, 0), (False, 1)])
def test_stopping_is_no_outage(while_waiting, refreshes, caplog):
    stopped, tried = threading.Event(), []

    def closed():
        stopped.set()
        tried.append(True)
        raise OSError("closed")

    settings = SimpleNamespace(outage_seconds=1, model_cache_bytes=1000)
    catalog = Catalog(SimpleNamespace(settings=settings, transaction=closed), budget=None)
    catalog._wanted.wait = lambda _: while_waiting and stopped.set()
    catalog.keep_fresh(stopped)
    assert len(tried) == refreshes and "not answering" not in caplog.text
