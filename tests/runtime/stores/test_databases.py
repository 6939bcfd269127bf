"""What the stores that several processes can share do besides."""

import asyncio
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

from flowc_runtime import LeaseLost, StoreError
from flowc_runtime.engine.state import MAX_HISTORY
from flowc_runtime.host.store_urls import open_url
from flowc_runtime.stores import database
from tests.runtime.stores.conftest import databases, only, put, write_entry
from tests.support.postgres import own_schema

pytestmark = pytest.mark.anyio

# It blocks its event loop while it waits for a line, as a careless action would.
HOLDER = """
import asyncio, sys
from flowc_runtime import LeaseLost
from flowc_runtime.host.store_urls import open_url

async def main():
    store = await open_url(sys.argv[1])
    lease = await store.lease("ada")
    lease.state.slots["by"] = "the checkpoint"
    await lease.checkpoint()
    input("held\\n")
    lease.state.slots["by"] = "the holder"
    try:
        await lease.save()
        print("saved")
    except LeaseLost:
        print("lost")
    await store.close()

asyncio.run(main())
"""


@contextmanager
def holder(url, lease_seconds=1):
    if url.startswith("postgresql"):
        url += f"&lease_seconds={lease_seconds}"
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, url],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert process.stdout.readline() == "held\n"
            yield process
        finally:
            process.kill()


def sql(url, statement):
    if url.startswith("sqlite"):
        path = url.removeprefix("sqlite:///").partition("?")[0]
        connection = sqlite3.connect(path, isolation_level=None)
    else:
        connection = pytest.importorskip("psycopg").connect(url, autocommit=True)
    with closing(connection):
        cursor = connection.execute(statement)
        return cursor.description and cursor.fetchall()


@databases
async def test_replicas_that_start_together_and_share_a_conversation_lose_no_turn(connect):
    async def count(store):
        for _ in range(15):
            lease = await store.lease("ada")
            seen = lease.state.slots.get("count", 0)
            await asyncio.sleep(0.001)
            lease.state.slots["count"] = seen + 1
            await lease.save()

    stores = await asyncio.gather(connect(), connect(), connect())
    await asyncio.gather(*map(count, stores))
    assert (await stores[0].read("ada")).slots == {"count": 45}


@databases
async def test_what_was_not_saved_is_not_seen_again(connect):
    store = await connect()
    await put(store, "ada", city="Oslo")
    lease = await store.lease("ada")
    lease.state.slots["city"] = "Rome"
    await lease.release()
    assert (await store.lease("ada")).state.slots == {"city": "Oslo"}


@databases
async def test_a_replica_notices_that_a_conversation_was_deleted_and_begun_again(connect):
    one, other = await connect(), await connect()
    await put(one, "ada", city="Oslo")
    await other.delete("ada")
    await put(other, "ada", town="Bath")
    assert (await one.lease("ada")).state.slots == {"town": "Bath"}


@databases
async def test_a_killed_holder_frees_the_conversation_at_its_checkpoint(connect, url):
    store = await connect()
    with holder(url) as process:
        waiting = asyncio.create_task(store.lease("ada"))
        await asyncio.sleep(0.05)
        await put(store, "someone else")
        assert not waiting.done()
        process.kill()
        lease = await asyncio.wait_for(waiting, 10)
    assert (lease.state.slots, lease.waited) == ({"by": "the checkpoint"}, True)


@databases
async def test_a_slow_holder_keeps_the_conversation(connect, url):
    store = await connect()
    with holder(url, lease_seconds=2) as process:
        waiting = asyncio.create_task(store.lease("ada"))
        await asyncio.sleep(3)
        assert process.communicate("\n")[0] == "saved\n"
    assert (await waiting).state.slots == {"by": "the holder"}


