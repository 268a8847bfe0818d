"""Time and memory of ingesting a CSV file, beside pyarrow's bare read of it; then the cost of encoding.

    python -m benchmarks.ingest [--megabytes 100 1000]

The rows are made up. Each measurement runs in a fresh process, and the files are deleted afterwards.
"""

import argparse
import io
import resource
import shutil
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from benchmarks.service import temporary_service
from harness.service import Api, ok
from meanmap.core.limits import Limits
from meanmap.features.features import Features
from meanmap.features.fitting import fit_encoder
from meanmap.tables import Frame, ReadOptions, read_table, write_tables

ROWS = 20_000  # written at a time


def numeric(random, start):
    return {f"x{n}": random.normal(size=ROWS).round(6) for n in range(100)} | {"y": random.integers(0, 2, ROWS)}


def mixed(random, start):
    """An id, a date, numbers with gaps, counts and categories, with all text in quotes."""
    names = pa.array([f"level {n}" for n in range(40)])
    return {
        "id": pc.binary_join_element_wise("c", pa.array(start + np.arange(ROWS)).cast(pa.string()), ""),
        "day": np.datetime64("2020-01-01") + random.integers(0, 1500, ROWS),
        **{f"x{n}": pa.array(random.gamma(2, 500, ROWS).round(2), mask=random.random(ROWS) < 0.02) for n in range(12)},
        **{f"n{n}": random.poisson(20, ROWS) for n in range(6)},
        **{f"c{n}": names.take(random.integers(0, 40, ROWS)) for n in range(6)},
    }


def write_csv(path, columns, megabytes):
    """Writing CSV is slower than reading it, so the same 100 MB or so are written again and again."""
    random, written = np.random.default_rng(0), io.BytesIO()
    for start in count(0, ROWS):
        csv.write_csv(pa.table(columns(random, start)), written, csv.WriteOptions(include_header=not start))
        if written.tell() >= min(megabytes, 100) * 1e6:
            break
    header, rows = written.getvalue().split(b"\n", 1)
    with path.open("wb") as file:
        file.writelines([header, b"\n", *[rows] * max(1, round(megabytes * 1e6 / len(rows)))])


def bare_read(path):
    csv.read_csv(path)


def ingest(path):
    read_table(path, path.parent / "parts", ReadOptions(), Limits())


def _measure(work, path):
    pa.array([0])  # loads what pyarrow imports on first use
    before, start, cpu = psutil.Process().memory_info().rss, time.perf_counter(), time.process_time()
    work(path)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return time.perf_counter() - start, time.process_time() - cpu, (peak - before) / 1e6


def measure(work, path, repeats):
    """Seconds, CPU seconds and extra megabytes, of the quickest run."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        runs = []
        for _ in range(repeats):
            runs.append(fresh.submit(_measure, work, path).result())
            shutil.rmtree(path.parent / "parts", ignore_errors=True)
    return min(runs)


def over_http(path, bare):
    """Upload the file while another client asks for one prediction after another."""
    with temporary_service() as api, Api(api.url) as other, ThreadPoolExecutor(1) as thread:
        sample = pd.read_csv(path, nrows=500)
        model = api.fit(sample, {"kind": "labels", "column": "y"}, l2=0.1)["id"]
        body = {"rows": sample[:1].to_dict("records")}

        def latency():
            start = time.perf_counter()
            ok(other.post(f"/v1/models/{model}/predict", json=body))
            seconds = time.perf_counter() - start
            time.sleep(0.01)
            return 1000 * seconds

        idle, busy = [latency() for _ in range(200)][20:], []
        with path.open("rb") as file:
            start = time.perf_counter()
            upload = thread.submit(api.post, "/v1/datasets", content=iter(partial(file.read, 2**20), b""))
            while not upload.done():
                busy.append(latency())
            seconds = time.perf_counter() - start
        ok(upload.result())
    print(f"over HTTP, from the first byte to 201: {seconds:.1f} s, {seconds / bare:.1f} times the bare read")
    for name, times in (("idle", idle), ("during the upload", busy)):
        print(
            "a prediction {}: median {:.1f} ms, p99 {:.1f}, worst {:.1f}".format(
                name, *np.percentile(times, [50, 99, 100])
            )
        )


def encoding(columns, rows):
    with tempfile.TemporaryDirectory() as folder:
        random = np.random.default_rng(0)
        tables = (pa.table(columns(random, start)) for start in range(0, rows, ROWS))
        upload = write_tables(tables, Path(folder), Limits())
        frame = Frame.of(upload)
        start = time.perf_counter()
        encoder, _ = fit_encoder(frame, Features(), [])
        encoded = sum(len(encoder.encode(table)) for table in frame.tables())
        seconds = time.perf_counter() - start
        row = frame.select(list(upload.profile.by_name), 0).slice(0, 1).to_pylist()
        one = min(timeit.repeat(lambda: encoder.encode_records(row), number=200, repeat=10)) / 200
    print(
        f"{columns.__name__}: {encoded:,} rows encode in {seconds:.2f} s on one thread, one row in {one * 1e6:.0f} µs"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, nargs="*", default=[100, 1000])
    parser.add_argument("--encoded-rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    arguments = parser.parse_args()
    print("| table | MB | bare read, s | ingest, s | ratio | CPU ratio | extra memory, MB |\n|" + "---|" * 7)
    for columns in (numeric, mixed):
        for megabytes in arguments.megabytes:
            with tempfile.TemporaryDirectory() as folder:
                write_csv(path := Path(folder, "rows.csv"), columns, megabytes)
                (bare, bare_cpu, _), (ours, cpu, memory) = (
                    measure(work, path, arguments.repeats) for work in (bare_read, ingest)
                )
                print(
                    f"| {columns.__name__} | {path.stat().st_size / 1e6:,.0f} | {bare:.2f} | {ours:.2f} "
                    f"| {ours / bare:.1f} | {cpu / bare_cpu:.1f} | {memory:.0f} |",
                    flush=True,
                )
                if columns is numeric and megabytes == arguments.megabytes[-1]:
                    over_http(path, bare)
    for columns in (numeric, mixed) if arguments.encoded_rows else ():
        encoding(columns, arguments.encoded_rows)


if __name__ == "__main__":
    main()
