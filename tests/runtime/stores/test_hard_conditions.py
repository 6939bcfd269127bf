"""Databases that are behind a pooler, read-only or full."""

import asyncio

import pytest

from flowc_runtime.errors import StoreError
from flowc_runtime.host.store_urls import open_url
from tests.runtime.stores.conftest import databases, only, put
from tests.support.postgres import PGBOUNCER

pytestmark = pytest.mark.anyio


@pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")
async def test_pgbouncer_in_transaction_mode(cluster):
    async def talk(store, id):
        for turn in range(20):
            await put(store, id, turn=turn)
        return (await store.read(id)).slots["turn"]

    with cluster.bouncer() as url:
        store = await open_url(f"{url}?lease_seconds=0.4")
        try:
            slow = await store.lease("slow")
            turns = await asyncio.gather(*(talk(store, f"bounced {n}") for n in range(10)))
            assert turns == [19] * 10
            await slow.save()
        finally:
            await store.close()


@databases
async def test_a_probe_leaves_nothing_behind(connect):
    store = await connect()
    await store.probe()
    assert await store.recent("", 10) == []


@only("postgresql")
async def test_a_read_only_database_fails_the_probe(url, connect):
    await connect()
    read_only = url.replace("options=", "options=-cdefault_transaction_read_only%3Don%20")
    store = await open_url(read_only)
    try:
        assert await store.read("ada") is None
        with pytest.raises(StoreError, match="read-only"):
            await store.probe()
    finally:
        await store.close()


@only("sqlite")
async def test_a_full_file_fails_the_probe_until_there_is_room(connect):
    store = await connect()
    await put(store, "ada")
    store._db.execute("PRAGMA max_page_count = 1")  # as small as it can be
    with pytest.raises(StoreError, match="full"):
        await store.probe()
    store._db.execute("PRAGMA max_page_count = 1000")
    await store.probe()
