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
from sqlalchemy import create_engine

from chunkchef.service.errors import ChunkChefError
from chunkchef.service.settings import Settings
from chunkchef.service.storage.store import create_key, opened_database
from chunkchef.service.storage.tables import metadata
from chunkchef.service.storage.upgrade import run_migrations
from chunkchef.v1 import job_pb2
from chunkchef.v1 import job_service_pb2 as pb
from chunkchef.v1.answer_service_pb2 import ApproveAnswerRequest, CorrectAnswerRequest, GetAnswerRequest
from chunkchef.v1.options_pb2 import MERGE_SCOPE_JOB
from chunkchef.v1.result_pb2 import JobResult
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Server, eventually
from tests.support.simulator import Simulator
from tests.support.web import Web

KEPT = sorted((Path(__file__).parent / "data_folders").glob("*.tar.xz"))


def schema_of(connection):
    """With what Alembic does not compare: defaults, keys, and the conditions of indexes."""
    tables = connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE type = 'table'").scalars().all()
    queries = [
        "SELECT * FROM alembic_version",
        "SELECT tbl_name, sql FROM sqlite_master WHERE type != 'table' AND sql IS NOT NULL",
        "SELECT name, wr FROM pragma_table_list",
        *(f"SELECT name, type, \"notnull\", dflt_value, pk FROM pragma_table_info('{it}')" for it in tables),
        *(f'SELECT "table", "from", "to", on_delete FROM pragma_foreign_key_list(\'{it}\')' for it in tables),
    ]
    return {query: set(map(tuple, connection.exec_driver_sql(query))) for query in queries}


async def test_the_migrations_add_up_to_the_schema_of_a_new_database(tmp_path):
    async with (
        opened_database(Settings(data_dir=tmp_path)) as database,
        database.transaction() as transaction,
    ):
        new = await transaction.run(schema_of)

    with create_engine("sqlite://").begin() as connection:
        run_migrations(connection)
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert schema_of(connection) == new


async def test_a_newer_versions_database_is_refused(tmp_path):
    async with opened_database(Settings(data_dir=tmp_path)):
        pass
    with closing(sqlite3.connect(tmp_path / "chunkchef.db")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(ChunkChefError, match="newer"):
        async with opened_database(Settings(data_dir=tmp_path)):
            pass


@pytest.mark.parametrize("archive", KEPT, ids=lambda path: path.name)
async def test_making_a_key_migrates_nothing_under_an_older_server(tmp_path, archive):
    def stored():
        with closing(sqlite3.connect(tmp_path / "data/chunkchef.db")) as connection:
            return set(connection.iterdump())

    with tarfile.open(archive) as packed:
        packed.extractall(tmp_path, filter="data")
    before = stored()
    await create_key(Settings(data_dir=tmp_path / "data"), "newcomer")
    assert sorted(line.split('"')[1] for line in before ^ stored()) == ["accounts", "api_keys"]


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
        answers, result = server.answers_of(finished.job.id), server.result(finished.job.id)
        assert [answer.content for answer in answers] == [each.merged_json for each in finished.merged]
        assert (
            server.answers.GetAnswer(GetAnswerRequest(id=answers[0].id)).citations
            == finished.merged[0].evidence.citations
        )
        assert server.export(finished.job.id).count(b"row-") == len(facts["rows"])
        finished.job.review.answers_to_review = sum(bool(answer.findings) for answer in answers)
        assert result == finished
        assert finished.job.id in [
            job.id for job in server.jobs.List(pb.ListJobsRequest(query="scan.pdf")).jobs
        ]
        assert server.jobs.RenderPage(
            pb.RenderPageRequest(id=finished.job.id, file=finished.ocr[1].file)
        ).data

        changes = [{"field": "rows[0].amount", "value": '"1.25"'}, {"field": "rows[1]", "remove": True}]
        corrected = server.answers.Correct(
            CorrectAnswerRequest(id=answers[0].id, etag=answers[0].etag, changes=changes)
        )
        first, _, *rest = facts["rows"]
        assert json.loads(corrected.content)["rows"] == [first | {"amount": "1.25"}, *rest]
        quotes = {citation.field: citation.quote for citation in corrected.citations}
        assert quotes["rows[1].id"] == rest[0]["id"]
        assert server.answers.Approve(ApproveAnswerRequest(id=corrected.id, etag=corrected.etag)).approved_by

        resumed = server.result(server.wait(facts["unfinished"]).id)
        assert jobs.status_of(resumed.job) == "COMPLETE"
        assert jobs.merged_rows(resumed) == facts["rows"]
        [answer] = server.answers_of(resumed.job.id)
        assert json.loads(answer.content)["rows"] == facts["rows"]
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


def go_back_to_before_answers(deployment):
    for statement in (
        *(f"DROP TABLE {table}" for table in ("answers", "kept_requests", "recipes", "slices")),
        "ALTER TABLE webhooks RENAME COLUMN event_id TO job_id",
        "DROP INDEX uploads_by_digest",
        *(f"ALTER TABLE uploads DROP COLUMN {column}" for column in ("digest", "unclaimed")),
        "UPDATE alembic_version SET version_num = '0002'",
    ):
        deployment.query(statement)


def test_every_kind_of_stored_job_gets_its_answers(deployment, simulator, web):
    [node] = deployment.start(node_timeout_seconds=2)
    files = [
        node.upload("a.csv", jobs.table(60)),
        node.upload("b.csv", jobs.table(2)),
        node.upload("c.txt", " "),
    ]
    asking = jobs.asking(simulator, chunk_budget_tokens=256) | {
        "source_urls": files,
        "prompts": ["One", "Two"],
    }
    whole_job = {"merge": {"enabled": True, "scope": MERGE_SCOPE_JOB}}
    same = [node.run(**fields).job.id for fields in (asking, asking | whole_job, {"source_urls": files})]
    unmerged, unfetched = (
        node.run(**asking | {"merge": None}).job,
        node.run(source_urls=[f"{web.url}/gone"]).job,
    )
    simulator.fault = lambda call: faults.never_answer() if "row-59" in call.chunk else None
    running = node.create(**asking)
    eventually(lambda: node.get(running.id).progress.files_done == 2)
    before = [node.answers_of(job_id) for job_id in same]
    node.kill()
    go_back_to_before_answers(deployment)
    simulator.fault = None
    node.start()

    assert [node.answers_of(job_id) for job_id in same] == before
    contents = [answer.content for answer in before[0]]
    answers = node.answers_of(unmerged.id)
    assert [answer.content for answer in answers] == contents
    assert [*map(jobs.verdict_of, answers[::2])] == [
        ("NEEDS_REVIEW", "CHUNKS_OVERLAP"),
        ("READY",),
        ("FAILED", "PART_UNREAD"),
    ]
    assert node.get(unmerged.id).review.answers_to_review == 4
    assert [answer.findings[0].message for answer in node.answers_of(unfetched.id)] == [unfetched.error]
    assert "reuseJobId" in jobs.refusal(
        "INVALID_ARGUMENT", node.jobs.Retry, pb.RetryJobRequest(id=unmerged.id)
    )
    ended = node.wait(running.id)
    assert [answer.content for answer in node.answers_of(running.id)] == contents
    assert (ended.progress.files_done, ended.review.answers_to_review) == (3, 2)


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
