"""What a job records for each way that its work can raise."""

import pytest

from harness.service import ok
from meanmap.core.problems import Refusal, StorageFull, Unavailable
from tests.support import inline_worker
from tests.support.people import LABELS, customers


def job_that_first_raises(error, api, monkeypatch):
    api.run_jobs()  # those that other tests left
    execute = inline_worker.execute

    def raise_once(*_):
        monkeypatch.setattr(inline_worker, "execute", execute)
        raise error

    monkeypatch.setattr(inline_worker, "execute", raise_once)
    statistic = ok(api.post("/v1/statistics", json={"dataset": api.upload(customers(), LABELS)}))
    api.run_jobs()
    return ok(api.get(f"/v1/jobs/{statistic['job']}"))


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (Refusal("no_features", "Nothing varies."), "no_features"),
        (StorageFull("storage_full", "The disk is full."), "storage_full"),
        (MemoryError(), "memory_limit"),
        (ValueError("a private cell"), "internal_error"),
    ],
)
def test_a_job_fails_at_once_with_a_code_and_quotes_no_exception(api, monkeypatch, error, code):
    job = job_that_first_raises(error, api, monkeypatch)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 1, code)
    assert "private" not in job["error"]["detail"]


def test_a_job_runs_again_after_a_passing_outage(api, monkeypatch):
    job = job_that_first_raises(Unavailable("database_unavailable", "It is down."), api, monkeypatch)
    assert (job["status"], job["attempts"], job["error"]) == ("succeeded", 2, None)
