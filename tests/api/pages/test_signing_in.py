import pytest
from sqlalchemy import update

from meanmap.api.pages.routes import ROUTERS
from meanmap.app.serving import sign_ins
from meanmap.app.serving.keys import create_key, revoke_key
from meanmap.store.records import SignIn
from tests.support.in_process import in_process
from tests.support.pages import BROWSING, visit
from tests.support.people import LABELS, customers

FORMS = sorted(
    route.path_format.format_map(dict.fromkeys(route.param_convertors, "x"))
    for router in ROUTERS
    for route in router.routes
    if "POST" in route.methods
)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with in_process(tmp_path_factory.mktemp("signing"), api_key="root", root_path="/ml") as api:
        api.dataset = api.upload(customers(60), LABELS)
        del api.headers["Authorization"]
        yield api


@pytest.fixture
def api(service):
    service.cookies.clear()
    return service


def key_with(api, *scopes):
    with api.workspace.transaction() as session:
        return create_key(session, "a key", scopes)


def sign_in(api, key, at="/ml/"):
    return visit(api, at).submit("Sign in", key=key)


def test_a_wrong_or_narrow_key_is_asked_for_again_and_the_right_one_leads_on(api):
    page = visit(api, "/ml/console/datasets?q=a+b")
    assert page.status == 401 and page.reply.headers.get_list("www-authenticate") == ["Bearer"] and not page.errors
    page = page.submit("Sign in", key="mm_wrong")
    assert page.status == 401 and "unknown" in page.errors["key"] and "mm_wrong" not in page.reply.text
    page = page.submit("Sign in", key=key_with(api, "write", "predict")[1])
    assert page.status == 403 and "scope read" in page.errors["key"] and not api.cookies
    page = page.submit("Sign in", key=" root ")
    assert page.status == 200 and page.url.raw_path == b"/ml/console/datasets?q=a+b"

    cookie = page.reply.history[0].headers["set-cookie"]
    assert all(part in cookie for part in ("HttpOnly", "Path=/ml", "SameSite=lax")) and "root" not in cookie
    assert api.get(f"/ml/v1/datasets/{api.dataset}/content").is_success


def test_signing_out_ends_a_copy_of_the_cookie_too(api):
    page = sign_in(api, "root")
    copy = {"Cookie": "; ".join(f"{name}={value}" for name, value in api.cookies.items())}
    assert api.get("/ml/", headers=copy).status_code == 200
    assert page.submit("Sign out").texts("h1") == ["Sign in"] and not api.cookies
    assert api.get("/ml/", headers=copy).status_code == 401


def test_a_sign_in_ends_with_its_key_or_its_time(api):
    key, secret = key_with(api, "read", "write")
    form = sign_in(api, secret, "/ml/console/upload")
    with api.workspace.transaction() as session:
        revoke_key(session, key.id)
    api.get("/ml/", headers={"Authorization": "Bearer unknown"})  # which makes the replica read the keys
    assert form.submit("Upload", file=("a.csv", b"a\n1\n")).status == 401

    assert sign_in(api, "root").status == 200
    with api.workspace.transaction() as session:
        session.execute(update(SignIn).values(expires_at=SignIn.expires_at - sign_ins.SIGN_IN_SECONDS))
    assert api.get("/ml/").status_code == 401


def test_a_reader_sees_but_cannot_send_a_form(api):
    page = sign_in(api, key_with(api, "read")[1], f"/ml/console/rename/{api.dataset}")
    assert page.all("#read-only")
    refused = page.submit("Rename", name="changed")
    assert refused.status == 403 and "scope write" in refused.errors["key"]


@pytest.mark.parametrize("path", FORMS)
def test_no_form_takes_a_key_that_cannot_read_or_comes_from_elsewhere(api, sqlite_api, path):
    if "/sign-" not in path:
        api.writer = getattr(api, "writer", None) or key_with(api, "write", "predict")[1]
        assert api.post(path, headers={"Authorization": f"Bearer {api.writer}"}).status_code == 403
    for foreign in ({"Origin": "http://other.test"}, {"Sec-Fetch-Site": "same-site"}):
        for reply in (sqlite_api.post(path, headers=foreign), api.post(path, headers=foreign, auth=("", "root"))):
            assert reply.status_code == 403 and "cross_origin" in reply.text


def test_the_cookie_is_of_no_use_to_another_origin(api):
    sign_in(api, "root")
    for path in ("/ml/console/examples", "/ml/v1/datasets"):
        assert api.post(path, headers={"Origin": "http://other.test"}).status_code == 403


@pytest.mark.parametrize("then", ["//other.test", "/\\other.test", "/\t/other.test", "http://other.test", "/a\r\nb: c"])
def test_no_form_sends_the_browser_elsewhere(sqlite_api, then):
    signed = sqlite_api.post("/console/sign-in", data={"next": then})
    uploaded = sqlite_api.post("/console/upload", data={"next": then}, files={"file": ("a.csv", b"a,b\n1,2\n3,4\n")})
    assert signed.headers["location"] == "/" and uploaded.headers["location"].startswith("/?dataset=")


def test_basic_authentication_works_and_is_offered_on_request(api):
    assert api.get("/ml/console/models", headers=BROWSING, auth=("", "root")).status_code == 200
    assert "Basic" in visit(api, "/ml/").follow("your browser's").reply.headers["www-authenticate"]
    assert "Basic" in api.get("/ml/").headers["www-authenticate"]
