"""Workers with different timeouts on one database. Time passes by cue here; tests/operations waits for it."""

from types import SimpleNamespace

import pytest
from sqlalchemy import update

from meanmap.store.queue import live_workers
from meanmap.store.records import Heartbeat
from meanmap.worker import upkeep
from tests.support.stores import migrated_workspace


def test_each_worker_expires_after_its_own_timeout(tmp_path, database_url):
    for name, settings in {
        "hasty": {"heartbeat_timeout_seconds": 10},
        "default": {},
        "patient": {"heartbeat_timeout_seconds": 1000},
    }.items():
        workspace = migrated_workspace(data_dir=tmp_path, database_url=database_url, **settings)
        upkeep.Upkeep(workspace, name, ["general"]).beat()

    def live_after(more_seconds):
        with workspace.transaction() as session:
            session.execute(update(Heartbeat).values(beat_at=Heartbeat.beat_at - more_seconds))
        upkeep.Upkeep(workspace, "other", ["general"]).beat()  # which also removes the long dead
        with workspace.transaction() as session:
            return {worker.worker_id for worker in live_workers(session)} - {"other"}

    assert live_after(0) == {"hasty", "default", "patient"}
    assert live_after(11) == {"default", "patient"}
    assert live_after(20) == live_after(900) == {"patient"}
    assert live_after(70) == set()


@pytest.mark.parametrize(("timeout", "outage", "grace"), [(30, 60, 10), (3, 60, 10), (600, 60, 10), (3, 4, 4)])
def test_after_an_outage_others_get_time_to_beat_whatever_the_timeout(tmp_path, monkeypatch, timeout, outage, grace):
    now = 0
    monkeypatch.setattr(upkeep, "time", SimpleNamespace(monotonic=lambda: now))
    worker = upkeep.Upkeep(migrated_workspace(data_dir=tmp_path, heartbeat_timeout_seconds=timeout), "wk", ["general"])
    assert worker.can_judge_others()
    now = outage
    assert not worker.can_judge_others()
    judging = []
    for now in range(outage, outage + grace + 1):  # noqa: B007
        worker.beat()
        judging.append(worker.can_judge_others())
    assert judging == [False] * grace + [True]
