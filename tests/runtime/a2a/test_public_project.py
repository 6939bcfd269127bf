"""A public project's A2A agent, from its own configuration and card."""

import pytest

from flowc_runtime import StartFlow
from tests.support.projects import load
from tests.support.samples import copy_of, needs_samples
from tests.support.shared import needs_shared

pytestmark = [pytest.mark.anyio, needs_shared]


async def shop(tmp_path, tailor, **options):
    """The last reply of a conversation with the shopping agent."""
    assistant = load(copy_of("car-purchase", tmp_path, **options), tmp_path / "compiled")
    addresses = {"shopping_agent": f"{tailor.url}/rpc"}
    async with assistant.open(offline=True, addresses=addresses) as bot:
        await bot.set_slots("ada", {"recommended_car_models": ["Estate"], "car_price": 1})
        reply = await bot.send("ada", "ask", commands=[StartFlow("car_shopping")])
        assert reply.messages[-1].text == "Which size?"
        return await bot.send("ada", "large", commands=[])


async def test_car_purchase(tmp_path, any_tailor):
    reply = await shop(tmp_path, any_tailor)
    assert [e["status"] for e in reply.events if e["event"] == "agent_completed"] == ["completed"]
    [slots] = any_tailor["messages"][0]["data"]
    assert (slots["recommended_car_models"], slots["car_price"]) == (["Estate"], 1)


@needs_samples
async def test_the_samples_own_class(tmp_path, any_tailor):
    decision = {"final_decision": "reserve", "car_model": "Estate", "dealer_name": "Bo", "price": 9}
    any_tailor.set(result={"final_reservation_decision": decision})
    slots = (await shop(tmp_path, any_tailor, with_classes=True)).slots
    assert (slots.car_model, slots.dealer_name, slots.car_price) == ("Estate", "Bo", 9)
    assert any_tailor["messages"][0]["data"] == [{"recommended_car_models": ["Estate"]}]
