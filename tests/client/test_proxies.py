import os

import httpx
import pytest

from meanmap.client import MeanmapError
from meanmap.client.connection import Connection
from meanmap.client.proxies import proxy_for
from tests.support.relay import relay

PROXY = "http://proxy.test:3128"


@pytest.fixture(autouse=True)
def no_inherited_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("name", "value"),
    [("NO_PROXY", "[::1]"), ("no_proxy", "fd00::/8,a:b"), ("ALL_PROXY", "socks://proxy.test"), ("HTTP_PROXY", "[")],
)
def test_no_proxy_variable_keeps_the_client_from_loopback(guarded, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert Connection(guarded.mounted).call("GET", "/healthz") == {"status": "ok"}


def test_a_call_goes_through_the_proxy(monkeypatch):
    with relay(None, lambda _: (200, {}, b"{}")) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url.removeprefix("http://"))
        monkeypatch.setenv("NO_PROXY", "[::1]")
        assert Connection("http://ml.example.test").call("GET", "/healthz") == {}
    assert [seen.path for seen in proxy.seen] == ["http://ml.example.test/healthz"]


@pytest.mark.parametrize(
    ("url", "exempt", "not_exempt"),
    [
        ("http://ml.example.test", ["*", "a, *", "example.test", ".EXAMPLE.test", "*.example.test"], ["ample.test"]),
        ("http://ml.test", ["ml.test:80", "http://ml.test", "all://ml.test"], ["ml.test:81", "https://ml.test", ""]),
        ("http://192.0.2.7:8000", ["192.0.2.7", "192.0.2.0/24", "192.0.2.7:8000"], ["192.0.2.8", "[::1]"]),
        ("http://[2001:db8::7]", ["2001:db8::7", "[2001:db8::7]", "[2001:db8::7]:80", "2001:db8::/32"], ["::1"]),
    ],
)
def test_no_proxy_is_read_in_its_usual_spellings(monkeypatch, url, exempt, not_exempt):
    monkeypatch.setenv("ALL_PROXY", PROXY)
    for entry in (*exempt, *not_exempt):
        monkeypatch.setenv("NO_PROXY", entry)
        assert proxy_for(httpx.URL(url)) == (None if entry in exempt else PROXY), entry


@pytest.mark.parametrize("proxy", ["gopher://me:hunter2@proxy.test", "http://proxy.test:port"])
def test_a_proxy_that_is_needed_and_unusable_is_named(monkeypatch, proxy):
    monkeypatch.setenv("HTTPS_PROXY", proxy)
    with pytest.raises(MeanmapError, match="HTTPS_PROXY") as raised:
        Connection("https://ml.example.test")
    assert raised.value.code == "invalid_proxy" and "hunter2" not in str(raised.value)
