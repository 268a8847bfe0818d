"""PostgreSQL as administrators hand it over: read-only, with few privileges, or in an old encoding."""

import secrets

import psycopg
import pytest

from harness.processes import eventually
from harness.service import ok, refused, service
from meanmap.app.workspace import Workspace
from meanmap.core.problems import Unavailable
from meanmap.settings import Settings
from meanmap.store.schema import require_current, require_privileges
from tests.support.in_process import in_process
from tests.support.people import LABELS, customers
from tests.support.stores import migrated_workspace

pytestmark = pytest.mark.faults

CSV = "名前,größe\n花子,1\nÅsa,2\n".encode()


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def new_role(url):
    sql(url, f"CREATE ROLE {(role := f'role_{secrets.token_hex(4)}')} LOGIN")
    return role, url.replace("//postgres@", f"//{role}@")


def test_a_read_only_database_serves_reads_and_is_reported(postgres, tmp_path):
    url, outside = postgres.new_database(), postgres.url("postgres")
    name = url.rpartition("/")[2]

    def switch(read_only, expected):
        sql(outside, f"ALTER DATABASE {name} SET default_transaction_read_only = {read_only}")
        sql(outside, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
        eventually(lambda: api.get("/v1/models").is_success and ok(api.get("/readyz"))["database"] == expected, 20)

    with in_process(tmp_path, database_url=url) as api:
        model = api.fit(customers(100), LABELS, l2=1)["id"]
        switch("on", "down")
        for reply in (api.post("/v1/datasets", content=CSV), api.delete(f"/v1/models/{model}")):
            assert "read-only" in refused(reply, 503)["detail"]
        assert len(api.predict(model, customers(3))["labels"]) == 3
        assert "meanmap_database_up 0.0" in api.get("/metrics").text
        switch("off", "up")
        ok(api.post("/v1/datasets", content=CSV))


@pytest.mark.parametrize(
    ("setup", "query", "said"),
    [
        ("REVOKE CREATE ON SCHEMA public FROM PUBLIC", "", "permission denied for schema public"),
        ("GRANT CREATE ON SCHEMA public TO {role}", "", "permission denied for database"),
        ("ALTER ROLE {role} SET default_transaction_read_only = on", "", "read-only.*primary"),
        ("SELECT 1", "?options=-csearch_path%3Dabsent", "Create the schema"),
    ],
)
def test_a_migration_that_is_refused_says_why(postgres, tmp_path, setup, query, said):
    role, limited = new_role(url := postgres.new_database())
    sql(url, setup.format(role=role))
    with pytest.raises(Unavailable, match=said):
        migrated_workspace(data_dir=tmp_path, database_url=limited + query)


def test_a_role_is_told_what_it_lacks_until_it_has_the_documented_privileges(postgres, tmp_path):
    role, limited = new_role(url := postgres.new_database())
    migrated_workspace(data_dir=tmp_path, database_url=url)
    database = Workspace(Settings(data_dir=tmp_path, database_url=limited)).database
    for said, grant in (
        ("permission denied for table", "SELECT ON ALL TABLES IN SCHEMA public"),
        ("USAGE on the schema dbos", "USAGE ON SCHEMA dbos"),
        (r"lacks \w+ on ", "SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public, dbos"),
    ):
        with pytest.raises(Unavailable, match=said):
            require_current(database)
            require_privileges(database)
        sql(url, f"GRANT {grant} TO {role}")
    with service(tmp_path, database_url=limited) as api:
        assert "privilege" in refused(api.post("/v1/datasets", content=CSV), 503)["detail"]
        sql(url, f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA public, dbos TO {role}")
        assert api.fit(customers(100), LABELS, l2=1)["status"] == "succeeded"


def test_a_role_needs_only_a_schema_of_its_own(postgres, tmp_path):
    role, limited = new_role(url := postgres.new_database())
    sql(url, f"CREATE SCHEMA AUTHORIZATION {role}")
    with in_process(tmp_path, database_url=limited) as api:
        assert api.fit(customers(100), LABELS, l2=1)["status"] == "succeeded"


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_an_old_encoding_keeps_text_or_refuses_it(postgres, tmp_path, encoding):
    sql(postgres.url("postgres"), f"CREATE DATABASE {encoding} ENCODING '{encoding}' TEMPLATE template0")
    with in_process(tmp_path, database_url=postgres.url(encoding.lower())) as api:
        assert api.fit(customers(100), LABELS, l2=1)["status"] == "succeeded"
        reply = api.post("/v1/datasets", content=CSV)
        if encoding == "LATIN1":
            assert refused(reply)["code"] == "unstorable_text"
        else:
            assert [column["name"] for column in ok(reply)["columns"]] == ["名前", "größe"]
