import json

import pytest

from flowc_runtime import (
    AgentInputSlot,
    CancelFlow,
    RestartAgent,
    SetSlot,
)
from flowc_runtime.agents.react import memory
from flowc_runtime.agents.react.prompt import _Slots
from flowc_runtime.models import Completion
from flowc_runtime.spec import prompt_variables, templates
from tests.runtime.models.bank import events, said
from tests.support.scripted_model import call

pytestmark = pytest.mark.anyio

DONE = call("task_completed", message="All done.")
BOTH = [call("set_slot_count", slot_value="2"), call("set_slot_size", slot_value="large")]


def agent_events(reply):
    return [e["event"] for e in reply.events if e["event"].startswith("agent_")]


async def test_a_question_keeps_tool_results_across_a_restart(desk, model, tmp_path):
    store = f"sqlite:///{tmp_path}/talk.db"
    model.script(call("track", parcel=7), "Anything else?", DONE)
    first = await (await desk(store=store)).start(text="Where is 7?")
    assert said(first) == ["Anything else?"]
    assert [(e["name"], e["agent_id"]) for e in events(first, "tool")] == [("track", "clerk")]
    assert [e["agent_id"] for e in events(first, "model")] == ["clerk", "clerk"]
    assert model.tools()["track"]["description"] == "Where a parcel is."

    second = await (await desk(store=store)).say("No, thanks")
    assert said(second)[:2] == ["All done.", "after"]
    assert [(m["role"], m["content"]) for m in model.requests[-1]["messages"][1:]] == [
        ("user", "Where is 7?"),
        ("assistant", None),
        ("tool", "parcel 7 is in Leeds"),
        ("assistant", "Anything else?"),
        ("user", "No, thanks"),
    ]


async def test_reads_run_side_by_side_and_writes_in_order(desk, model, post):
    calls = [call("meet", name="a"), call("meet", name="b")]
    calls += [call("track", parcel=1), call("shred", parcel=1), call("track", parcel=2)]
    model.script(calls, DONE)
    await (await desk("tool_timeout: 20")).start()
    assert model.results()[:2] == ["a", "b"]
    assert post.calls == [("track", 1), ("shred", 1), ("track", 2)]


@pytest.mark.parametrize(
    "script",
    [
        [["Bye.", call("task_completed")]],
        [call("task_completed"), "Bye."],
        [["Ignored.", call("task_completed", message="Bye."), call("track", parcel=1)]],
    ],
)
async def test_the_summary(desk, model, script):
    model.script(*script)
    assert said(await (await desk()).start())[:2] == ["Bye.", "after"]
    assert model.replies == []


async def test_a_summary_beside_a_failed_call_is_not_sent(desk, model):
    model.script([call("jam"), DONE], "It is jammed.")
    assert said(await (await desk()).start()) == ["It is jammed."]
    assert "not completed" in model.results()[1]


async def test_a_task_agent_ends_silently_when_all_conditions_hold(desk, model):
    model.script(
        [
            call("set_slot_count", slot_value="many"),
            call("set_slot_count", slot_value=12),
            call("set_slot_size", slot_value="Huge"),
            call("set_slot_size"),
            DONE,
        ],
        BOTH[0],
        "Which size?",
        ["Saving that.", BOTH[1]],
    )
    chat = await desk()
    first = await chat.start("order")
    assert (said(first), first.slots.count) == (["Which size?"], 2)
    assert [e["value"] for e in events(first, "slot")] == [2]
    for result, words in zip(
        model.results(1),
        ["takes a number", "12 is too many", "one of: Small, Large", "required", "not available"],
        strict=True,
    ):
        assert words in result
    values = {
        name: tool["parameters"]["properties"]["slot_value"]
        for name, tool in model.tools().items()
        if name.startswith("set_slot")
    }
    assert values == {
        "set_slot_count": {"type": "number"},
        "set_slot_size": {"type": "string", "enum": ["Small", "Large"]},
    }
    reply = await chat.say("large")
    assert [m.text for m in reply.messages] == ["After: 2 Large.", "Your PIN?"]


async def test_conditions_met_by_a_command_need_no_model(desk, model):
    model.script(BOTH[0], "Which size?")
    chat = await desk()
    await chat.start("order")
    assert said(await chat.say("small", SetSlot("size", "small")))[0] == "after"


async def test_filler_messages(desk, model):
    script = ["Looking.", call("track", parcel=1)], "Found."
    early = []

    async def deliver(message):
        early.append((message.text, len(model.requests)))

    model.script(*script)
    assert said(await (await desk()).start(on_progress=deliver)) == ["Found."]
    assert early == [("Looking.", 1)]
    model.script(*script)
    assert said(await (await desk("enable_filler_messages: false")).start()) == ["Found."]


async def test_a_template_gets_every_variable(desk, model):
    names = sorted(prompt_variables.AGENT)
    template = "".join(f"{{{{ {name} is defined }}}} " for name in names) + (
        "\n{{ description }}|{{ slots.pin }}|{{ slots['pin'] }}|{{ slots.nothing }}"
        "|{% for s in slots if s.value %}{{ s.name }}={{ s.value }}{% endfor %}"
        "|{{ dict(slots.items()).pin | to_json_escaped_string }}|{{ slot_names }}"
        "|{{ conversation_history }}|{{ current_datetime.strftime('%H:%M %Z') }}"
    )
    model.script("Hm?")
    chat = await desk(
        "prompt_template: p.jinja2, timezone: Asia/Tokyo", files={"p.jinja2": template}
    )
    await chat.bot.set_slots("ada", {"pin": "12", "mocked_datetime": "2030-01-01T00:30Z"})
    await chat.start("order")
    assert model.requests[0]["messages"][0]["content"] == "True " * len(names) + (
        "\nHelps with parcels.|12|12||pin=12|\"12\"|['count', 'size']|USER: Hello|09:30 JST"
    )


