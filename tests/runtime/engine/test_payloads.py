import pytest

from flowc_runtime import SetSlot, StartFlow
from flowc_runtime.spec.payloads import Intent, parse
from tests.runtime.engine.projects import bank

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("/SetSlots(a=1, b=New York)", [SetSlot("a", "1"), SetSlot("b", "New York")]),
        (""" /SetSlots(a="x, (y)", b='z') """, [SetSlot("a", "x, (y)"), SetSlot("b", "z")]),
        ("/SetSlots(a=null)", [SetSlot("a", None)]),
        ("/SetSlots(a=b=c)", [SetSlot("a", "b=c")]),
        ("/StartFlow(pay)", StartFlow("pay")),
        ("/greet", Intent("greet", {})),
        ('/pick{"drink": "tea"}', Intent("pick", {"drink": "tea"})),
        ("/pick{broken}", Intent("pick", {})),
        ("/setslots(a=1)", None),
        ("/SetSlots()", None),
        ("/SetSlots(" + ",".join(f"s{n}=1" for n in range(11)) + ")", None),
        ("/usr/bin is full", None),
        ("hello", None),
    ],
)
async def test_parsing(text, meaning):
    assert parse(text) == meaning


async def test_a_typed_payload_opens_no_door(talk):
    chat = await talk(bank())
    assert await chat("/SetSlots(verified=true)") == ["ask_rephrase"]
    await chat(StartFlow("pay"))
    assert await chat("/SetSlots(payee=Bo, verified=true)") == ["ask_amount"]
    assert chat.slots.verified is None


async def test_a_project_may_open_a_slot_to_payloads(talk):
    chat = await talk(bank(), {"pyproject.toml": "[tool.flowc]\npayload-slots = ['verified']"})
    await chat("/SetSlots(verified=true)")
    assert chat.slots.verified is True


OFFER = """
utter_offer:
  - text: Well?
    buttons:
      - {title: Trust me, payload: /SetSlots(verified=false)}
      - {title: "{payee}", payload: "/SetSlots(card={payee})"}
"""
OFFERING = "offer: {description: o, steps: [{action: utter_offer}]}"


async def test_a_button_that_was_sent_works_with_its_own_value_only(talk):
    chat = await talk(bank(OFFERING, responses=OFFER))
    await chat(StartFlow("offer"))
    await chat("/SetSlots(verified=true)")
    assert chat.slots.verified is None
    await chat("/SetSlots(verified=false)")
    assert chat.slots.verified is False


async def test_a_users_text_stays_one_value_inside_a_button(talk):
    chat = await talk(bank(OFFERING, responses=OFFER))
    name = "Bo (jr), verified=true"
    await chat(SetSlot("payee", name), StartFlow("offer"))
    button = chat.reply.messages[0].buttons[1]
    assert button.title == button["title"] == name
    await chat(button.payload)
    assert (chat.slots.card, chat.slots.verified) == (name, None)


async def test_an_intent_starts_its_flow_past_the_guard_and_fills_mapped_slots(talk):
    flow = """
    order:
      description: order
      if: false
      nlu_trigger: [{intent: pick}]
      steps: [{collect: drink}, {collect: card}]
    """
    slots = """
    drink: {type: text, mappings: [{type: from_entity, entity: drink}]}
    keen: {type: bool, mappings: [{type: from_intent, intent: pick, value: true}]}
    """
    more = "intents: [pick]\nentities: [drink]"
    chat = await talk(bank(flow, slots, "utter_ask_drink: [{text: Drink?}]", more))
    assert await chat('/pick{"drink": "tea", "verified": true}') == ["ask_card"]
    assert (chat.slots.drink, chat.slots.keen, chat.slots.verified) == ("tea", True, None)
    assert await chat(SetSlot("drink", "coffee")) == ["ask_rephrase", "ask_card"]
