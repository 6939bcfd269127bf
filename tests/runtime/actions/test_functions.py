import asyncio
import sys
from datetime import date
from decimal import Decimal

import pytest

from flowc_runtime import ConfigError
from flowc_runtime.actions import ActionResult
from tests.runtime.actions.talking import browse, failure

pytestmark = pytest.mark.anyio


async def test_a_function_works_with_the_turn(library):
    async def find_book(turn):
        turn.slots.shelf = {"since": date(2030, 1, 2)}
        turn.say_text(f"Hello {turn.conversation_id}")
        return ActionResult(responses=[{"response": "utter_due", "days": 7}])

    async with library().open(actions={"find_book": find_book}) as bot:
        reply = await browse(bot)
    assert [m.text for m in reply.messages[:2]] == ["Hello ada", "Due in 7 days."]
    assert reply.slots.shelf == {"since": "2030-01-02"}


@pytest.mark.parametrize("store", ["memory://", "sqlite:///{}/state.db"])
async def test_what_a_function_stores_or_changes_in_place_is_kept_as_json(library, store, tmp_path):
    async def fill(turn):
        turn.slots.shelf = [{1}, float("nan"), Decimal("1.5")]

    async def add(turn):
        turn.slots.shelf.append(date(2030, 1, 2))

    async def spoil(turn):
        turn.slots.shelf.clear()
        raise RuntimeError

    functions = iter([fill, add, spoil])
    actions = {"find_book": lambda turn: next(functions)(turn)}
    async with library().open(actions=actions, store=store.format(tmp_path)) as bot:
        filled, added, spoilt = [await browse(bot) for _ in range(3)]
    assert filled.slots.shelf == [[1], None, "1.5"]
    assert added.slots.shelf == spoilt.slots.shelf == [[1], None, "1.5", "2030-01-02"]
    assert {"event": "slot", "name": "shelf", "value": added.slots.shelf} in added.events


async def hang(turn):
    await asyncio.Event().wait()


async def leave(turn):
    sys.exit(1)


async def misspell(turn):
    turn.slots.shlef = 1


async def return_text(turn):
    return "done"


async def time_out(turn):
    raise TimeoutError("its own")


async def cancel(turn):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (hang, "took more than 0.2 seconds"),
        (leave, "tried to exit"),
        (misspell, "`shlef`, which is not a slot"),
        (return_text, "returned str"),
        (time_out, "TimeoutError: its own"),
        (cancel, "cancelled from within"),
    ],
)
async def test_a_failing_function_sets_nothing(library, fault, cause):
    faults = [fault]

    async def find_book(turn):
        turn.slots.shelf = 4
        return await faults.pop()(turn) if faults else None

    async with library(timeout=0.2).open(actions={"find_book": find_book}) as bot:
        reply = await browse(bot)
        assert cause in failure(reply)
        assert reply.slots.shelf is None
        assert (await browse(bot)).slots.shelf == 4


async def test_a_module_that_cannot_be_imported_spoils_only_its_own_actions(library):
    assistant = library(
        files={
            "actions/books/finding.py": "async def find_book(turn): turn.slots.shelf = 4",
            "actions/books/__init__.py": "",
            "actions/titles.py": "\n\nimport catalogue_client",
        }
    )
    async with assistant.open() as bot:
        assert (await browse(bot)).slots.shelf == 4
        cause = failure(await bot.send("ada", "/StartFlow(borrow)"))
        assert "importing `actions.titles` failed" in cause
        assert "No module named 'catalogue_client'" in cause
        assert "titles.py:1" in cause
        with pytest.raises(ConfigError, match="catalogue_client"):
            bot.host.services.own_actions.prepare()


@pytest.mark.parametrize(
    ("endpoint", "source", "cause"),
    [
        ("{actions_module: actions}", "raise SystemExit(1)", "importing `actions`"),
        ("{actions_module: actions}", "def find_book(", "SyntaxError"),
        ("{actions_module: actions}", "", "has no `async def` of that name"),
        ("{actions_module: actions}", "import rasa_sdk", "pip install rasa-sdk"),
        ("{actions_module: absent}", "", "No module named 'absent'"),
        ("null", "", "give `action_endpoint` an `actions_module` or a `url`"),
    ],
)
async def test_an_action_that_cannot_be_found_is_explained(
    library, monkeypatch, endpoint, source, cause
):
    monkeypatch.setitem(sys.modules, "rasa_sdk", None)  # as if it were not installed
    async with library(endpoint, {"actions.py": source}).open() as bot:
        assert cause in failure(await browse(bot))