@pytest.mark.parametrize(
    ("template", "shown"),
    [
        ("{{ slots | tojson }}", '{"keys": 2, "update": "soon"}'),
        ("{{ slots.keys }} {{ slots.update }} {{ slots.get('x', 0) }}{{ slots.x }}", "2 soon 0"),
        ("{% for name, value in slots.items() %}{{ name }} {% endfor %}", "keys update "),
        ("{{ slots[0].name }} {{ (slots | last).name }}", "keys update"),
    ],
)
def test_slots_are_a_map_and_a_list(template, shown):
    slots = [AgentInputSlot(name="keys", value=2), AgentInputSlot(name="update", value="soon")]
    assert templates.render(template, {"slots": _Slots(slots)}) == shown


async def test_the_date_can_be_left_out(desk, model):
    model.script(otherwise="Hm?")
    await (await desk()).start()
    await (await desk("include_date_time: false")).start()
    assert ["UTC." in prompt for prompt in model.prompts] == [True, False]


LOCK = {
    "version": 1,
    "agents": {},
    "mcp_servers": {"post": {"tools": {"track": {"inputSchema": {}}}}},
}


@pytest.mark.parametrize(
    "options",
    [
        {"servers": "{name: post, include_tools: [track]}"},
        {"servers": "{name: post, exclude_tools: [shred]}"},
        {"settings": 'deny = ["post.shred"]'},
        {"files": {"flowc.lock": json.dumps(LOCK)}},
    ],
)
async def test_a_tool_that_is_not_offered_cannot_be_called(desk, model, post, options):
    model.script(call("shred", parcel=1), DONE)
    await (await desk(**options)).start()
    assert "track" in model.tools()
    assert "shred" not in model.tools()
    assert "`shred` is not available" in model.results()[0]
    assert post.calls == []


async def test_namesakes_on_two_servers_are_told_apart(desk, model, caplog):
    model.script(call("depot__track", parcel=1), DONE)
    servers = (
        "{name: post, include_tools: [track, echo]}, {name: depot, include_tools: [track, gone]}"
    )
    reply = await (await desk(servers=servers)).start()
    assert set(model.tools()) == {"task_completed", "echo", "post__track", "depot__track"}
    assert [(e["server"], e["name"]) for e in events(reply, "tool")] == [("depot", "track")]
    assert "`include_tools` names gone" in caplog.text


async def test_interruption_resumption_and_cancellation(desk, model):
    model.script(call("track", parcel=7), "Shall I hold it?", "So, hold it?")
    chat = await desk()
    assert agent_events(await chat.start()) == ["agent_started"]
    assert agent_events(await chat.start("hours")) == ["agent_interrupted"]
    reply = await chat.say("yes", SetSlot("continue_interrupted_flow_confirmation", True))
    assert (said(reply), agent_events(reply)) == (["So, hold it?"], ["agent_resumed"])
    assert "has come back to you" in model.prompts[-1]
    assert model.results() == ["parcel 7 is in Leeds"]
    assert model.requests[-1]["messages"][-1]["role"] == "user"
    reply = await chat.say("stop", CancelFlow())
    assert (said(reply)[0], agent_events(reply)) == ("flow_cancelled_rasa", ["agent_cancelled"])


async def test_a_restart_begins_afresh(desk, model):
    model.script(BOTH, "How many now?", "And the size?")
    chat = await desk()
    await chat.start("order", "Two large")
    reply = await chat.say("Change that", RestartAgent("clerk"))
    assert (said(reply), reply.slots.count) == (["How many now?"], None)
    assert "afresh" in model.prompts[-1]
    assert [(m["role"], m["content"]) for m in model.requests[-1]["messages"][1:]] == [
        ("user", "Two large"),
        ("assistant", "After: 2 Large.\nYour PIN?"),
        ("user", "Change that"),
    ]
    await chat.say("Three")
    assert "afresh" in model.prompts[-1]


async def test_the_command_prompt_knows_of_agents(desk, model):
    prompts = []

    class Commands:
        async def complete(self, messages, tools=()):
            if tools:
                return Completion("Which size?")
            prompts.append(messages[0]["content"])
            return Completion("continue agent")

    chat = await desk(model=Commands())
    await chat.start("order")
    assert said(await chat.bot.send("ada", "hm")) == ["Which size?"]
    await chat.say("", SetSlot("count", 1), SetSlot("size", "small"))
    await chat.bot.send("ada", "no, wait")
    assert "The agent clerk is talking to the user: Helps with parcels." in prompts[0]
    assert "restart agent clerk" in prompts[1]


async def test_memory_is_bounded_and_stays_well_formed(desk, model):
    big = call("echo", text="x", times=memory.MAX_RESULT)
    model.script(*[big] * 9, "More?")
    await (await desk()).start(text="Read it all")
    chat = model.requests[-1]["messages"][1:]
    assert len(json.dumps(chat)) <= memory.MAX_CHAT + 100
    assert chat[0] == {"role": "user", "content": "Read it all"}
    assert [m["tool_calls"][0]["id"] for m in chat[1::2]] == [m["tool_call_id"] for m in chat[2::2]]
