"""A dataset of several parts, with every type of column, gives one model wherever its rows are held."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from harness.dask import loopback_cluster
from harness.service import ok, service
from meanmap.app.data.frames import stored_datasets
from meanmap.core.limits import Limits
from meanmap.core.rows import MemoryRows
from meanmap.features.features import Features
from meanmap.features.fitting import fit_encoder
from meanmap.pipeline import load
from meanmap.pipeline.disk_rows import DiskRows
from meanmap.pipeline.loading import RowReader
from meanmap.pipeline.runtime import Runtime
from meanmap.pipeline.sources import Sources
from meanmap.tables import Frame, ReadOptions, open_part, read_table

ROWS = 900


def made_up():
    random = np.random.default_rng(0)
    x = random.normal(size=ROWS)
    y = (x + random.logistic(size=ROWS) > 0).astype(int)
    return pd.DataFrame(
        {
            "id": np.arange(ROWS),
            "x": x,
            "gappy": np.where(random.random(ROWS) < 0.2, np.nan, random.normal(size=ROWS)),
            "code": random.choice(["1", "01", "2", "3"], ROWS),
            "colour": random.choice(["red", "green", "blue", ""], ROWS),
            "day": (pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=ROWS), "D")).astype(str),
            "vector": [str(row.tolist()) for row in random.normal(size=(ROWS, 3))],
            "words": [" ".join(row) for row in random.choice(["ash", "elm", "oak", "yew", "fir", "box"], (ROWS, 9))],
            "bag": random.integers(60, size=ROWS),
            "y": y,
        }
    )


FRAME = made_up()
LIBSVM = "".join(f"{row % 2} {1 + row % 7}:1 {9 + row % 5}:{row}\n" for row in range(ROWS))


@pytest.mark.parametrize(
    ("name", "content", "types", "kinds"),
    [
        (
            "rows.csv",
            FRAME.to_csv(index=False),
            {"code": "category", "words": "text"},
            {"category", "date", "vector", "text"},
        ),
        ("rows.libsvm", LIBSVM, {}, {"sparse"}),
    ],
    ids=["csv", "libsvm"],
)
def test_a_part_encodes_the_same_in_slices(tmp_path, name, content, types, kinds):
    (tmp_path / name).write_text(content)
    upload = read_table(tmp_path / name, tmp_path, ReadOptions(), Limits(), hint=name)
    frame = Frame.of(upload)
    encoder, _ = fit_encoder(frame, Features(types=types), [])
    assert {item.type for item in encoder.inputs} >= kinds

    reader = RowReader(lambda part: np.arange(ROWS) % 3, np.array([-1, 0, 1]), {}, None)
    batches = list(reader.batches(encoder, 170, frame.parts[0], first_row=5000))
    kept = np.flatnonzero(np.arange(ROWS) % 3)
    assert len(batches) == 6
    assert_array_equal(np.concatenate([batch.ids for batch in batches]), 5000 + kept)
    whole = encoder.encode(open_part(frame.parts[0]())).to_array()
    assert_array_equal(np.vstack([batch.x.to_array() for batch in batches]), whole[kept])


def test_rows_beyond_the_memory_limit_go_to_disk_unchanged(api, tmp_path):
    dataset = ok(api.post("/v1/datasets", json={"concat": [api.upload(FRAME[:500]), api.upload(FRAME[500:])]}))["id"]
    sources = Sources(dataset=dataset, supervision={"kind": "labels", "column": "y"})
    tight, roomy = (
        load(stored_datasets(api.workspace), sources, Runtime(folder=tmp_path, memory_bytes=limit)).rows
        for limit in (1, 2**40)
    )
    assert (type(tight), type(roomy)) == (DiskRows, MemoryRows)
    streamed, held = tight.sample(ROWS, seed=0), roomy.sample(ROWS, seed=0)
    assert_array_equal(streamed.x.to_array(), held.x.to_array())
    assert_array_equal(streamed.ids, np.arange(ROWS))
    assert_array_equal(streamed.groups, FRAME.y)


def fit_and_score(api):
    """Bags span the parts, and the rows of one bag are left out, which takes a scan to fit the encoder."""
    pieces = [api.upload(FRAME[start : start + 300]) for start in range(0, ROWS, 300)]
    dataset = ok(api.post("/v1/datasets", json={"concat": pieces}))["id"]
    counts = {str(bag): int(count) for bag, count in FRAME.groupby("bag").y.sum()[1:].items()}
    model = api.create(
        "models",
        dataset=dataset,
        supervision={"kind": "proportions", "bag_column": "bag", "counts": counts},
        features={"exclude": ["id", "y", "words"], "types": {"code": "category"}},
        method="two_step",
    )
    output = api.create("batch-predictions", model=model["id"], dataset=dataset, keep=["id"])["output"]
    scored = pd.read_csv(io.BytesIO(api.get(f"/v1/datasets/{output}/content?format=csv").content))
    return ok(api.get(f"/v1/models/{model['id']}/theta"))["theta"], scored


@pytest.mark.faults
@pytest.mark.parametrize("api", ["postgresql"], indirect=True)  # which is what workers on other machines would read
def test_a_job_on_dask_gives_the_local_model_and_predictions(api, postgres, tmp_path):
    theta, scored = fit_and_score(api)
    assert_array_equal(scored.id, FRAME.id)
    with (
        loopback_cluster() as dask,
        service(tmp_path, dask_scheduler=dask.scheduler_address, database_url=postgres.new_database()) as spread,
    ):
        their_theta, their_scored = fit_and_score(spread)
        assert {"call", "load", "sum"} <= {name.strip("_") for name in dask.scheduler.task_prefixes}
    assert_allclose(their_theta, theta, atol=1e-6)
    pd.testing.assert_frame_equal(their_scored, scored, atol=1e-6)
