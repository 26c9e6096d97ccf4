"""Transactions on SQLite, whose writes wait for the next trip to their thread."""

import asyncio
import threading

import pytest
from sqlalchemy import exc, insert, select

from chunkchef.service.storage.sqlite import open_sqlite
from chunkchef.service.storage.tables import trash

KEYS = select(trash.c.key).order_by(trash.c.key)


def on_database(folder, steps):
    """The keys that are stored after `steps` and one more write."""

    async def run():
        database = open_sqlite(folder / "test.db")
        try:
            async with database.transaction() as transaction:
                await transaction.run(trash.create)
            await steps(database)
            await database.write(*adding("last"))
            return [row.key for row in await database.read(KEYS)]
        finally:
            await database.close()

    return asyncio.run(run())


def adding(key):
    return insert(trash), {"key": key, "due_at": 0}


def test_a_transaction_sees_its_own_writes_and_others_do_only_after_the_commit(tmp_path):
    async def steps(database):
        async with database.transaction() as transaction:
            await transaction.execute(*adding("a"))
            assert await transaction.execute(KEYS) == [("a",)]
            assert await database.read(KEYS) == []
            await transaction.execute(*adding("b"))

    assert on_database(tmp_path, steps) == ["a", "b", "last"]


def test_a_write_that_fails_at_the_commit_takes_the_others_with_it(tmp_path):
    outcomes = []

    async def write_twice(database):
        async with database.transaction() as transaction:
            transaction.after_commit.append(lambda: outcomes.append("committed"))
            transaction.after_failure.append(lambda: outcomes.append("failed"))
            for key in "aba":
                await transaction.execute(*adding(key))

    async def steps(database):
        with pytest.raises(exc.IntegrityError):
            await write_twice(database)

    assert on_database(tmp_path, steps) == ["last"]
    assert outcomes == ["failed"]


def test_a_transaction_that_is_cancelled_in_mid_statement_leaves_nothing_for_the_next(tmp_path):
    began, may_end = threading.Event(), threading.Event()

    async def write(database):
        async with database.transaction() as transaction:
            await transaction.execute(*adding("a"))
            await transaction.run(lambda _: (began.set(), may_end.wait()))

    async def steps(database):
        task = asyncio.create_task(write(database))
        await asyncio.to_thread(began.wait)
        # The second breaks off the wait for the rollback.
        for _ in range(2):
            task.cancel()
            await asyncio.sleep(0.01)
        may_end.set()
        assert task.cancelled()

    assert on_database(tmp_path, steps) == ["last"]


def test_a_cancelled_read_does_not_hold_up_the_next(tmp_path, monkeypatch):
    has_begun, may_end, slow = threading.Event(), threading.Event(), select(trash.c.due_at)

    def rows_of(connection, statement, parameters):
        if statement is slow:
            has_begun.set()
            assert may_end.wait(10)
        return connection.execute(statement, parameters).all()

    async def steps(database):
        monkeypatch.setattr("chunkchef.service.storage.sqlite.rows_of", rows_of)
        reading = asyncio.create_task(database.read(slow))
        await asyncio.to_thread(has_begun.wait)
        reading.cancel()
        await asyncio.wait([reading])
        try:
            assert await asyncio.wait_for(database.read(KEYS), 5) == []
        finally:
            may_end.set()

    assert on_database(tmp_path, steps) == ["last"]
