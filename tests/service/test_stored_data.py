"""What users have stored must open in every later version."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from google.protobuf.json_format import ParseDict

from chunkchef.service.errors import ChunkChefError
from chunkchef.service.settings import Settings
from chunkchef.service.storage.store import opened_database
from chunkchef.service.storage.tables import metadata
from chunkchef.v1 import job_pb2
from chunkchef.v1 import job_service_pb2 as pb
from chunkchef.v1.result_pb2 import JobResult
from tests.support import jobs
from tests.support.server import Server, eventually
from tests.support.simulator import Simulator
from tests.support.web import Web

KEPT = sorted((Path(__file__).parent / "data_folders").glob("*.tar.xz"))


async def test_the_migrations_add_up_to_the_schema(tmp_path):
    async with (
        opened_database(Settings(data_dir=tmp_path)) as database,
        database.transaction() as transaction,
    ):
        differences = await transaction.connection.run_sync(
            lambda connection: compare_metadata(MigrationContext.configure(connection), metadata)
        )
    assert differences == []


async def test_a_newer_versions_database_is_refused(tmp_path):
    async with opened_database(Settings(data_dir=tmp_path)):
        pass
    with closing(sqlite3.connect(tmp_path / "chunkchef.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ChunkChefError, match="newer"):
        async with opened_database(Settings(data_dir=tmp_path)):
            pass


def test_a_data_folder_is_kept():
    assert KEPT


@pytest.mark.parametrize("archive", KEPT, ids=lambda path: path.name)
def test_a_kept_data_folder_opens_whole_and_its_job_resumes(tmp_path, archive):
    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    facts = json.loads((tmp_path / "facts.json").read_text())
    finished = ParseDict(facts["finished"], JobResult())
    with (
        Simulator(port=facts["provider_port"]) as simulator,
        Web(port=facts["webhook_port"]) as web,
        Server(tmp_path, "service", key=facts["key"]) as server,
    ):
        assert server.result(finished.job.id) == finished
        assert server.jobs.RenderPage(
            pb.RenderPageRequest(id=finished.job.id, file=finished.ocr[1].file)
        ).data

        resumed = server.result(server.wait(facts["unfinished"]).id)
        assert jobs.status_of(resumed.job) == "COMPLETE"
        assert jobs.merged_rows(resumed) == facts["rows"]
        progress = resumed.job.progress
        assert (progress.files_done, progress.calls_done) == (progress.files_total, progress.calls_total)
        asked = [call.chunk for call in simulator.calls]
        if archive is KEPT[-1]:
            assert asked == [facts["unanswered"]]
        else:
            # The half-answered table is cut anew. The scan's OCR and its one answer are not paid for again.
            assert all("row-" in chunk for chunk in asked)
        eventually(lambda: server.get(resumed.job.id).webhook.state == job_pb2.WEBHOOK_STATE_DELIVERED)
        assert "X-Chunkchef-Signature" in web.visits[0].headers


async def test_a_backup_in_progress_puts_off_the_scrub_and_not_the_writes(tmp_path):
    async with opened_database(Settings(data_dir=tmp_path)) as database:
        with closing(sqlite3.connect(tmp_path / "chunkchef.db")) as backup:
            backup.execute("BEGIN").execute("SELECT * FROM jobs").fetchall()
            await database.write(metadata.tables["trash"].insert(), {"key": "a", "due_at": 0})
            await database.scrub()
            assert database.needs_scrub
        await database.scrub()
        assert not database.needs_scrub
        assert (tmp_path / "chunkchef.db-wal").stat().st_size == 0
