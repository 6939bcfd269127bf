"""A locked schema at run time: answers that it refuses, results that break it, handled errors."""

import pytest

from flowc_runtime import SetSlot, StartFlow
from tests.support.depot import Depot, built, ship, track, when
from tests.support.linters import assert_clean
from tests.support.tea_room import flow

pytestmark = pytest.mark.anyio

BOXES, OK = "- collect: boxes\n", "- action: utter_ok\n"
SURE = "- {collect: sure, ask_before_filling: true}\n"
SHIP = ship(boxes="boxes")
ERROR = "utter_internal_error_rasa"
RESULT = {
    "weight": 2,
    "due": None,
    "stops": [],
    "state": {"kind": "held", "why": "fog"},
    "size": "huge",
    "boxes": 1,
    "sender": {"town": "Ely"},
    "receiver": {"town": "Hull", "street": "High"},
    "insured": False,
}


async def talk(assistant, *messages, depot=None):
    """Each message is the slots that it sets. Gives the texts of each reply, and the calls."""
    depot, replies = depot or Depot(), []
    async with assistant.open(tools={"depot": depot}) as bot:
        for slots in ({}, *messages):
            commands = [SetSlot(*pair) for pair in slots.items()] or [StartFlow("main")]
            reply = await bot.send("ada", commands=commands)
            said = [m for m in reply.messages if m.response != "utter_can_do_something_else"]
            replies.append([ERROR if m.response == ERROR else m.text for m in said])
    return replies[1:] if messages else replies[0], depot.calls


def refusal(value, expected):
    return f'I can\'t take "{value}" here. I need {expected}.'


@pytest.mark.parametrize(
    ("slot", "param", "wrong", "expected", "right"),
    [
        ("boxes", "boxes", 2.5, "a whole number", 2),
        ("boxes", "boxes", 12, "a number of at most 9", 9),
        ("label", "label", "pear", r"text that matches ^P-\d+$", "P-1"),
        ("label", "size", "huge", "one of small, large", "small"),
        ("label", "boxes", "0", "a number of at least 1", "3"),
    ],
)
async def test_an_answer_that_the_schema_refuses_is_asked_for_again_at_once(
    tmp_path, slot, param, wrong, expected, right
):
    steps = f"- collect: {slot}\n" + SURE + when("slots.sure", ship(**{param: slot}))
    replies, calls = await talk(
        built(tmp_path, steps), {slot: wrong}, {slot: right}, {"sure": True}
    )
    assert replies[:2] == [[refusal(wrong, expected), slot.title()], ["Sure"]]
    assert [str(call[param]) for call in calls] == [str(right)]


@pytest.mark.parametrize(
    "flows",
    [
        ["- call: ask\n- collect: rush\n" + SHIP, flow("ask", BOXES, guard=False)],
        [BOXES + "- collect: rush\n- call: send", flow("send", SHIP, guard=False)],
        [
            flow("main", BOXES + "- collect: rush\n- link: send", persisted_slots=["boxes"]),
            flow("send", SHIP, guard=False),
        ],
    ],
)
async def test_limits_flow_back_through_calls_and_links(tmp_path, flows):
    replies, _ = await talk(built(tmp_path, *flows), {"boxes": 2.5})
    assert replies == [[refusal(2.5, "a whole number"), "Boxes"]]


@pytest.mark.parametrize(
    ("boxes", "said"), [(500, ["Fine", "Fine"]), (2.5, [refusal(2.5, "a whole number"), "Boxes"])]
)
async def test_the_flows_own_branch_on_the_answer_comes_first(tmp_path, boxes, said):
    steps = BOXES + when("slots.boxes > 100", OK, "- collect: rush\n" + SHIP)
    assert await talk(built(tmp_path, steps), {"boxes": boxes}) == ([said], [])


TWO_WAYS = BOXES + "- collect: rush\n" + SURE + when("slots.rush", SHIP, ship())


async def test_an_answer_that_another_branch_can_use_is_taken(tmp_path):
    _, calls = await talk(built(tmp_path, TWO_WAYS), {"boxes": 50}, {"rush": False}, {"sure": True})
    assert calls == [{"town": "York"}]


async def test_an_answer_that_is_refused_at_the_call_is_confirmed_anew(tmp_path):
    messages = {"boxes": 50}, {"rush": True}, {"sure": True}, {"boxes": 5}, {"sure": True}
    replies, calls = await talk(built(tmp_path, TWO_WAYS), *messages)
    assert replies[2:4] == [[refusal(50, "a number of at most 9"), "Boxes"], ["Sure"]]
    assert calls == [{"town": "York", "boxes": 5}]


