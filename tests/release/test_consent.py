"""The promises about a yes hold for a package that the first release generated, too."""

import asyncio

import pytest

from flowc.build import import_package
from flowc_runtime import SetSlot, StartFlow
from flowc_runtime.spec.program import Program
from tests.release.bank import RELEASE, texts

pytestmark = pytest.mark.anyio

YES = SetSlot("sure", True)


@pytest.fixture
async def bot(bank):
    async with bank.open() as bot:
        start = [StartFlow("pay"), SetSlot("recipient", "Ann"), SetSlot("amount", 50)]
        await bot.send("ada", commands=start)
        yield bot


@pytest.fixture
def say(bot):
    async def say(*commands):
        return texts(await bot.send("ada", commands=commands))

    return say


async def test_another_flows_answer_was_only_borrowed(bank, say):
    await say(YES, StartFlow("fees"), SetSlot("amount", 900))
    await say(StartFlow("pay"))
    await say(YES)
    assert bank.paid == [("Ann", 50)]


async def test_the_applications_change_meets_the_rejection(bank, bot, say):
    await bot.set_slots("ada", {"amount": 900})
    assert ((await say(YES))[-2:], bank.paid) == (["The limit is 100.", "How much?"], [])


async def test_a_change_to_what_the_question_only_showed_asks_it_again(bank, bot, say):
    await bot.set_slots("ada", {"total": 99})
    assert ((await say(YES))[-1].startswith("Send 50 to Ann"), bank.paid) == (True, [])


async def test_a_yes_sent_before_the_question_changed_confirms_nothing(bank, say):
    _, second = await asyncio.gather(say(SetSlot("amount", 90)), say(YES))
    assert (second[-1], bank.paid) == ("Send 90 to Ann, for 92 in all?", [])


async def test_a_model_sets_only_what_it_is_offered(bank, bot):
    bank.model.script("set slot toured true\nset slot gift 5")
    slots = (await bot.send("ada", "some words")).slots
    assert (slots.toured, slots.gift) == (False, None)


def test_a_dry_run_tells_what_its_steps_call_send_and_link_to():
    program = Program(import_package(RELEASE / "bank").__name__)
    pay = program.flow("pay").steps.values()
    assert [(step.calls, step.sends) for step in pay if step.calls] == [
        ("quote", ("amount",)),
        ("transfer", ("recipient", "amount")),
        ("send_receipt", ()),
    ]
    assert program.outlines.offered("tour") == {"branch"}
