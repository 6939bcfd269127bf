import pytest

from flowc_runtime import StartFlow
from flowc_runtime.actions import ActionResult
from tests.support.projects import build

pytestmark = pytest.mark.anyio

PROJECT = """
actions: [action_hand_over]
responses:
  utter_bye: [{text: Bye.}]
flows:
  late:
    description: say goodbye too late
    steps: [{action: action_hand_over}, {action: utter_bye}]
  early:
    description: say goodbye in time
    steps: [{action: utter_bye}, {action: action_hand_over}]
"""


@pytest.mark.parametrize(("flow", "said"), [("late", []), ("early", ["Bye."])])
async def test_the_author_hears_of_steps_that_a_pause_cuts_off(tmp_path, caplog, flow, said):
    async def hand_over(_):
        return ActionResult([{"event": "pause"}])

    async with build(tmp_path, PROJECT).open(actions={"action_hand_over": hand_over}) as bot:
        reply = await bot.send("ada", commands=[StartFlow(flow)])
    assert [message.text for message in reply.messages] == said
    assert (f"the rest of the flow `{flow}` does not run" in caplog.text) == (not said)
