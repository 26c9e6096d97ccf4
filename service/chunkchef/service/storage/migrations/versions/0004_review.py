"""Adds documents' rows, what corrections need, and webhooks for other events than a job's end."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "slices",
        sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("first_row", sa.Integer, primary_key=True),
        sa.Column("start", sa.BigInteger, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    op.add_column("answers", sa.Column("first_findings", sa.LargeBinary))
    op.add_column("kept_requests", sa.Column("sealed_webhook", sa.LargeBinary))
    op.alter_column("webhooks", "job_id", new_column_name="event_id")
