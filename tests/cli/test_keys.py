import pytest

from harness.processes import eventually, free_port, meanmap
from harness.service import Api, ok, refused, service
from tests.support.in_process import in_process
from tests.support.stores import migrated_workspace


@pytest.mark.faults
def test_a_key_closes_the_service_for_good_and_is_stored_only_as_a_digest(tmp_path):
    migrated_workspace(data_dir=tmp_path / "data")
    with service(tmp_path, "api") as anyone:
        ok(anyone.get("/v1/models"))
        made = meanmap("keys", "create", "dashboard", "--scopes", "read,predict", **anyone.settings)
        secret = made.stdout.strip()
        with Api(anyone.url, secret) as holder:
            ok(holder.get("/v1/models"))
            refused(holder.post("/v1/datasets", content="a\n1\n"), 403)
            refused(anyone.get("/v1/models"), 401)

            listed = meanmap("keys", "list", **anyone.settings).stdout
            assert listed.split()[2:] == ["active", "predict,read", "dashboard"] and listed.split()[0] in made.stderr
            assert not any(secret.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

            meanmap("keys", "revoke", "dashboard", **anyone.settings).check_returncode()
            eventually(lambda: holder.get("/v1/models").status_code == 401, what="the revocation")
            refused(anyone.get("/v1/models"), 401)


def test_a_key_that_was_once_set_keeps_the_service_closed_and_is_revoked_by_changing_it(tmp_path):
    with in_process(tmp_path, api_key="first") as api:
        ok(api.get("/v1/models"))
    with in_process(tmp_path, allow_unauthenticated=True) as api:
        refused(api.get("/v1/models"), 401)
        refused(api.get("/v1/models", headers={"Authorization": "Bearer first"}), 401)


@pytest.mark.faults
@pytest.mark.parametrize(
    ("arguments", "settings", "said"),
    [
        (["keys", "create", "--scopes", "reed"], {}, "read"),
        (["keys", "revoke", "nobody"], {}, "meanmap keys list"),
        (["serve", "--host", "0.0.0.0", "--port", free_port()], {}, "MEANMAP_ALLOW_UNAUTHENTICATED"),
        (["api"], {"api_key": " \n"}, "MEANMAP_API_KEY: it is blank"),
        (["api"], {"blob_url": "my-bucket"}, "MEANMAP_BLOB_URL: it should be s3://"),
        (["worker"], {"worker_jobs": "0"}, "MEANMAP_WORKER_JOBS"),
    ],
    ids=["scope", "key", "open address", "blank key", "bucket", "jobs"],
)
def test_a_mistake_gets_one_line_that_says_what_to_do(tmp_path, arguments, settings, said):
    run = meanmap(*arguments, data_dir=tmp_path, **settings)
    assert run.returncode == 1 and said in run.stderr and len(run.stderr.splitlines()) == 1, run.stderr
