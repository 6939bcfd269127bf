import pytest

from flowc_runtime import SetSlot, StartFlow
from tests.runtime.engine.projects import bank

pytestmark = pytest.mark.anyio

SAY = "say: {description: s, run_pattern_completed: false, steps: [{action: utter_it}]}"


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("{payee} and {unknown}", "{card} and {unknown}"),
        ("{{payee}} {{{card}}}", "{payee} {red}"),
        ('/pick{"drink":{"hot":true}}', '/pick{"drink":{"hot":true}}'),
        ('/pick{{"drink":"{card}"}}', '/pick{"drink":"red"}'),
        ("{card.__class__} {card!r} {card:>9}", "{card.__class__} {card!r} {card:>9}"),
        ("{amount}", "None"),
    ],
)
async def test_placeholders_are_filled_once_and_by_name_alone(talk, text, filled):
    chat = await talk(bank(SAY, responses=f"utter_it: [{{text: '{text}'}}]"))
    await chat(StartFlow("say"), SetSlot("payee", "{card}"), SetSlot("card", "red"))
    assert chat.texts == [filled]


async def test_a_users_text_is_never_a_template(talk):
    response = "utter_it: [{text: '{{ payee }} {{ amount }}', metadata: {template: jinja}}]"
    chat = await talk(bank(SAY, responses=response))
    await chat(StartFlow("say"), SetSlot("payee", "{{ 7 * 7 }} {amount}"), SetSlot("amount", 4))
    assert chat.texts == ["{{ 7 * 7 }} {amount} 4"]


async def test_the_most_specific_variation_wins(talk):
    response = """
    utter_it:
      - text: plain
      - {text: refused, condition: [{type: slot, name: sure, value: false}]}
      - {text: slack, channel: slack}
      - {text: slack sure, channel: slack, condition: slots.sure}
    """
    chat = await talk(bank(SAY, responses=response))
    said = []
    for sure, channel in [(None, None), (False, "rest"), (False, "slack"), (True, "slack")]:
        await chat(SetSlot("sure", sure), StartFlow("say"), channel=channel)
        said += chat.texts
    assert said == ["plain", "refused", "slack", "slack sure"]


async def test_a_seed_makes_the_choice_repeatable(talk):
    runs = []
    for _ in range(2):
        chat = await talk(bank(SAY, responses="utter_it: [{text: a}, {text: b}]"), seed=7)
        runs.append([(await chat(StartFlow("say"))) and chat.texts[0] for _ in range(20)])
    assert runs[0] == runs[1]
    assert set(runs[0]) == {"a", "b"}


async def test_every_part_is_filled_and_translated(talk):
    response = """
    utter_it:
      - text: Hello {payee}
        translation: {de: "Hallo {payee}"}
        image: https://example.com/{payee}.png
        custom: {rows: [{name: "{payee}", count: 2}]}
        buttons:
          - {title: "Yes", payload: /restart, translation: {de: {title: Ja, payload: /restart}}}
    """
    chat = await talk(
        bank(SAY, responses=response, more="language: en\nadditional_languages: [de]")
    )
    await chat.bot.set_slots("ada", {"language": "de", "payee": "Bo"})
    await chat(StartFlow("say"))
    (message,) = chat.reply.messages
    assert message.text == "Hallo Bo"
    assert message.image == "https://example.com/Bo.png"
    assert message.custom == {"rows": [{"name": "Bo", "count": 2}]}
    assert message.buttons == [{"title": "Ja", "payload": "/restart"}]
