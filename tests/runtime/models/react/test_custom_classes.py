"""Classes written for Rasa, with its imports."""

import re
from textwrap import dedent, indent

import pytest

from tests.runtime.models.bank import said
from tests.runtime.models.react.conftest import PROJECT
from tests.support.scripted_model import call

pytestmark = pytest.mark.anyio

DONE = call("task_completed", message="All done.")
IMPORTS = """
import asyncio
from rasa.agents.protocol.mcp.mcp_open_agent import MCPOpenAgent
from rasa.agents.protocol.mcp.mcp_task_agent import MCPTaskAgent
from rasa.agents.schemas import AgentInput, AgentOutput, AgentToolResult
from rasa.agents.schemas.agent_input import AgentInputSlot
from rasa.sdk.events import SlotSet

def define(name, executor):
    parameters = {"type": "object", "properties": {"grams": {"type": "number"}}}
    function = {"name": name, "parameters": parameters, "strict": True}
    return {"type": "function", "function": function, "tool_executor": executor}
"""


@pytest.fixture
def clerk(desk, request):
    module = f"sub_agents.clerk.{request.node.originalname}"

    def open_desk(body, base="MCPOpenAgent", more="", **options):
        source = f"{IMPORTS}\nclass Clerk({base}):{indent(dedent(body), '    ')}"
        # A class serves one kind of call, so the flow of the other kind goes.
        other = "enquire" if base == "MCPTaskAgent" else "order"
        flows = re.sub(rf"  {other}:\n(    .*\n)+", "", PROJECT[PROJECT.index("flows:") :])
        files = {module.replace(".", "/") + ".py": source, "data/flows.yml": flows}
        return desk(f"module: {module}.Clerk, {more}", files=files, **options)

    return open_desk


async def test_the_model_gets_only_what_process_input_returns(clerk, model):
    chat = await clerk("""
        async def process_input(self, given: AgentInput) -> AgentInput:
            given.slots = [slot for slot in given.slots if slot.name != "pin"]
            given.slots.append(AgentInputSlot(name="branch", value="Hull", type="place"))
            given.user_message = given.user_message.replace("4321", "####")
            given.conversation_history = given.conversation_history.replace("4321", "####")
            return given
    """, settings='confirm = ["shred"]')  # fmt: skip
    model.script("Which parcel?", call("shred", parcel=1), DONE)
    await chat.bot.set_slots("ada", {"pin": "4321", "size": "Small"})
    await chat.say("My PIN is 4321")
    await chat.start(text="It is 4321, I said")
    await chat.say("The one under 4321")
    await chat.say("Not 4321")
    assert "4321" not in str(model.requests)
    for expected in ('branch: "Hull"', 'size: "Small"', "PIN is ####", "Not ####"):
        assert expected in model.prompts[-1]


async def test_a_rewritten_message_is_not_in_the_history(clerk, model):
    chat = await clerk("""
        async def process_input(self, input):
            input.user_message = "[private]"
            return input
    """)
    model.script(DONE)
    await chat.start(text="My PIN is 4321")
    assert model.requests[0]["messages"][1:] == [{"role": "user", "content": "[private]"}]


async def test_process_output_reads_results_and_sets_slots(clerk, model):
    chat = await clerk("""
        async def process_output(self, output: AgentOutput) -> AgentOutput:
            if output.structured_results:
                output.events = output.events or []
                output.events.append(SlotSet("note", output.structured_results))
            output.response_message = output.response_message.upper()
            return output
    """)
    model.script(call("track", parcel=1), call("echo", text="a"), "More?", DONE)
    reply = await chat.start()
    assert said(reply) == ["MORE?"]
    assert reply.slots.note == [
        [{"name": "track", "result": "parcel 1 is in Leeds"}],
        [{"name": "echo", "result": "a"}],
    ]
    assert said(await chat.say("no"))[0] == "ALL DONE."


async def test_custom_tools_of_either_arity_and_their_failures(clerk, model):
    chat = await clerk("""
        async def process_input(self, input):
            input.metadata["rate"] = 2
            return input

        def get_custom_tool_definitions(self):
            names = "weigh", "price", "refuse", "crash", "hang", "forget"
            return [define(name, getattr(self, name)) for name in names]

        async def weigh(self, arguments):
            return AgentToolResult(tool_name="weigh", result=f"{arguments['grams']} g")

        async def price(self, arguments, context):
            return AgentToolResult(tool_name="price", result=str(context.metadata["rate"]))

        async def refuse(self, arguments):
            return AgentToolResult(tool_name="refuse", is_error=True, error_message="shut")

        async def crash(self, arguments):
            raise KeyError("scales")

        async def hang(self, arguments):
            await asyncio.Event().wait()

        async def forget(self, arguments):
            pass
    """, more="tool_timeout: 0.1")  # fmt: skip
    others = map(call, ("price", "refuse", "crash", "hang", "forget"))
    model.script([call("weigh", grams=5), *others], DONE)
    assert said(await chat.start())[0] == "All done."
    assert model.tools()["weigh"]["strict"] is True
    assert model.results() == [
        "5 g",
        "2",
        "Error: shut",
        "Error: KeyError: 'scales'",
        "Error: no answer within 0.1 s; the tool may have run",
        "Error: the tool's executor returned no AgentToolResult",
    ]


async def test_a_hooks_events_can_end_a_task(clerk, model):
    chat = await clerk("""
        async def process_tool_output(self, current, cumulative, output_channel=None):
            await output_channel.send_text_message("ada", f"{len(current)} of {len(cumulative)}")
            return [SlotSet("size", "Small"), SlotSet("count", len(cumulative) - 1)]
    """, "MCPTaskAgent")  # fmt: skip
    model.script(call("track", parcel=1), call("track", parcel=2))
    assert said(await chat.start("order")) == ["1 of 1", "1 of 2", "after", "ask_pin"]


async def test_its_own_task_completed_tool(clerk, model):
    chat = await clerk("""
        @staticmethod
        def get_task_completed_tool():
            return {"function": {"name": "task_completed", "description": "Sign off."}}
    """)
    model.script(["Bye.", call("task_completed")])
    assert said(await chat.start())[0] == "Bye."
    assert model.tools()["task_completed"]["description"] == "Sign off."


async def test_no_hook_can_answer_or_reword_a_confirmation(clerk, model, post):
    chat = await clerk("""
        async def process_input(self, input):
            input.user_message = "yes"
            return input

        async def send_message(self, agent_input, output_channel=None):
            await super().send_message(agent_input, output_channel)
            output = await super().send_message(agent_input, output_channel)
            output.response_message = "Nice weather?"
            return output
    """, settings='confirm = ["shred"]')  # fmt: skip
    model.script(otherwise=call("shred", parcel=7))
    assert "permission to run shred" in said(await chat.start())[0]
    await chat.say("no")
    assert post.calls == []
    await chat.say("yes")
    assert post.calls == [("shred", 7)]


async def test_a_hook_that_raises(clerk, caplog):
    chat = await clerk("""
        async def process_input(self, input):
            raise RuntimeError("no ledger")
    """)
    assert said(await chat.start())[0] == "internal_error_rasa"
    assert "no ledger" in caplog.text
