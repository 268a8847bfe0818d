import _thread
import signal
import time
from email.utils import formatdate

import pytest

from harness.processes import free_port
from harness.service import ok, service
from meanmap.client import Client, MeanmapError
from tests.support.callers import KEY
from tests.support.people import LABELS, customers
from tests.support.relay import LOSE_THE_ANSWER, once, relay
from tests.support.stores import migrated_workspace


@pytest.mark.parametrize("collection", ["/v1/datasets", "/v1/models"])
def test_a_lost_answer_makes_nothing_twice(guarded, collection):
    def ids():
        return {each["id"] for each in ok(guarded.get(collection, params={"limit": 1000}))["data"]}

    before = ids()
    with relay(guarded, once(LOSE_THE_ANSWER, "POST", collection)) as proxy, Client(proxy.url, KEY) as client:
        model = client.fit(customers(), LABELS, l2=0.01)
    first, second = (seen for seen in proxy.seen if seen.path == collection)
    assert first.size == second.size and model["rows"] == 400
    assert len(ids() - before) == 1


def test_a_lost_answer_rolls_back_only_once(guarded, client, model):
    client.set_alias("relayed", model)
    client.set_alias("relayed", client.fit(customers(seed=1), LABELS, l2=0.01))
    with relay(guarded, once(LOSE_THE_ANSWER, "POST", "/rollback")) as proxy, Client(proxy.url, KEY) as relayed:
        assert relayed.roll_back("relayed") == model.id
    assert client.model("relayed").id == model.id

    with relay(guarded, once(LOSE_THE_ANSWER, "POST", "/rollback")) as proxy, Client(proxy.url, KEY) as relayed:
        with pytest.raises(MeanmapError):
            relayed.request("POST", "/v1/aliases/relayed/rollback")
        assert len(proxy.seen) == 1


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(guarded, as_date):
    def busy_at_first(_):
        later = formatdate(time.time() + 2, usegmt=True) if as_date else 1
        return (429, {"Retry-After": later}) if len(proxy.seen) == 1 else None

    with relay(guarded, busy_at_first) as proxy, Client(proxy.url) as client:
        assert client.request("GET", "/healthz") == {"status": "ok"}
    assert proxy.seen[1].at - proxy.seen[0].at > 0.6  # its own first pause is at most 0.25 s


@pytest.mark.parametrize("answer", [(503, {"Retry-After": 3600}), (500, {}), (200, {})])
def test_it_gives_up_at_once_where_waiting_is_no_use(guarded, answer):
    with relay(guarded, lambda _: answer) as proxy, Client(proxy.url) as client, pytest.raises(MeanmapError) as raised:
        client.request("GET", "/healthz")
    assert (raised.value.code, raised.value.status, len(proxy.seen)) == ("unexpected_answer", answer[0], 1)


def test_retries_end(guarded):
    with relay(guarded, lambda _: (502, {})) as proxy, Client(proxy.url, retry_seconds=0.8) as client:
        with pytest.raises(MeanmapError, match="502"):
            client.request("GET", "/healthz")
        assert 2 <= len(proxy.seen) <= 4


def test_no_service_is_said_so_and_no_password_shown():
    with Client(f"http://me:secret@127.0.0.1:{free_port()}") as client, pytest.raises(MeanmapError) as raised:
        client.model("any")
    assert raised.value.code == "unreachable"
    assert "meanmap serve" in str(raised.value) and "secret" not in str(raised.value)


@pytest.mark.parametrize("url", ["ftp://localhost", "http://", "http://localhost:x", "localhost:99999"])
def test_a_bad_address_is_refused_before_any_call(url):
    with pytest.raises(MeanmapError) as raised:
        Client(url)
    assert raised.value.code == "invalid_url"


@pytest.mark.faults
def test_an_interrupt_cancels_the_job_and_a_cancelled_job_raises(tmp_path):
    def interrupt(seen):
        if seen.method == "GET":
            _thread.interrupt_main()

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a run in the background starts with it ignored
    migrated_workspace(data_dir=tmp_path / "data")
    with service(tmp_path, "api") as no_worker, relay(no_worker, interrupt) as proxy:
        with Client(proxy.url, "", progress=True) as client, pytest.raises(KeyboardInterrupt):
            client.fit(customers(), LABELS)
        (job,) = ok(no_worker.get("/v1/jobs"))["data"]
        with Client(no_worker.url, "") as client, pytest.raises(MeanmapError) as raised:
            client.model(job["resource"])
    assert raised.value.code == "job_cancelled"
