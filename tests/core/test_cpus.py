import threading

import psutil
import pytest
from threadpoolctl import threadpool_info

from meanmap.core import cgroups, cpus


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        ({"cpu.max": "max 100000"}, None),
        ({"cpu.max": "250000 100000"}, 2),
        ({"cpu.max": "50000 100000"}, 1),
        ({"pod/cpu.max": "300000 100000", "pod/box/cpu.max": "800000 100000", "other/cpu.max": "1 1"}, 3),
        ({"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_reads_the_tightest_quota(tmp_path, files, expected):
    for name, text in {**files, "membership": "0::/pod/box"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cgroups.cpu_quota(tmp_path, tmp_path / "membership") == expected


@pytest.mark.parametrize(("quota", "asked", "expected"), [(None, "", 64), (4, "", 4), (4, "2", 2), (4, "0", 4)])
def test_the_least_limit_holds(monkeypatch, quota, asked, expected):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cpus, "cpu_quota", lambda: quota)
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    assert cpus.available_cpus() == expected


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(cpus, "available_cpus", lambda: 2)


def blas_threads(_=None):
    return [each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]]


def test_items_run_together_and_blas_adds_no_threads_meanwhile(two_cores):
    before, together = blas_threads(), threading.Barrier(2, timeout=30)
    during = list(cpus.parallel_map(lambda _: (together.wait(), blas_threads())[1], range(4)))
    assert during == [[1] * len(before)] * 4
    assert blas_threads() == before


def test_nested_maps_keep_their_order_and_do_not_deadlock(two_cores):
    found = cpus.parallel_map(lambda count: list(cpus.parallel_map(str, range(count))), range(6))
    assert ["".join(each) for each in found] == ["012345"[:count] for count in range(6)]


def test_an_error_reaches_the_reader_and_stops_the_rest(two_cores):
    items = iter(range(100))
    with pytest.raises(ZeroDivisionError):
        list(cpus.parallel_map(lambda number: 1 / number, items))
    assert next(items) < 10


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"memory.max": "max", "pod/memory.max": "3000", "pod/box/memory.max": "8000", "other/memory.max": "1"}, 3000),
        ({"memory/memory.limit_in_bytes": "4000"}, 4000),
        ({"memory.max": "max"}, psutil.virtual_memory().total),
    ],
)
def test_reads_the_tightest_memory_limit(tmp_path, files, expected):
    for name, text in {**files, "membership": "0::/pod/box"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cgroups.memory_limit(tmp_path, tmp_path / "membership") == expected
