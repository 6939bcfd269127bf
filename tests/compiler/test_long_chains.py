"""Flows share their long lists of slots, so that a chain of calls stays linear."""

import random

import pytest

from flowc.emit import emit
from flowc.resolve import flows
from flowc_runtime import SetSlot, StartFlow
from tests.support.projects import build, resolved, write_project


def project(steps):
    count = len(steps)
    slots = ", ".join(f"s{n}: {{type: text}}" for n in range(count))
    responses = ", ".join(f"utter_ask_s{n}: [{{text: Q{n}}}]" for n in range(count))
    each = (f"f{n}: {{description: d, steps: [{', '.join(steps[n])}]}}" for n in range(count))
    return f"slots: {{{slots}}}\nresponses: {{{responses}}}\nflows: {{{', '.join(each)}}}"


def chain(count):
    calls = [[f"call: f{n}"] for n in range(1, count)] + [[]]
    return project([[f"collect: s{n}", *calls[n]] for n in range(count)])


def test_the_index_of_a_chain_grows_in_step_with_it(tmp_path):
    short, long = (
        emit(resolved(write_project(tmp_path, chain(n))))["index.py"] for n in (100, 400)
    )
    assert len(long) < 4 * len(short)


@pytest.mark.anyio
async def test_the_first_flow_of_a_chain_takes_and_resets_the_slots_of_the_last(tmp_path):
    async with build(tmp_path, chain(70)).open() as bot:
        reply = await bot.send("a", commands=[StartFlow("f0"), SetSlot("s69", "early")])
        assert reply.slots.s69 == "early"
        reply = await bot.send("a", commands=[SetSlot(f"s{n}", "x") for n in range(69)])
        assert reply.slots.s0 is reply.slots.s69 is None


@pytest.mark.parametrize("seed", range(4))
def test_shared_lists_hold_what_plain_ones_do(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    kinds = "collect: s%d", "{collect: s%d, reset_after_flow_ends: false}", "set_slots: [s%d: a]"
    steps = [
        [chance.choice([*kinds, "call: f%d"]) % chance.randrange(12) for _ in range(4)]
        for _ in range(12)
    ]

    def lists(longest):
        monkeypatch.setattr(flows, "LONGEST_PLAIN_LIST", longest)
        entries = build(tmp_path / str(longest), project(steps)).program.entries
        has_shared = "SlotList" in (tmp_path / str(longest) / "compiled/index.py").read_text()
        assert has_shared == (longest < 12)
        return {id: ([*entry.collects], [*entry.resets]) for id, entry in entries.items()}

    assert lists(0) == lists(2) == lists(64)
