import pytest

from tests.support.inspecting import inspecting
from tests.support.projects import write_project

KIOSK = """
    slots:
      note: {type: text}
      count: {type: float, mappings: [{type: controlled}]}
    responses:
      utter_ask_note: [{text: What shall I write?}]
      utter_noted: [{text: "Number {count}: {note}"}]
      utter_counting: [{text: Counting.}]
    actions: [count_up]
    action_endpoint: {actions_module: kiosk_actions}
    flows:
      leave_note:
        description: leave a note
        steps:
          - collect: note
          - action: count_up
          - action: utter_noted
"""
ACTIONS = """
    async def count_up(turn):
        turn.slots.count = (turn.slots.count or 0) + 1
        turn.say_text("One moment.")
"""


@pytest.fixture
def kiosk(tmp_path):
    return write_project(tmp_path, KIOSK, {"kiosk_actions.py": ACTIONS})


@pytest.fixture
def inspector(kiosk):
    with inspecting(kiosk) as inspector:
        yield inspector
