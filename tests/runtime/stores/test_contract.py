"""What every store does."""

import asyncio
import json
import random
import time

import pytest

from flowc_runtime import LeaseLost
from flowc_runtime.engine.state import MAX_HISTORY, Frame
from tests.runtime.stores.conftest import put, write_entry

pytestmark = [
    pytest.mark.anyio,
    pytest.mark.parametrize("url", ["memory", "sqlite", "postgresql"], indirect=True),
]


async def test_a_new_conversation_exists_once_it_is_saved(connect):
    store = await connect()
    lease = await store.lease("ada")
    assert (lease.state.status, lease.waited) == ("new", False)
    assert await store.read("ada") is None
    await lease.release()
    assert await store.read("ada") is None

    await put(store, "ada", city="Oslo")
    assert (await store.read("ada")).slots == {"city": "Oslo"}
    assert await store.read("Ada") is None


@pytest.mark.parametrize("id", ["'; DROP TABLE x; --", "%s ?", "größe/😀", "x" * 255])
async def test_any_text_comes_back_as_it_was(connect, id):
    store = await connect()
    slots = {"text": "nul \0, surrogate \ud800, \\u0000", "big": 2**70, "all": [{}, 0.1]}
    await put(store, id, **slots)
    assert (await store.read(id)).slots == slots


async def test_an_id_that_a_database_could_not_hold_is_refused(connect):
    store = await connect()
    for id in ("", "a\0b", "\ud800", "x" * 256):
        with pytest.raises(ValueError, match="1 to 255 printable"):
            await store.lease(id)
        assert await store.read(id) is None


async def test_a_checkpoint_saves_and_keeps_the_lease(connect):
    store = await connect()
    lease = await store.lease("ada")
    lease.state.slots["step"] = 1
    await lease.checkpoint()
    assert (await store.read("ada")).slots == {"step": 1}

    second = asyncio.create_task(store.lease("ada"))
    await asyncio.sleep(0.05)
    assert not second.done()
    lease.state.slots["step"] = 2
    await lease.save()
    assert ((await second).state.slots, (await second).waited) == ({"step": 2}, True)


@pytest.mark.parametrize("ending", ["save", "release"])
async def test_a_lease_that_was_given_up_touches_nothing(connect, ending):
    store = await connect()
    first = await store.lease("ada")
    await getattr(first, ending)()
    second = await store.lease("ada")
    for write in (first.checkpoint, first.save):
        with pytest.raises(LeaseLost):
            await write()
    await first.release()

    third = asyncio.create_task(store.lease("ada"))
    await asyncio.sleep(0.05)
    assert not third.done()
    await second.save()
    await third


async def test_turns_take_their_turn_in_order_of_arrival(connect):
    store = await connect()

    async def append(number):
        lease = await store.lease("ada")
        seen = lease.state.slots.get("order", [])
        await asyncio.sleep(0)
        lease.state.slots["order"] = [*seen, number]
        await lease.save()

    await asyncio.gather(*map(append, range(30)))
    assert (await store.read("ada")).slots["order"] == list(range(30))
    assert not store._queues


@pytest.mark.parametrize("at_handover", [False, True])
async def test_a_waiter_that_gives_up_leaves_no_lock_behind(connect, at_handover):
    store = await connect()
    lease = await store.lease("ada")
    quitter = asyncio.create_task(store.lease("ada"))
    patient = asyncio.create_task(put(store, "ada", city="Oslo"))
    await asyncio.sleep(0)
    if not at_handover:
        quitter.cancel()
    await lease.save()
    quitter.cancel()
    await asyncio.wait_for(patient, 30)
    assert quitter.cancelled()
    assert not store._queues


async def test_more_slow_turns_than_connections_hold_up_nobody(connect):
    store = await connect()
    for number in range(30):
        await (await store.lease(f"slow {number}")).checkpoint()
    await asyncio.wait_for(put(store, "ada", city="Oslo"), 30)
    assert (await store.read("ada")).slots == {"city": "Oslo"}


