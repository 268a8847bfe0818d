import re

import httpx
import pytest

from harness.service import ok, refused, service
from meanmap.api.application import create_app
from meanmap.app.serving.keys import SCOPES
from tests.support.deployment import log_lines
from tests.support.exports import made_up_export
from tests.support.in_process import in_process
from tests.support.stores import migrated_workspace, new_key

# The policy, restated apart from the code that applies it.
PROBES = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
DESCRIBED = create_app().openapi()["paths"]
UNDESCRIBED = ["/", "/docs", "/docs/swagger-ui.css", "/openapi.json", "/v2/", "/nothing"]
ROUTES = [(method.upper(), path) for path, methods in DESCRIBED.items() for method in methods]
ROUTES += [("GET", path) for path in UNDESCRIBED]


def scope_of(method, path):
    if path in PROBES:
        return None
    if path.startswith("/v2") or path == "/v1/models/{ref}/predict":
        return "predict"
    return "read" if method == "GET" or path.endswith("/explain") else "write"


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with in_process(tmp_path_factory.mktemp("keyed"), api_key="root") as api:
        api.keys = {scope: new_key(api, scope) for scope in SCOPES}
        api.model = ok(api.post("/v1/models/import", json=made_up_export()))["id"]
        del api.headers["Authorization"]
        yield api


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    with in_process(tmp_path_factory.mktemp("keyless")) as api:
        yield api


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_every_route_takes_its_own_scope_and_no_other(keyed, method, path):
    needed, address = scope_of(method, path), re.sub(r"{\w+}", "absent", path)
    keys = keyed.keys | {"none": None, "wrong": "mm_wrong", "first": "root"}
    statuses = {name: keyed.request(method, address, headers=bearer(key)).status_code for name, key in keys.items()}
    refusals = {name: status for name, status in statuses.items() if status in (401, 403) or status >= 500}
    others = dict.fromkeys(set(SCOPES) - {needed}, 403)
    assert refusals == (others | {"none": 401, "wrong": 401} if needed else {})
    if path in DESCRIBED:
        assert DESCRIBED[path][method.lower()].get("security") == (needed and [{"key": [needed]}])


def test_a_predict_key_predicts_and_reads_nothing_by_any_spelling(keyed):
    headers, model = bearer(keyed.keys["predict"]), f"/v1/models/{keyed.model}"
    assert ok(keyed.post(f"{model}/predict", json={"rows": [{"x0": 1, "x1": 2}]}, headers=headers))["scores"] == [3]
    for path in (f"{model}/theta", f"{model}/theta%2Fpredict", f"{model}/export?/predict", f"/v2/%2e%2e{model}/theta"):
        assert keyed.get(path, headers=headers).status_code in (403, 404)
    assert keyed.get(f"{model}/predict", headers=headers).status_code == 405


def test_a_browser_signs_in_with_the_key_as_its_password_and_no_other_page_can_ride_on_that(keyed):
    challenges = keyed.get("/").headers.get_list("www-authenticate")
    assert [challenge.split()[0] for challenge in challenges] == ["Bearer", "Basic"]
    assert keyed.get("/", auth=("", "root")).status_code == 200
    for wrong in ("Basic !!!", "Basic", "Bearer", "root", "Basic Og=="):
        refused(keyed.get("/v1/models", headers={"Authorization": wrong}), 401)
    ridden = keyed.post("/v1/datasets", content="a\n1\n", auth=("", "root"), headers={"Origin": "http://other.test"})
    assert refused(ridden, 403)["code"] == "cross_origin"


@pytest.mark.parametrize(
    ("headers", "code"),
    [
        ({"Origin": "http://other.test"}, "cross_origin"),
        ({"Origin": "null"}, "cross_origin"),
        ({"Origin": "http://127.0.0.1:1"}, "cross_origin"),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, "cross_origin"),
        ({"Sec-Fetch-Site": "same-site"}, "cross_origin"),
        ({"Host": "rebound.test", "Origin": "http://rebound.test"}, "unknown_host"),
        ({"Host": "rebound.test", "Authorization": "Bearer anything"}, "unknown_host"),
        ({"Host": "127.0.0.1.rebound.test"}, "unknown_host"),
        ({"X-Forwarded-For": "203.0.113.7"}, "unauthenticated"),
    ],
    ids=str,
)
def test_with_no_key_neither_a_page_elsewhere_nor_a_proxied_caller_gets_in(keyless, headers, code):
    assert keyless.post("/v1/datasets", content="a\n1\n", headers=headers).json()["code"] == code
    assert keyless.get("/healthz", headers=headers).status_code == 200


def test_with_no_key_loopback_its_own_pages_and_a_followed_link_get_in(keyless):
    for headers in (
        {},
        {"Host": "localhost:8000"},
        {"Host": "[::1]:8000"},
        {"Origin": keyless.url},
        {"Sec-Fetch-Site": "same-origin"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ):
        ok(keyless.get("/v1/models", headers=headers))


def test_no_preflight_is_granted(keyless):
    asked = {"Origin": "http://other.test", "Access-Control-Request-Method": "POST"}
    reply = keyless.options("/v1/datasets", headers=asked)
    assert reply.status_code == 403 and "access-control-allow-origin" not in reply.headers


@pytest.mark.faults
def test_the_operator_can_open_it_to_all_but_other_pages_and_an_untrusted_proxy_is_not_believed(tmp_path):
    migrated_workspace(data_dir=tmp_path / "data")
    with service(tmp_path, "api", allow_unauthenticated=True, trusted_proxies="127.0.0.9") as api:
        headers = {"Host": "meanmap.internal", "X-Forwarded-For": "203.0.113.7"}
        ok(api.get("/v1/models", headers=headers))
        with httpx.Client(transport=httpx.HTTPTransport(local_address="127.0.0.9"), trust_env=False) as proxy:
            ok(proxy.get(f"{api.url}/v1/models", headers=headers, timeout=60))
        refused(api.get("/v1/models", headers={"Origin": "http://other.test"}), 403)
    clients = [line["client"] for line in log_lines(api.log) if line.get("status") == 200]
    assert clients == ["127.0.0.1", "203.0.113.7"]
