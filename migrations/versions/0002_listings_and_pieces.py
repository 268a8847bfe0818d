"""Names and summaries, long values in pieces, and the console's sign-ins.

It only adds, so that processes of the release before can run on until they are restarted. `meanmap.store.schema`
then fills the new tables, with the code that keeps them filled.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def _owner() -> sa.Column[str]:
    return sa.Column("resource_id", sa.Text, sa.ForeignKey("resources.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "listings",
        _owner(),
        sa.Column("name", sa.Text),
        sa.Column("user_metadata", sa.JSON, nullable=False),
        sa.Column("origin", sa.Text),
        sa.Column("dataset_id", sa.Text, index=True),
        sa.Column("dataset_name", sa.Text),
        sa.Column("model_id", sa.Text, index=True),
        sa.Column("model_name", sa.Text),
        sa.Column("verdict", sa.Text),
        sa.Column("has_result", sa.Boolean, nullable=False),
        sa.Column("json_bytes", sa.BigInteger, nullable=False),
        sa.Column("search_text", sa.Text, nullable=False),
        sa.Column("facts", sa.JSON, nullable=False),
    )
    op.create_index("ix_jobs_status_serial", "jobs", ["status", "serial"])
    op.drop_index("ix_jobs_status")
    op.create_table(
        "document_pieces",
        _owner(),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "blob_pieces",
        sa.Column("name", sa.Text, sa.ForeignKey("blobs.name", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE blob_pieces ALTER content SET STORAGE EXTERNAL")  # as for `blobs`
    op.add_column("heartbeats", sa.Column("job_memory_bytes", sa.BigInteger))
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("seal", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
