"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _serial() -> sa.Column[int]:
    return sa.Column("serial", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


def _owner() -> sa.ForeignKey:
    return sa.ForeignKey("resources.id", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "resources",
        _serial(),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("result", sa.JSON, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.Column("implicit", sa.Boolean, nullable=False),
        sa.Index("ix_resources_kind", "kind", "serial"),
    )
    op.create_table(
        "documents",
        sa.Column("resource_id", sa.Text, _owner(), primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "uses",
        sa.Column("user_id", sa.Text, _owner(), primary_key=True),
        sa.Column("used_id", sa.Text, sa.ForeignKey("resources.id"), primary_key=True, index=True),
    )
    op.create_table(
        "parts",
        sa.Column("resource_id", sa.Text, _owner(), primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("blob_key", sa.Text, nullable=False, index=True),
        sa.Column("rows", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "blobs",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE blobs ALTER content SET STORAGE EXTERNAL")  # compressing costs more than it saves
    op.create_table(
        "jobs",
        _serial(),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("resource_id", sa.Text, _owner(), nullable=False, unique=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("status", sa.String(16), nullable=False, index=True),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("interruptions", sa.Integer, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("stage", sa.Text),
        sa.Column("error", sa.JSON),
        sa.Column("timings", sa.JSON, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
    )
    op.create_table(
        "idempotency_keys",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("resource_id", sa.Text, _owner(), nullable=False, index=True),
    )
    op.create_table(
        "aliases",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("model_id", sa.Text, sa.ForeignKey("resources.id"), nullable=False, index=True),
        sa.Column("move_id", sa.Text, nullable=False),
        sa.Column("moved_at", sa.Double, nullable=False),
    )
    op.create_table(
        "alias_moves",
        _serial(),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text, sa.ForeignKey("aliases.name", ondelete="CASCADE"), nullable=False, index=True),
        sa.Column("model_id", sa.Text, nullable=False),
        sa.Column("previous_id", sa.Text),
        sa.Column("forced", sa.Boolean, nullable=False),
        sa.Column("moved_at", sa.Double, nullable=False),
    )
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, unique=True),
        sa.Column("scopes", sa.JSON, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked_at", sa.Double),
    )
    op.create_table(
        "heartbeats",
        sa.Column("worker_id", sa.Text, primary_key=True),
        sa.Column("beat_at", sa.Double, nullable=False),
        sa.Column("queues", sa.JSON, nullable=False),
    )
