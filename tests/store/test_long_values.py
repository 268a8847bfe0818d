"""No row grows past what a backup can read. The limits are shrunk here, so that ordinary values pass them."""

import os

import pytest
from sqlalchemy import JSON, LargeBinary, Text, cast, delete, func, make_url, select

from harness.service import ok
from meanmap.core.limits import MIB
from meanmap.processes import private_memory
from meanmap.store import outlines, pieces
from meanmap.store.blobs import DatabaseStore
from meanmap.store.database import Database
from meanmap.store.records import BlobPiece, DocumentPiece, Listing, Record
from meanmap.store.schema import migrate
from tests.conftest import QUICK_ON_SQLITE, new_database_url
from tests.support.in_process import in_process
from tests.support.people import customers

PIECE = 1000
ROWS = customers(600).sort_values("age").assign(bag=[f"the bag {row // 6}" for row in range(600)])
SHARES = (ROWS.churned == "yes").groupby(ROWS.bag).mean().to_dict()
TOTALS = {"kind": "proportions", "bag_column": "bag", "proportions": SHARES}


@pytest.fixture(params=QUICK_ON_SQLITE)
def own(request, tmp_path):
    with in_process(tmp_path, database_url=new_database_url(request)) as api:
        yield api


def longest(api):
    """Of the values in each column of JSON or bytes."""
    columns = [column for table in Record.metadata.tables.values() for column in table.c]
    measured = [
        cast(each, Text) if isinstance(each.type, JSON) else each
        for each in columns
        if isinstance(each.type, JSON | LargeBinary)
    ]
    with api.workspace.transaction() as session:
        return max(session.scalar(select(func.max(func.length(column)))) or 0 for column in measured)


def answers(api, model):
    paths = [f"models/{model['id']}{part}" for part in ("", "/export", "/theta")]
    paths += ["models", f"datasets/{model['dataset']}", f"datasets/{model['dataset']}/content"]
    return [api.get(f"/v1/{path}").raise_for_status().content for path in paths]


def test_long_values_are_stored_in_pieces_and_read_whole(own, monkeypatch):
    def fit():
        rows = {"rows": ROWS.drop(columns="churned").to_dict("records"), "supervision": TOTALS}
        return own.create("models", dataset=ok(own.post("/v1/datasets", json=rows))["id"], l2=0.1)

    old = fit()
    before = answers(own, old)
    assert longest(own) > 2 * PIECE

    for module, limit in ((pieces, "PIECE_BYTES"), (pieces, "OVERSIZED_BYTES"), (outlines, "BULKY_BYTES")):
        monkeypatch.setattr(module, limit, PIECE)
    with own.workspace.transaction() as session:
        session.execute(delete(Listing))  # as the first release leaves a store
    migrate(own.workspace.database)
    assert longest(own) == PIECE and answers(own, old) == before

    new = fit()
    copy = ok(own.post(f"/v1/models/{new['id']}/threshold", json={"threshold": None}))
    assert longest(own) == PIECE and copy["supervision"] == old["supervision"]
    assert answers(own, copy)[1] == before[1] and answers(own, copy)[-1] == before[-1]
    assert own.get(f"/v1/models/{copy['id']}/report").status_code == 200

    for collection in ("models", "datasets"):
        for each in ok(own.get(f"/v1/{collection}"))["data"]:
            ok(own.delete(f"/v1/{collection}/{each['id']}"))
    with own.workspace.transaction() as session:
        assert [session.scalars(select(table)).all() for table in (DocumentPiece, BlobPiece)] == [[], []]


@pytest.mark.faults
def test_a_pooled_connection_keeps_nothing_of_a_long_value(postgres, tmp_path):
    url = make_url(postgres.new_database()).set(drivername="postgresql+psycopg")
    migrate(writer := Database(url))
    (tmp_path / "part").write_bytes(bytes(60 * MIB))
    DatabaseStore(writer).put("part", tmp_path / "part")
    reader, before = DatabaseStore(Database(url)), private_memory(os.getpid())
    assert len(reader.get("part")) == 60 * MIB
    assert private_memory(os.getpid()) < before + 30 * MIB
    assert reader.older_than(0) == []
