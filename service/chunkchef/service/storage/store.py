"""Opens all of storage from the settings."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from chunkchef.service.errors import ChunkChefError
from chunkchef.service.settings import Settings
from chunkchef.service.storage.accounts import Accounts
from chunkchef.service.storage.admission import Admission
from chunkchef.service.storage.blobs import Blobs, FolderBlobs
from chunkchef.service.storage.claims import JobClaims, refill
from chunkchef.service.storage.database import Database
from chunkchef.service.storage.erasure import Eraser
from chunkchef.service.storage.events import Events
from chunkchef.service.storage.folders import scratch_folder, sole_service
from chunkchef.service.storage.job_reader import JobReader
from chunkchef.service.storage.journal import Journal
from chunkchef.service.storage.kept_requests import KeptRequests
from chunkchef.service.storage.queue import MemoryQueue, Queue
from chunkchef.service.storage.reviews import Reviews
from chunkchef.service.storage.sealing import Sealer, check_secret_key, folder_secret_key
from chunkchef.service.storage.sqlite import open_sqlite
from chunkchef.service.storage.sqlite_file import SqliteFile
from chunkchef.service.storage.stored_answers import StoredAnswers
from chunkchef.service.storage.stored_recipes import StoredRecipes
from chunkchef.service.storage.upgrade import migrate
from chunkchef.service.storage.uploads import Uploads
from chunkchef.service.storage.webhook_outbox import WebhookOutbox
from chunkchef.service.storage.write_probe import probe_writes


def _open_blobs(url: str, data_dir: Path, scratch: Path) -> Blobs:
    if url.startswith("s3://"):
        from chunkchef.service.storage.bucket import BucketBlobs

        return BucketBlobs(url, scratch)
    folder = url.removeprefix("file://")
    if "://" in folder:
        raise ChunkChefError("CHUNKCHEF_STORAGE_URL must be a folder or start with s3://")
    return FolderBlobs(Path(folder or data_dir / "files").absolute())


class Store:
    def __init__(
        self, settings: Settings, database: Database, events: Events, queue: Queue, scratch: Path
    ) -> None:
        key = settings.secret_key
        self.database = database
        self.events = events
        self.queue = queue
        self.scratch = scratch
        self.sealer = Sealer(key.get_secret_value() if key else folder_secret_key(settings.data_dir))
        self.blobs = _open_blobs(settings.storage_url, settings.data_dir, scratch)
        self.accounts = Accounts(database, events)
        self.uploads = Uploads(database, self.blobs)
        self.admission = Admission(database, queue, self.sealer, settings.limits)
        self.claims = JobClaims(database, queue, events)
        self.journal = Journal(database, queue, events)
        self.job_reader = JobReader(database)
        self.kept_requests = KeptRequests(database, self.sealer)
        self.answers = StoredAnswers(database)
        self.reviews = Reviews(database, queue)
        self.recipes = StoredRecipes(database)
        self.outbox = WebhookOutbox(database, queue)
        self.eraser = Eraser(database, self.blobs, queue)

    @property
    def can_write(self) -> bool:
        return not (self.database.is_unwritable or self.journal.is_failing)


@asynccontextmanager
async def opened_database(settings: Settings, *, keep_schema: bool = False) -> AsyncIterator[Database]:
    if settings.is_cluster:
        # SQLAlchemy's asyncio half loads its whole ORM, which a command on SQLite would wait for.
        from chunkchef.service.storage.postgres import open_postgres, refuse_transaction_pooling

        await refuse_transaction_pooling(settings.plain_database_url, settings.node_timeout_seconds)
        database = open_postgres(settings.plain_database_url, settings.node_timeout_seconds)
    else:
        settings.sqlite_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = open_sqlite(settings.sqlite_path)
    try:
        await migrate(database, only_if_new=keep_schema)
        yield database
    finally:
        await database.close()


@asynccontextmanager
async def opened_store(settings: Settings) -> AsyncIterator[Store]:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    events = Events(is_shared=settings.is_cluster)
    queue: Queue
    async with AsyncExitStack() as stack:
        if not settings.is_cluster:
            settings.sqlite_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            stack.enter_context(sole_service(settings.sqlite_path))
            SqliteFile(settings.sqlite_path).make_room_to_start()
        database = await stack.enter_async_context(opened_database(settings))
        if settings.is_cluster:
            from chunkchef.service.storage.postgres import connect_postgres
            from chunkchef.service.storage.postgres_queue import PostgresQueue

            queue = PostgresQueue(events, settings.node_timeout_seconds)
            listening = events.listen(
                lambda: connect_postgres(settings.plain_database_url, settings.node_timeout_seconds)
            )
            stack.callback(asyncio.create_task(listening).cancel)
        else:
            queue = MemoryQueue(events)
            await refill(queue, database)
        store = Store(
            settings, database, events, queue, stack.enter_context(scratch_folder(settings.data_dir))
        )
        stack.push_async_callback(store.journal.close)
        await check_secret_key(database, store.sealer)
        await store.blobs.check()
        if database.file:
            await asyncio.to_thread(database.file.make_shrinkable)
            await database.scrub()
            await asyncio.to_thread(database.file.keep_reserve)
            await probe_writes(database)
        yield store


async def create_key(settings: Settings, account: str) -> str:
    """Works beside a running service. That may be an older one, whose jobs a migration would break."""
    async with opened_database(settings, keep_schema=True) as database:
        accounts = Accounts(database, Events(is_shared=settings.is_cluster))
        return (await accounts.create_key(await accounts.ensure(account), "")).key
