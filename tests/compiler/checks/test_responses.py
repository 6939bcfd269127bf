import json
from textwrap import indent

import pytest

from tests.support.tea_room import DOMAIN, analysed, codes, flow, marked

ASK_ALL = """
- collect: cups
- collect: milk
- collect: name
- collect: blend
"""
JINJA = "metadata: {template: jinja}"


def with_response(tmp_path, variation, *, said=True, more="", files=None):
    steps = ASK_ALL + ("- action: utter_it" if said else "")
    domain = f"{DOMAIN}  utter_it:\n{indent(variation, '    ')}\n{more}"
    return analysed(tmp_path, flow("order", steps), domain=domain, files=files)


def findings(analysis):
    return [(d.code.name, marked(analysis, d.span)) for d in analysis.diagnostics]


def text(words, jinja=False):
    return f"- text: {json.dumps(words)}\n  {JINJA if jinja else ''}"


def only_if(slot, value):
    return f"- {{text: a, condition: [{{type: slot, name: {slot}, value: {value}}}]}}\n- text: b"


def button(payload):
    return f"- text: Pick\n  buttons: [{{title: It, payload: '{payload}'}}]"


@pytest.mark.parametrize(
    ("variation", "code", "place"),
    [
        (text("Hi {nmae}"), "unknown-placeholder", "nmae"),
        (text("Hi { name }"), "unknown-placeholder", "{ name }"),
        (text("Hi {slots.name}"), "unknown-placeholder", "{slots.name}"),
        (text("{cups:.0f} cups"), "unknown-placeholder", "{cups:.0f}"),
        (text("Hi {name}", jinja=True), "unknown-placeholder", "{name}"),
        ("- custom: {card: [{to: '{nmae}'}]}", "unknown-placeholder", "nmae"),
        (text("Hi {{ name }}"), "jinja-not-enabled", "{{ name }}"),
        (text("{{context.names}}"), "jinja-not-enabled", "{{context.names}}"),
        (text("{{ name", jinja=True), "invalid-template", "{{ name"),
        (text("{{ name|uper }}", jinja=True), "invalid-template", "uper"),
        (text("{{ name|map('uper') }}", jinja=True), "invalid-template", "uper"),
        (text("{% if name %}a{% endfi %}", jinja=True), "invalid-template", "endfi"),
        (text("{% include 'x' %}", True), "invalid-template", "{% include 'x' %}"),
        (text("nmae: {{ nmae }}", jinja=True), "unknown-variable", "nmae"),
        (text("{{ slots.nmae }}", jinja=True), "unknown-slot", "nmae"),
        (text("{{ context.nmes }}", jinja=True), "unknown-context-field", "nmes"),
        (button("/SetSlots(cups=2, mlik=true)"), "unknown-slot", "mlik"),
        (button("/SetSlots(mlik={{ milk }})") + f"\n  {JINJA}", "unknown-slot", "mlik"),
        (button("/SetSlots(milk=yes)"), "impossible-button", "yes"),
        (button("/SetSlots(name=two, cups=two)"), "impossible-button", "two"),
        (button("/SetSlots(blend=oolong)"), "impossible-button", "oolong"),
        (button("/SetSlots(name=a,b)"), "invalid-payload", "/SetSlots(name=a,b)"),
        (button("/SetSlot(cups=1)"), "invalid-payload", "/SetSlot(cups=1)"),
        (button("/StartFlow(ordre)"), "unknown-flow", "ordre"),
        (button("/restrat"), "invalid-payload", "restrat"),
        (only_if("milk", "'true'"), "mismatched-types", "true"),
        (only_if("blend", "Assam"), "impossible-value", "Assam"),
        (only_if("blend", "Assam").removesuffix("- text: b"), "impossible-value", "Assam"),
    ],
)
def test_a_mistake_is_marked(tmp_path, variation, code, place):
    assert findings(with_response(tmp_path, variation)) == [(code, place)]


