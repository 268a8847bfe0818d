from harness.service import ok, refused
from tests.support.people import LABELS, customers


def test_if_none_match_makes_an_alias_but_never_changes_one(api):
    dataset, path = api.upload(customers(100), LABELS), "/v1/aliases/made-once"
    first, second = (api.create("models", dataset=dataset, l2=l2)["id"] for l2 in (1, 2))
    etag = ok(api.put(path, json={"model": first}, headers={"If-None-Match": "*"}))["etag"]
    for tags in (["*"], [f"W/{etag}"], ['"other"', etag]):
        lines = [("If-None-Match", tag) for tag in tags]
        for method, address in (("PUT", path), ("POST", f"{path}/rollback"), ("DELETE", path)):
            reply = api.request(method, address, json={"model": second}, headers=lines)
            assert refused(reply, 412)["code"] == "alias_exists"
    assert ok(api.get(path))["model"] == first
    lines = [("If-None-Match", '"other"'), ("If-Match", '"other"'), ("If-Match", etag)]
    assert ok(api.put(path, json={"model": second}, headers=lines))["model"] == second
