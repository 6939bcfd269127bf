"""The agents of public projects, from their own configs and prompts."""

import json
import re

import pytest
from mcp.server.mcpserver import MCPServer

from flowc_runtime import SetSlot, StartFlow
from tests.runtime.models.bank import events, said
from tests.support.projects import load
from tests.support.samples import copy_of, needs_samples
from tests.support.scripted_model import call
from tests.support.servers import mcp_server
from tests.support.shared import needs_shared

pytestmark = [pytest.mark.anyio, needs_shared]

WHEN = "Tuesday at ten"
FIND = call("query_available_appointments")
CHOOSE = call("set_slot_selected_appointment_slot", slot_value=WHEN)


@pytest.fixture(scope="module")
def office():
    server = MCPServer("office")

    @server.tool()
    async def query_available_appointments() -> str:
        return WHEN

    @server.tool()
    async def book_appointment(when: str) -> str:
        return f"booked {when}"

    @server.tool()
    async def check_snap_eligibility(people: int, income: float) -> str:
        return "eligible"

    @server.tool()
    async def tavily_search(query: str) -> str:
        return "The Zephyr is roomy."

    with mcp_server(server) as running:
        yield running.url + "/mcp"


@pytest.fixture
def project(tmp_path, office, model):
    def open_project(name, **options):
        assistant = load(copy_of(name, tmp_path, **options), tmp_path / "compiled")
        servers = assistant.program.endpoints.mcp_servers
        return assistant.open(
            addresses={server.name: office for server in servers},
            agents={"shopping_agent": None},  # an A2A agent, which no test here reaches
        )

    return open_project


def completed(reply):
    return [(e["agent_id"], e["status"]) for e in events(reply, "agent_completed")]


async def choose_a_time(bot, model, flow):
    model.script(FIND, f"Is {WHEN} good?", CHOOSE)
    reply = await bot.send("ada", "I need an appointment", commands=[StartFlow(flow)])
    assert said(reply) == [f"Is {WHEN} good?"]
    reply = await bot.send("ada", "That suits me", commands=[])
    assert completed(reply) == [("appointment_selector", "completed")]
    assert (said(reply), reply.slots.selected_appointment_slot) == (["ask_user_confirmation"], WHEN)
    assert model.results() == [WHEN]
    assert "task_completed" not in model.tools()


async def test_appointment_booking(project, model):
    async with project("appointment-booking") as bot:
        await choose_a_time(bot, model, "schedule_new_appointment")
    assert "appointment slot for seeing a doctor" in model.prompts[0]
    assert "settle these values: selected_appointment_slot" in model.prompts[0]


async def test_car_purchase(project, model):
    async with project("car-purchase") as bot:
        await bot.set_slots("ada", {"recommended_car_models": ["Zephyr"]})
        model.script(
            call("tavily_search", query="roomy"), call("task_completed", message="Try it.")
        )
        reply = await bot.send("ada", "A roomy car", commands=[StartFlow("car_research")])
        assert completed(reply) == [("research_new_cars", "completed")]
        assert (said(reply)[0], model.results()) == ("Try it.", ["The Zephyr is roomy."])
        for expected in ("research the web", "models: ['Zephyr']", "USER: A roomy car"):
            assert expected in model.requests[0]["messages"][0]["content"]

        await choose_a_time(bot, model, "schedule_new_appointment")
    assert "book_appointment" not in model.tools()
    assert "slots: ['selected_appointment_slot']" in model.prompts[0]
    assert "* recommended_car_models: ['Zephyr']" in model.prompts[0]


async def test_state_government(project, model):
    async with project("state-government") as bot:

        async def tell(command):
            return await bot.send("ada", "here you are", commands=[command])

        model.script(
            call("check_snap_eligibility", people=3, income=900),
            call("set_slot_snap_eligible", slot_value="True"),
        )
        await tell(StartFlow("check_snap_eligibility"))
        await tell(SetSlot("household_size", "3"))
        reply = await tell(SetSlot("monthly_income", "900"))
        assert (completed(reply), said(reply)[0]) == (
            [("snap_agent", "completed")],
            "snap_eligible",
        )
        assert set(model.tools()) == {"check_snap_eligibility", "set_slot_snap_eligible"}
        assert re.search(r'monthly_income: "?900', model.prompts[0])

        await choose_a_time(bot, model, "schedule_snap_appointment")
        model.script(
            call("book_appointment", when=WHEN),
            call("set_slot_appointment_confirmed", slot_value=True),
        )
        await tell(SetSlot("user_confirmation", True))
        reply = await tell(SetSlot("user_email", "ada@example.com"))
    assert completed(reply) == [("booking_agent", "completed")]
    assert (said(reply)[0], model.results()) == ("appointment_confirmed", [f"booked {WHEN}"])
    assert 'user_email: "ada@example.com"' in model.prompts[0]


@needs_samples
async def test_the_samples_own_classes(project, model, monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("OPENAI_API_KEY", "none")  # OPENAI_BASE_URL is the scripted model
    async with project("car-purchase", with_classes=True) as bot:
        model.script(
            call("tavily_search", query="roomy"),
            call("recommend_cars", search_results="roomy", max_recommendations=1),
            json.dumps({"recommendations": [{"model": "Zephyr"}]}),
            call("task_completed", message="Try it."),
        )
        reply = await bot.send("ada", "A roomy car", commands=[StartFlow("car_research")])
        assert said(reply)[0] == "Try it."
        assert model.requests[2]["response_format"] == {"type": "json_object"}
        assert "FULLY" in model.tools()["task_completed"]["description"]
        assert reply.slots.recommended_car_models == ["Zephyr"]
        assert reply.slots.search_results == "The Zephyr is roomy."

        await choose_a_time(bot, model, "schedule_new_appointment")
    assert "* current_date_time: " in model.prompts[0]
    assert "recommended_car_models" not in model.prompts[0]