@only("postgresql")
async def test_a_frozen_holder_loses_the_conversation_and_cannot_write(connect, url):
    store = await connect()
    with holder(url) as process:
        process.send_signal(signal.SIGSTOP)
        lease = await asyncio.wait_for(store.lease("ada"), 10)
        process.send_signal(signal.SIGCONT)
        assert process.communicate("\n")[0] == "lost\n"
    assert (await store.read("ada")).slots == {"by": "the checkpoint"}
    await lease.save()


@only("sqlite")
async def test_a_holder_whose_lock_file_was_removed_cannot_write(connect, url, tmp_path):
    with holder(url) as process:
        (tmp_path / "store.db-locks").unlink()
        store = await connect()
        await put(store, "ada", by="the successor")
        assert process.communicate("\n")[0] == "lost\n"
    assert (await store.read("ada")).slots == {"by": "the successor"}


@only("sqlite")
async def test_waiting_for_another_writer_does_not_block_the_loop(connect, tmp_path):
    store = await connect()
    with closing(sqlite3.connect(tmp_path / "store.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        saving = asyncio.create_task(put(store, "ada", city="Oslo"))
        await asyncio.sleep(0.05)
        assert not saving.done()
    await saving
    assert (await store.read("ada")).slots == {"city": "Oslo"}


@only("sqlite")
async def test_sqlite_is_private_in_wal_mode_and_as_careful_as_asked(connect, tmp_path):
    for options, level in (("", 2), ("synchronous=NORMAL", 1)):
        store = await connect(options)
        assert store._select("PRAGMA synchronous") == [(level,)]
    assert store._select("PRAGMA journal_mode") == [("wal",)]
    assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


async def test_a_turn_outlives_a_crash_of_postgresql(cluster):
    with own_schema(cluster.url) as url:
        patient = await open_url(f"{url}&retry_seconds=60")
        hasty = await open_url(f"{url}&retry_seconds=0")
        lease = await patient.lease("ada")
        lease.state.slots["paid"] = True
        cluster.crash()
        try:
            saving = asyncio.create_task(lease.save())
            with pytest.raises(StoreError, match="PostgreSQL"):
                await hasty.lease("bob")
        finally:
            await asyncio.to_thread(cluster.start)
        await saving
        assert (await patient.read("ada")).slots == {"paid": True}
        assert not hasty._queues
        await asyncio.gather(patient.close(), hasty.close())


@only("postgresql")
async def test_a_statement_that_hangs_fails_its_turn(connect, url, monkeypatch):
    store = await connect("retry_seconds=0")
    with monkeypatch.context() as hasty, pytest.importorskip("psycopg").connect(url) as other:
        hasty.setattr("flowc_runtime.stores.postgres._STATEMENT_SECONDS", 0)
        other.execute("LOCK flowc_conversations")
        with pytest.raises(StoreError, match="PostgreSQL"):
            await store.lease("ada")
    assert not store._queues


@only("postgresql")
async def test_a_write_whose_answer_was_lost_is_sent_again_harmlessly(connect):
    store, other = await connect(), await connect()
    lease = await store.lease("ada")
    lease.state.history += [{"event": "user", "text": str(n)} for n in range(40)]
    change = lease.conversation.change(final=True)
    assert await store._write(lease, change, 77, True)
    successor = await other.lease("ada")
    assert await store._write(lease, change, 77, True)
    await successor.save()
    assert (await other.read("ada")).history == lease.state.history
    with pytest.raises(LeaseLost):
        await lease.save()


@databases
async def test_expired_rows_are_deleted_unless_a_turn_has_them(connect, url):
    store = await connect()
    for id in ("old", "held", "recent"):
        lease = await store.lease(id)
        lease.state.history += [{"event": "user", "text": id} for _ in range(16)]
        await lease.save()
    sql(url, "UPDATE flowc_conversations SET saved = 1 WHERE id <> 'recent'")
    await store.lease("held")
    await store._sweep(time.time() - 3600)
    for table in ("flowc_conversations", "flowc_history"):
        assert sql(url, f"SELECT id FROM {table} ORDER BY id") == [("held",), ("recent",)]


@databases
async def test_the_sweep_runs_by_itself(connect, url):
    await put(await connect(f"expire_days={0.1 / 86400}"), "ada")
    async with asyncio.timeout(30):
        while sql(url, "SELECT id FROM flowc_conversations"):
            await asyncio.sleep(0.05)


@databases
async def test_a_long_conversation_neither_grows_nor_rewrites_its_history(connect, url):
    store = await connect()
    for turn in range(200):
        lease = await store.lease("ada")
        lease.state.history += [{"event": "user", "text": f"<{turn}>"} for _ in range(3)]
        del lease.state.history[:-MAX_HISTORY]
        await lease.save()
    [(row,)] = sql(url, "SELECT state FROM flowc_conversations")
    assert row.count("<") < 16
    pages = sql(url, "SELECT messages FROM flowc_history")
    assert sum(page.count("<") for (page,) in pages) < MAX_HISTORY + 16


@only("sqlite")
async def test_the_cache_is_bounded(connect, monkeypatch):
    monkeypatch.setattr(database, "CACHED", 5)
    store = await connect()
    for number in range(20):
        await put(store, str(number), number=number)
    assert len(store._cache) == 5
    assert (await store.lease("0")).state.slots == {"number": 0}


@databases
@pytest.mark.parametrize(
    ("state", "cause"), [("{oops", "damaged"), ('{"version": 99}', "format 99")]
)
async def test_a_row_that_cannot_be_read_is_kept_until_deleted(connect, url, state, cause):
    await put(await connect(), "ada")
    sql(url, f"UPDATE flowc_conversations SET state = '{state}'")
    store = await connect()
    with pytest.raises(StoreError, match=cause):
        await store.lease("ada")
    assert sql(url, "SELECT state FROM flowc_conversations") == [(state,)]
    assert await store.delete("ada")


@only("postgresql")
async def test_an_entry_that_is_sent_again_is_kept_once(connect):
    store, other = await connect(), await connect()
    await store.prepare_journal()
    lease = await store.lease("ada")
    change = lease.conversation.change(final=True, entry="paid")
    assert await store._write(lease, change, 77, True)
    await other.lease("ada")
    assert await store._write(lease, change, 77, True)
    assert await other.journal("ada", 0, 10) == [(1, "paid")]


@databases
async def test_an_entry_that_cannot_be_written_takes_the_state_with_it(connect, url):
    store = await connect()
    await store.prepare_journal()
    await write_entry(store, "ada", "first", city="Oslo")
    sql(url, "ALTER TABLE flowc_journal RENAME COLUMN entry TO gone")
    with pytest.raises(StoreError):
        await write_entry(store, "ada", "second", city="Rome")
    assert (await store.lease("ada")).state.slots == {"city": "Oslo"}


@databases
async def test_whoever_deletes_a_conversations_row_deletes_its_journal(connect, url):
    store = await connect()
    await store.prepare_journal()
    for id in ("ada", "bob"):
        await write_entry(store, id, "said")
    sql(url, "DELETE FROM flowc_conversations WHERE id = 'ada'")
    assert sql(url, "SELECT id FROM flowc_journal") == [("bob",)]


@databases
async def test_a_reader_makes_nothing_and_deletes_nothing(connect, url, tmp_path):
    with pytest.raises(StoreError, match="No such file|no tables"):
        await open_url(url, read_only=True)
    assert list(tmp_path.iterdir()) == []
    await put(await connect("expire_days=0"), "ada", city="Oslo")
    sql(url, "UPDATE flowc_conversations SET saved = 1")
    reader = await open_url(url, read_only=True)
    assert (await reader.read("ada")).slots == {"city": "Oslo"}
    await reader.close()
    reader = await open_url(f"{url}&expire_days={0.01 / 86400}", read_only=True)
    await asyncio.sleep(0.2)
    assert await reader.read("ada") is None
    await reader.close()
    assert sql(url, "SELECT id FROM flowc_conversations") == [("ada",)]
