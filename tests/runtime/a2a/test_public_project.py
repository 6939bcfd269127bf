"""A public project's A2A agent, from its own configuration and card."""

import re
import shutil

import pytest

from flowc_runtime import StartFlow
from tests.support.projects import load
from tests.support.shared import CORPUS, needs_shared

pytestmark = [pytest.mark.anyio, needs_shared]


async def test_car_purchase(tmp_path, any_tailor):
    root = shutil.copytree(
        CORPUS / "car-purchase", tmp_path / "project", copy_function=shutil.copyfile
    )
    config = root / "sub_agents/shopping_agent/config.yml"
    config.write_text(re.sub(r" *module:.*", "", config.read_text()))  # it is absent
    addresses = {"shopping_agent": f"{any_tailor.url}/rpc"}
    assistant = load(root, tmp_path / "compiled")
    async with assistant.open(offline=True, addresses=addresses) as bot:
        await bot.set_slots("ada", {"recommended_car_models": ["Estate"]})
        reply = await bot.send("ada", "ask", commands=[StartFlow("car_shopping")])
        assert reply.messages[-1].text == "Which size?"
        reply = await bot.send("ada", "large", commands=[])
    assert [e["status"] for e in reply.events if e["event"] == "agent_completed"] == ["completed"]
    [slots] = any_tailor["messages"][0]["data"]
    assert slots["recommended_car_models"] == ["Estate"]