async def test_deleting_waits_for_the_turn_in_progress(connect):
    store = await connect()
    assert not await store.delete("ada")
    lease = await store.lease("ada")
    deleting = asyncio.create_task(store.delete("ada"))
    await asyncio.sleep(0.05)
    lease.state.history += [{"event": "user", "text": "private"} for _ in range(40)]
    await lease.save()
    assert await deleting
    assert await store.read("ada") is None
    assert (await store.lease("ada")).state.history == []


async def test_conversations_with_an_agent_at_work_are_listed(connect):
    store = await connect()
    await put(store, "idle")
    for status, listed in (("working", ["ada"]), ("waiting", [])):
        lease = await store.lease("ada")
        lease.state.stack[:] = [Frame(1, "repair", True, False, {})]
        lease.state.stack[0].agents["workshop"] = {"status": status}
        await lease.save()
        assert await store.working() == listed


async def test_an_old_conversation_expires(connect):
    store = await connect(f"expire_days={0.2 / 86400}")
    lease = await store.lease("ada")
    lease.state.slots["city"] = "Oslo"
    lease.state.history += [{"event": "user", "text": "old"} for _ in range(40)]
    await lease.save()
    await asyncio.sleep(0.25)
    assert await store.read("ada") is None
    state = (await store.lease("ada")).state
    assert (state.slots, state.history) == ({}, [])


async def test_the_history_is_what_the_last_turn_left(connect, url):
    stores = [await connect()]
    if not url.startswith("memory"):
        stores.append(await connect())
    chance, expected = random.Random(7), []
    for turn in range(150):
        store = stores[0] if chance.random() < 0.8 else stores[-1]
        lease = await store.lease("ada")
        history = lease.state.history
        assert history == expected
        if turn in (60, 61, 130):
            history.clear()
        count = chance.choice([1, 2, 3, 16, 40])
        history += [{"event": "user", "text": f"{turn} {n}"} for n in range(count)]
        if chance.random() < 0.3:
            await lease.checkpoint()
            history[-count]["text"] = "reworded"
        del history[:-MAX_HISTORY]
        expected = json.loads(json.dumps(history))
        await lease.save()
        assert (await store.read("ada")).history == expected


async def test_a_journal_has_each_saved_entry_once_and_in_order(connect):
    store = await connect()
    await put(store, "ada")
    assert await store.journal("ada", 0, 10) == []
    await store.prepare_journal()
    await store.prepare_journal()
    for number in range(1, 6):
        lease = await store.lease("ada")
        lease.state.history += [{"event": "user", "text": "fills pages"} for _ in range(9)]
        await lease.checkpoint()
        await lease.save(f"entry {number} %s")
        with pytest.raises(LeaseLost):
            await lease.save("too late")
        await put(store, "ada")
    await write_entry(store, "bob", "his")

    assert await store.journal("ada", 0, 10) == [(n, f"entry {n} %s") for n in range(1, 6)]
    assert [number for number, _ in await store.journal("ada", 2, 2)] == [3, 4]
    assert await store.journal("bob", 0, 10) == [(1, "his")]
    for id in ("nobody", "a\0b"):
        assert await store.journal(id, 0, 10) == []


async def test_a_journal_is_deleted_with_its_conversation(connect):
    store = await connect()
    await store.prepare_journal()
    await write_entry(store, "ada", "old")
    await store.delete("ada")
    await write_entry(store, "ada", "new")
    assert await store.journal("ada", 0, 10) == [(1, "new")]


async def test_a_journal_expires_with_its_conversation(connect, monkeypatch):
    store = await connect("expire_days=1")
    await store.prepare_journal()
    await write_entry(store, "ada", "old")
    later = time.time() + 2 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert await store.journal("ada", 0, 10) == []
    await write_entry(store, "ada", "new")
    assert await store.journal("ada", 0, 10) == [(1, "new")]


async def test_recent_conversations_are_listed_by_prefix(connect):
    store = await connect()
    for id in ("a2a_1", "a2a_2", "a2ax", "A2A_3", "a2a_ü", "a2a_1"):
        await put(store, id)
    await store.lease("a2a_unsaved")
    assert await store.recent("a2a_", 10) == ["a2a_1", "a2a_ü", "a2a_2"]
    assert await store.recent("", 1) == ["a2a_1"]