async def test_a_value_given_for_a_question_that_is_skipped_is_refused_too(tmp_path):
    steps = "- collect: rush\n" + when("slots.rush", BOXES) + SURE + SHIP
    messages = (
        {"rush": False, "boxes": 0},
        {"sure": True},
        {"boxes": 0.5},
        {"boxes": 1},
        {"sure": True},
    )
    replies, calls = await talk(built(tmp_path, steps), *messages[:2], *messages[3:])
    assert replies[1:3] == [[refusal(0, "a number of at least 1"), "Boxes"], ["Sure"]]
    assert calls == [{"town": "York", "boxes": 1}]


@pytest.mark.parametrize(
    ("steps", "first"),
    [
        ("- collect: town\n", {"town": "Ely"}),
        (
            "- set_slots: [{town: Ely}]\n- collect: rush\n" + when("slots.rush", "- collect: town"),
            {"rush": False},
        ),
    ],
)
async def test_a_required_slot_that_is_cleared_is_asked_for_again(tmp_path, steps, first):
    messages = first, {"town": None, "sure": True}, {"town": "Hull"}, {"sure": True}
    replies, calls = await talk(built(tmp_path, steps + SURE + ship("town")), *messages)
    assert (replies[1][-1], replies[2][-1]) == ("Town", "Sure")
    assert calls == [{"town": "Hull"}]


@pytest.mark.parametrize(
    ("path", "changes", "fails"),
    [
        ("insured", {"insured": "false"}, True),
        ("insured", {"insured": None}, True),
        ("insured or false", {"insured": "false"}, True),
        ("insured or false", {"insured": None}, False),
        ("insured", {"weight": "heavy", "size": None}, False),
        ("state.kind", {"state": {"kind": "lost"}}, True),
        ("state", {"state": {"kind": "held"}}, True),
        ("stops[0].hour", {"stops": [{"hour": "9"}]}, True),
        ("stops[0].hour", {}, False),
        ("receiver", {"receiver": {"town": "Hull", "street": "High", "new": 1}}, False),
        ("boxes", {"boxes": 2.0}, False),
        ("due", {}, False),
    ],
)
async def test_a_mapped_value_that_contradicts_the_lock_fails_the_call(
    tmp_path, path, changes, fails
):
    depot = Depot(lambda _: {"structuredContent": RESULT | changes})
    said, _ = await talk(built(tmp_path, track(data=path) + OK), depot=depot)
    assert said == [ERROR if fails else "Fine"]


@pytest.mark.parametrize(
    "path", ["receiver.town", "stops[0].town", "weight * 2", "result.structuredContent"]
)
async def test_a_step_that_reads_is_error_handles_the_error(tmp_path, path):
    depot = Depot(lambda _: {"isError": True, "content": [{"type": "text", "text": "Declined"}]})
    steps = track(flag="result.isError", data=path, town="result.content")
    steps += when("slots.flag and slots.data is null", "- action: utter_town") + track(kind="note")
    said, _ = await talk(built(tmp_path, steps + OK), depot=depot)
    assert said == ["To Declined", "Fine", ERROR]  # the second step does not read it


async def test_locked_shapes_are_in_the_generated_types(tmp_path):
    more = (
        "  utter_hull: [{text: Hull, condition: slots.data.receiver.town = 'Hull'}, {text: Else}]"
    )
    steps = track(data="result.structuredContent", kind="state.kind", flag="result.isError")
    steps += when(
        "slots.data.weight > 1 and slots.kind = 'held' and slots.data.note = undefined",
        "- action: utter_hull",
    )
    steps += BOXES + when("slots.boxes > 100", OK, SHIP)
    said, _ = await talk(
        built(tmp_path, steps, more=more), depot=Depot(lambda _: {"structuredContent": RESULT})
    )
    assert said == ["Hull", "Fine", "Boxes"]
    package = tmp_path / "compiled"
    slots, main = ((package / name).read_text() for name in ("slots.py", "flows/main.py"))
    assert 'data: "depot.TrackResult | None"' in slots
    assert 'kind: Literal["sent", "held"] | None' in slots
    assert 'lambda data: data["weight"]' in main
    assert "when=boxes_is_sent" in main
    assert_clean(package)
