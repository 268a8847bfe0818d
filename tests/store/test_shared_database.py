"""Deployments in different schemas of one PostgreSQL database."""

import psycopg
import pytest

from harness.processes import eventually
from harness.service import ok, service
from meanmap.store import schema
from tests.support.in_process import in_process
from tests.support.people import LABELS, customers
from tests.support.stores import migrated_workspace

pytestmark = pytest.mark.faults


@pytest.fixture
def url(postgres):
    sql(url := postgres.new_database(), "CREATE SCHEMA one; CREATE SCHEMA two")
    return url


def sql(url, statement):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def within(url, name):
    return f"{url}?options=-csearch_path%3D{name}"


def queue_a_job(folder, url, as_released=False):
    with pytest.MonkeyPatch.context() as patch:
        if as_released:
            patch.setattr(schema, "choose_queue_schema", lambda _: "dbos")
        with in_process(folder, database_url=url) as api:
            return ok(api.post("/v1/statistics", json={"dataset": api.upload(customers(50), LABELS)}))


def queued_in(url, name):
    return [job for (job,) in sql(url, f"SELECT workflow_uuid FROM {name}.workflow_status WHERE status = 'ENQUEUED'")]


def runs(folder, url, statistic):
    with service(folder, database_url=url) as api:
        return eventually(lambda: ok(api.get(f"/v1/statistics/{statistic['id']}"))["status"] == "succeeded", 30)


def test_a_worker_leaves_the_jobs_of_another_deployment(url, tmp_path):
    theirs, ours = queue_a_job(tmp_path, url), queue_a_job(tmp_path, within(url, "two"))
    assert runs(tmp_path, within(url, "two"), ours)
    assert queued_in(url, "dbos") == [theirs["job"]]


def test_an_upgrade_leaves_a_lone_deployment_its_queue_even_if_another_then_joins(url, tmp_path):
    old = queue_a_job(tmp_path, within(url, "one"), as_released=True)
    migrated_workspace(data_dir=tmp_path, database_url=within(url, "one"))
    joined = queue_a_job(tmp_path, url)
    later = queue_a_job(tmp_path, within(url, "one"))
    assert (set(queued_in(url, "dbos")), queued_in(url, "public")) == ({old["job"], later["job"]}, [joined["job"]])


def test_an_upgrade_parts_deployments_that_shared_a_queue_and_keeps_their_jobs(url, tmp_path):
    first, second = (queue_a_job(tmp_path, within(url, name), as_released=True) for name in ("one", "two"))
    for name in ("one", "two", "one"):
        migrated_workspace(data_dir=tmp_path, database_url=within(url, name))
    assert queued_in(url, "one") == [first["job"]] and second["job"] in queued_in(url, "dbos")
    assert runs(tmp_path, within(url, "one"), first)
    assert second["job"] in queued_in(url, "dbos")