@pytest.mark.parametrize("value", ["[a]", "{a: 1}"])
def test_a_variation_may_compare_a_slot_with_any_data(tmp_path, value):
    variation = only_if("cups", value).replace("text: a", "text: 'Hi {name}'")
    domain = f"{DOMAIN}  utter_it:\n{indent(variation, '    ')}\n"
    steps = """
- collect: cups
- set_slots: [name: Ada]
- action: utter_it
"""
    analysis = analysed(tmp_path, flow("order", steps), domain=domain)
    assert "slot-may-be-unset" not in codes(analysis)


@pytest.mark.parametrize(
    "variation",
    [
        text("Hi {name}, that is ${cups}"),
        text("Write {{braces}} or {} or [0-9]{3}"),
        text('{"a": {"b": 1}}'),
        "- custom: {template: '{{ name }}'}",
        text("{% for c in name %}{{ loop.index }}{{ c }}{% endfor %}", jinja=True),
        text("{% if milk %}{% set x = 1 %}{% endif %}{{ x }}{{ range(2) }}", True),
        text("{{ extra | default('') }}{{ other is defined }}", jinja=True),
        text("{{ slots.items() }}{{ context.corrected_slots.keys() }}", jinja=True),
        button('/pick{"drink":"tea"}'),
        button('/pick{{"drink":"{blend}"}}'),
        button("/SetSlots(blend=Assam, milk=True, cups=2, name=null)"),
        button('/SetSlots(name="Smith, J")'),
        button("/SetSlots(cups={cups})"),
        button("/SetSlots({name})"),
        button("two cups, please"),
        only_if("milk", "false"),
        only_if("cups", "2"),
        only_if("blend", "null"),
    ],
)
def test_what_works_is_left_alone(tmp_path, variation):
    assert codes(with_response(tmp_path, variation)) == []


def test_a_slip_that_variations_repeat_is_reported_once(tmp_path):
    analysis = with_response(tmp_path, "- text: Hi {nmae}\n- text: Hello {nmae}")
    assert codes(analysis) == ["unknown-placeholder"]


@pytest.mark.parametrize(
    ("placeholder", "source", "expected"),
    [
        ("total", None, []),
        ("nmae", None, ["unknown-placeholder"]),
        ("total", "say(response='utter_it', total=3)", []),
        ("total", "say(response='utter_it', **values)", []),
        ("total", "say(response='utter_it', sum=3)", ["unknown-placeholder"]),
    ],
)
def test_an_action_may_pass_a_variable(tmp_path, placeholder, source, expected):
    analysis = with_response(
        tmp_path,
        text(f"It is {{{placeholder}}}"),
        said=False,
        more="actions: [tell]\n",
        files=source and {"actions/tell.py": source},
    )
    assert codes(analysis) == expected


def test_an_overridden_rejection_is_given_the_value(tmp_path):
    more = "  utter_float_slot_rejection: [{text: '{value} is no number'}]\n"
    assert codes(with_response(tmp_path, text("Hi"), more=more)) == []


def test_a_rephrase_prompt_has_its_own_variables(tmp_path):
    variation = "- text: Hi\n  metadata: {rephrase_prompt: '{{ history }} {{ name }}'}"
    analysis = with_response(tmp_path, variation)
    assert findings(analysis) == [("unknown-variable", "name")]


@pytest.mark.parametrize(
    ("languages", "expected"),
    [
        ("language: en\nadditional_languages: [en, de]", ("invalid-language", "en")),
        ("language: en", ("invalid-language", "Hallo")),
    ],
)
def test_languages_are_distinct_and_declared(tmp_path, languages, expected):
    domain = f"responses:\n  utter_hi: [{{text: Hi, translation: {{de: Hallo}}}}]\n{languages}"
    analysis = analysed(tmp_path, flow("greet", "- action: utter_hi"), domain=domain)
    assert findings(analysis) == [expected]
