"""Small jobs go past a long one, and a busy worker keeps no job from an idle one."""

import pytest

from harness.processes import environment, eventually, running
from harness.service import ok, service
from meanmap.core.limits import MIB
from meanmap.store.queue import GENERAL, SMALL
from meanmap.worker import slots
from tests.support.faults import Faults, is_gone
from tests.support.people import LABELS, customers
from tests.support.stores import migrated_workspace


def test_the_spare_slot_takes_one_small_job_once_all_the_others_are_long(monkeypatch):
    room = slots.Slots(2)
    first, second = room.take(SMALL), room.take(GENERAL)
    assert not first.is_spare and not second.is_spare and room.take(SMALL) is None
    monkeypatch.setattr(slots, "LONG_SECONDS", 0)
    assert room.take(GENERAL) is None
    assert room.take(SMALL).is_spare and room.take(SMALL) is None
    assert room.are_overfull
    room.release(first)
    assert not room.are_overfull and not room.take(GENERAL).is_spare


def test_a_slot_is_kept_for_the_queue_whose_turn_it_is_until_that_lapses_or_is_passed():
    room = slots.Slots(1)
    room.wait_for_turn(GENERAL, 60)
    assert room.take(SMALL) is None
    room.release(room.take(GENERAL))
    room.release(room.take(SMALL))
    room.wait_for_turn(GENERAL, 0)
    room.release(room.take(SMALL))
    room.wait_for_turn(GENERAL, 60)
    room.pass_turn(GENERAL)
    assert not room.take(SMALL).is_spare


def status(fit):
    job = ok(fit.api.get(f"/v1/jobs/{fit.job}"))
    return job["status"], job["attempts"]


@pytest.mark.faults
def test_small_jobs_pass_a_long_one_in_the_memory_that_it_leaves(tmp_path):
    faults = Faults(tmp_path)
    with service(tmp_path, program=faults.program, small_job_cells=2000, job_memory_bytes=640 * MIB) as api:
        large, small = api.upload(customers(1000), LABELS), api.upload(customers(100), LABELS)
        (long := faults.fit(api, large)).process()
        behind = faults.fit(api, large)
        model = api.create("models", dataset=small, l2=1)
        api.create("batch-predictions", model=model["id"], dataset=small)
        assert (status(long), status(behind)) == (("running", 1), ("queued", 0))
        ok(api.post(f"/v1/jobs/{behind.job}/cancel"))

        # Each stays within a job's limit, but not both together.
        process = (greedy := faults.fit(api, small)).process()
        for fit in (greedy, long):
            fit.swell()
        eventually(lambda: is_gone(process) and status(greedy) == ("queued", 1), what="the small job's eviction")
        for fit in (greedy, long):
            fit.release()
        assert [(job["status"], job["attempts"]) for job in (long.ended(), greedy.ended())] == [
            ("succeeded", 1),
            ("succeeded", 2),
        ]
        assert '"level":"warning"' not in api.log.read_text()


@pytest.mark.faults
def test_a_worker_that_is_busy_with_one_queue_leaves_the_jobs_of_another(tmp_path, postgres):
    faults = Faults(tmp_path)
    settings = {"data_dir": tmp_path / "data", "database_url": postgres.new_database(), "small_job_cells": 2000}
    queue = migrated_workspace(**settings).queue
    with service(tmp_path, program=faults.program, **settings) as api:
        large, small = api.upload(customers(1000), LABELS), api.upload(customers(100), LABELS)
        (held := faults.fit(api, small)).process()
        waiting = ok(api.post("/v1/models", json={"dataset": large, "l2": 1}))
        # By the time that this has been through the spare slot, the worker has long been offered the other.
        api.create("models", dataset=small, l2=1)
        assert queue.has_waiting("general")
        with running([*faults.program, "worker"], tmp_path / "worker.log", env=environment(**settings)):
            assert api.ended("models", waiting)["status"] == "succeeded"
        assert status(held) == ("running", 1)
        held.release()
        api.create("models", dataset=large, l2=1)  # it listens to that queue again


@pytest.mark.faults
def test_a_job_that_was_put_back_is_not_passed_by_the_later_jobs_of_another_queue(tmp_path):
    faults = Faults(tmp_path)
    with service(tmp_path, program=faults.program, small_job_cells=2000, log_level="debug") as api:
        large, small = api.upload(customers(1000), LABELS), api.upload(customers(100), LABELS)
        (first := faults.fit(api, small)).process()
        (spare := faults.fit(api, small)).process()
        waiting = ok(api.post("/v1/models", json={"dataset": large, "l2": 1}))
        later = [ok(api.post("/v1/models", json={"dataset": small, "l2": 1})) for _ in range(3)]

        def is_its_refusal(line):
            return "job put back" in line and waiting["job"] in line

        eventually(
            lambda: any(map(is_its_refusal, api.log.read_text().splitlines())), what="the offer of the large job"
        )
        first.release()
        jobs = [ok(api.get(f"/v1/jobs/{api.ended('models', each)['job']}")) for each in (waiting, *later)]
        assert jobs == sorted(jobs, key=lambda job: job["started_at"])
        assert status(spare) == ("running", 1)
        spare.release()
