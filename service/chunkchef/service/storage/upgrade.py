"""Brings a database to this version's schema. Nodes that start together take turns."""

from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, text

from chunkchef.service.errors import ChunkChefError
from chunkchef.service.storage.database import Database
from chunkchef.service.storage.tables import metadata

_MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATION_LOCK = 0x43484546


async def migrate(database: Database, *, only_if_new: bool = False) -> None:
    async with database.transaction() as transaction:
        if database.is_shared:
            from chunkchef.service.storage.postgres_queue import install_queue

            # Importing and planning happen inside the transaction, which a short node timeout would end.
            await transaction.execute(text("SET LOCAL idle_in_transaction_session_timeout = '5min'"))
            await transaction.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            await install_queue(transaction)
        await transaction.run(_upgrade, only_if_new)


def _upgrade(connection: Connection, only_if_new: bool) -> None:
    # Files are named REVISION_subject.py, so an up-to-date start need not import Alembic.
    known = sorted(path.name.partition("_")[0] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
    if inspect(connection).has_table("alembic_version"):
        current = connection.scalar(text("SELECT version_num FROM alembic_version"))
        if current not in known:
            raise ChunkChefError(f"the database was written by a newer ChunkChef (schema {current}); upgrade")
        if only_if_new or current == known[-1]:
            return
    elif connection.dialect.name == "sqlite":
        # Each command that runs its own server starts here, and Alembic would add a tenth to its time.
        metadata.create_all(connection)
        connection.execute(
            text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
        )
        connection.execute(text("INSERT INTO alembic_version VALUES (:version)"), {"version": known[-1]})
        return
    run_migrations(connection)


def run_migrations(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
