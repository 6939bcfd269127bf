"""`flowc journal --as-test`."""

import asyncio
import shutil

import pytest

from flowc.cli import main
from flowc_runtime import CallError, SetSlot, StartFlow
from tests.runtime.journal.conftest import CARD, PIN, Bank, let_time_pass, pay

pytestmark = pytest.mark.anyio


@pytest.fixture
def save(tmp_path, capsys):
    """The test's text, whether `flowc test` passes it, and the command's warnings."""

    def run(root):
        file = tmp_path / "tests/complaint.yml"
        store = f"sqlite:///{tmp_path}/bank.db"
        capsys.readouterr()
        assert main(["journal", "ada", str(root), "--store", store, "--as-test", str(file)]) == 0
        warnings = capsys.readouterr().err
        return file.read_text(), main(["test", str(root), "--tests", str(file)]) == 0, warnings

    return lambda root: asyncio.to_thread(run, root)


async def test_sessions_the_applications_slots_and_failures_are_replayed(public, opened, save):
    bot = await opened(public, tools={"bank": (bank := Bank())})
    await bot.set_slots("ada", {"salary": 5})
    await pay(bot, channel="rest", metadata={"app": "phone"})
    await bot.send("ada", "/StartFlow(loan)")
    let_time_pass(bot, 86400)
    await bot.send("ada", PIN, metadata={"app": "web"})
    await bot.set_slots("ada", {"card": CARD})
    bank.failure = CallError("the bank is down")
    await bot.send("ada", "pay", commands=[StartFlow("pay")])
    await bot.send("ada", "yes")
    text, passes, warnings = await save(public.root)
    assert (passes, warnings) == (True, "")
    for part in ("session_expires", "the bank is down", f"bot: Charge {CARD}?", "app: web"):
        assert part in text


async def test_stand_ins_are_refused_and_accepted_as_the_values_were(private, opened, save):
    bot = await opened(private)
    other = "4012888888881881"
    for text in ("/StartFlow(pay)", "4012 88", "/SetSlots(card=4012-8)", other):
        await bot.send("ada", text)
    await bot.send("ada", f"no, {CARD}", commands=[SetSlot("card", CARD)])
    await bot.send("ada", "yes")
    text, passes, warnings = await save(private.root)
    assert (passes, warnings) == (True, "")
    assert text.count("is no card") == 2 and "tool: charge" in text
    for secret in ("4012", "5100", "en-77", "913377", "[private"):
        assert secret not in text


@pytest.mark.parametrize(
    ("answers", "end"),
    [
        ([PIN, "8463"], "They differ."),
        ([PIN, PIN, "heaps", "71234", "no"], "is plenty."),
        ([PIN, PIN, "71234", "yes"], "Too little."),
        ([PIN, PIN, "69876", "/SetSlots(ill=false)"], "Too little."),
    ],
)
async def test_stand_ins_take_the_same_branches(private, opened, save, answers, end):
    bot = await opened(private)
    await bot.send("ada", "/StartFlow(loan)")
    for slot, text in zip(["pin", "pin_again", "salary"], answers, strict=False):
        reply = await bot.send("ada", text, commands=[SetSlot(slot, text)])
    for text in answers[3:]:
        reply = await bot.send("ada", text)
    assert reply.messages[-1].text.endswith(end)
    text, passes, warnings = await save(private.root)
    assert (passes, warnings) == (True, "")
    assert end in text
    for secret in ("846", "71234", "69876", "heaps"):
        assert secret not in text


async def test_it_fails_on_a_project_that_has_changed_and_says_so(public, opened, save, tmp_path):
    await pay(await opened(public))
    domain = shutil.copytree(public.root, tmp_path / "changed") / "domain.yml"
    domain.write_text(domain.read_text().replace("Which card?", "What card?"))
    text, passes, warnings = await save(domain.parent)
    assert "Which card?" in text and not passes
    assert "the test fails at line" in warnings and "the project has changed" in warnings


async def test_it_ends_before_a_crash(public, opened, save):
    bank = Bank()
    bank.failure = asyncio.CancelledError()
    with pytest.raises(asyncio.CancelledError):
        await pay(await opened(public, tools={"bank": bank}))
    await pay(await opened(public))
    _, passes, warnings = await save(public.root)
    assert passes and "turn 3 follows a crash" in warnings


async def test_it_replaces_only_a_file_of_its_own(public, opened, save, tmp_path, capsys):
    await pay(await opened(public))
    assert await save(public.root) == await save(public.root)
    (file := tmp_path / "mine.yml").write_text("test_cases: []")
    argv = ["journal", "ada", "--store", f"sqlite:///{tmp_path}/bank.db", "--as-test", str(file)]
    assert await asyncio.to_thread(main, argv) == 1
    assert "was not written by this command" in capsys.readouterr().err
    assert file.read_text() == "test_cases: []"
