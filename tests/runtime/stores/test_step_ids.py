"""Adding, changing or removing a step's `id` does nothing to the conversations in progress."""

import itertools
import json
import re
import shutil

import pytest

from flowc_runtime import SetSlot, StartFlow
from flowc_runtime.engine.state import State
from flowc_runtime.host.store_urls import open_url
from tests.runtime.stores.bank import Outside, said
from tests.runtime.stores.test_format_v1 import SAVED, saved_json
from tests.support.projects import build, load

pytestmark = pytest.mark.anyio

SHOP = """
slots:
  kind: {type: categorical, values: [buy, sell]}
  amount: {type: float}
  note: {type: text}
  sure: {type: bool}
responses:
  utter_ask_kind: [{text: Buy or sell?}]
  utter_ask_amount: [{text: How many?}]
  utter_ask_note: [{text: A note?}]
  utter_ask_sure: [{text: "{kind} {amount}?"}]
  utter_too_many: [{text: Too many.}]
  utter_bought: [{text: Bought.}]
  utter_sold: [{text: Sold.}]
flows:
  trade:
    description: trade
    run_pattern_completed: false
    steps:
      - @call: details
      - @noop: true
        next:
          - if: slots.amount > 100
            then:
              - action: utter_too_many
                next: END
          - if: slots.kind = "buy"
            then:
              - @collect: sure
                ask_before_filling: true
              - action: utter_bought
                next: END
          - else:
              - @collect: sure
                ask_before_filling: true
              - action: utter_sold
                next: END
  details:
    description: details
    if: false
    steps:
      - @collect: kind
      - @collect: amount
"""
SELLING = StartFlow("trade"), SetSlot("kind", "sell"), SetSlot("amount", 5)
YES = SetSlot("sure", True)


def with_ids(text, ids):
    """`ids` has a letter for each `@`, from which its step's id is made, or `-` for none."""
    letters = iter(enumerate(ids))

    def fill(found):
        number, letter = next(letters)
        return found[1] + ("" if letter == "-" else f"id: {letter}{number}\n{' ' * len(found[1])}")

    return re.sub(r"(?m)^( *- )@", fill, text)


@pytest.fixture
def redeployed(tmp_path):
    """Sends one build's commands, then each of another's messages, and gives the last reply."""

    async def redeployed(old, new, commands, *messages, version=2):
        store = await open_url("memory://")
        async with build(tmp_path / "old", old).open(store=store) as bot:
            await bot.send("ada", commands=commands)
        data = json.loads(json.dumps((await store.read("ada")).to_json()))
        for frame in data["stack"] if version == 1 else ():
            for key in ("version", "anchors", "question", "hazards", "shape"):
                frame.pop(key, None)
            frame["passed"] = [it for it in frame["passed"] if it[1][0] == "collect"]
        store._put("ada", State.from_json(data))
        async with build(tmp_path / "new", new).open(store=store) as bot:
            return [said(await bot.send("ada", commands=[it])) for it in messages][-1]

    return redeployed


@pytest.mark.parametrize(
    ("old", "new"),
    [*itertools.permutations(["------", "aaaaaa"]), ("aaaaaa", "bbbbbb"), ("-a-a-a", "a-a-a-")],
)
async def test_it_goes_on_and_a_correction_still_meets_its_branch(redeployed, old, new):
    old, new = with_ids(SHOP, old), with_ids(SHOP, new)
    assert await redeployed(old, new, SELLING, YES) == ["sold"]
    assert (await redeployed(old, new, SELLING, SetSlot("amount", 101)))[-1] == "too_many"


@pytest.mark.parametrize(
    ("old", "new", "commands", "answer", "reply"),
    [
        ("------", "aaaaaa", SELLING, YES, ["sold"]),
        ("------", "--a---", SELLING, YES, ["sold"]),
        ("-a----", "-a-a--", SELLING, YES, ["sold"]),
        ("aaaaaa", "aaabaa", SELLING, YES, ["sold"]),
        ("aaaaaa", "bbbbbb", SELLING[:2], SELLING[2], ["ask_sure"]),
        ("aaaaaa", "------", SELLING[:2], SELLING[2], ["ask_sure"]),
    ],
)
async def test_so_does_a_frame_of_version_1(redeployed, old, new, commands, answer, reply):
    old, new = with_ids(SHOP, old), with_ids(SHOP, new)
    assert await redeployed(old, new, commands, answer, version=1) == reply


@pytest.mark.parametrize(
    ("ids", "version"), [("aaaaaa", 2), ("------", 2), ("------", 1), ("aaaaaa", 1)]
)
async def test_a_yes_never_moves_to_the_twin_of_a_step_that_is_gone(redeployed, ids, version):
    old = with_ids(SHOP, ids)
    new = re.sub(r"(?s)- else:.*?utter_sold\s+next: END", "- else: END", old)
    assert await redeployed(old, new, SELLING, YES, version=version) == ["inform_code_change"]


async def test_a_conversation_that_the_first_release_saved(tmp_path):
    root = shutil.copytree(SAVED / "project", tmp_path / "project")
    (flows,) = (root / "data").iterdir()
    text = flows.read_text().replace("{collect: sure,", "{id: receipt, collect: sure,")
    flows.write_text(with_ids(re.sub(r"- (?=call|collect)", "- @", text), "a" * 20))
    store, outside = await open_url("memory://"), Outside()
    store._put("ada", State.from_json(saved_json()))
    async with outside.open(load(root, tmp_path / "bank"), store) as bot:
        for slot, value, last in (
            ("nickname", "Zo", "ask_continue_interrupted_flow_confirmation"),
            ("continue_interrupted_flow_confirmation", True, "ask_sure"),
            ("amount", 6, "ask_sure"),
            ("sure", True, "ask_receipt"),
        ):
            assert said(await bot.send("ada", commands=[SetSlot(slot, value)]))[-1] == last
    assert outside.calls == ["quote", "transfer", "balance", "notify"]
