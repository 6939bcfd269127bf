import pytest

from flowc.lock import Lock, Tool
from tests.support.tea_room import DOMAIN, analysed, codes, flow

ASK, SHOW = "- collect: name\n", "- action: utter_name\n"
TEST = "- {noop: true, next: [{if: slots.name, then: END}, {else: END}]}\n"
NEVER, RESET = ["slot-never-set"], ["slot-was-reset"]
ACTION = """
import partner
from rasa_sdk import Action
from rasa_sdk import events as ev
from rasa_sdk.events import SlotSet as Set

from .helpers import NAME, greet


class Look(Action):
    def name(self):
        return "action_look"

    def own(self):
        return [Set("cups", 1)]

    async def run(self, dispatcher, tracker, domain):
        {}
"""
HELPERS = """
from rasa_sdk.events import SlotSet

NAME = "name"


def greet():
    return [SlotSet(key="name", value="Ada")]
"""


@pytest.mark.parametrize(
    ("flows", "expected"),
    [
        ([flow("a", SHOW + SHOW)], NEVER),
        ([flow("a", TEST)], NEVER),
        ([flow("a", SHOW + ASK)], NEVER),
        ([flow("a", SHOW + ASK, persisted_slots=["name"])], NEVER),
        ([flow("a", "- set_slots: [{name: null}]\n" + SHOW)], NEVER),
        ([flow("a", ASK + "- set_slots: [{name: null}]\n" + SHOW)], NEVER),
        (
            [flow("a", "- {collect: cups, rejections: [{if: slots.cups > 9, utter: utter_name}]}")],
            NEVER,
        ),
        (
            [
                flow(
                    "a",
                    "- {collect: name, rejections: [{if: slots.name = 'x', utter: utter_name}]}",
                )
            ],
            [],
        ),
        ([flow("a", ASK + SHOW)], []),
        ([flow("a", TEST.replace("else: END", "else: b") + "- {id: b, collect: name}")], []),
        ([flow("a", ASK), flow("b", SHOW)], RESET),
        ([flow("a", ASK, persisted_slots=["name"]), flow("b", SHOW)], ["slot-may-be-unset"]),
        ([flow("a", ASK, persisted_slots=["nmae"]), flow("b", SHOW)], ["unknown-slot"]),
        ([flow("a", ASK + "- collect: cups\n- link: b"), flow("b", TEST)], RESET),
        ([flow("a", ASK + "- call: b"), flow("b", SHOW, guard=False)], []),
        ([flow("a", "- call: b\n" + SHOW), flow("b", ASK, guard=False)], []),
        ([flow("a", ASK), flow("b", "- action: utter_yes", guard="slots.name")], RESET),
        # `b` can interrupt `a` while it waits, and a pattern runs on top of any flow.
        ([flow("a", ASK + "- collect: cups"), flow("b", SHOW, guard="slots.name")], []),
        ([flow("a", ASK), flow("pattern_chitchat", SHOW)], []),
    ],
)
def test_through_flows(tmp_path, flows, expected):
    assert codes(analysed(tmp_path, *flows)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return []", NEVER),
        ("return self.own()", NEVER),
        ("return [Set('name', None)]", NEVER),
        ("found = [ev.Restarted()]; found.append(Set('cups', 1)); return found", NEVER),
        ("return [Set('name', 1)]", []),
        ("return [ev.SlotSet(NAME, 1)]", []),
        ("return greet()", []),
        ("return [{'event': 'slot', 'name': 'name', 'value': 1}]", []),
        ("return [Set(key, 1) for key in tracker.slots]", []),
        ("return partner.events()", []),
        ("found = partner.reply(); return found['events']", []),
        ("return [ev.FollowupAction('action_other')]", []),
        ("found = []; partner.fill(found); return found", []),
        ("return (", []),
    ],
)
def test_through_a_custom_action(tmp_path, body, expected):
    analysis = analysed(
        tmp_path,
        flow("a", "- action: action_look\n" + SHOW),
        domain=DOMAIN + "actions: [action_look]",
        files={"actions/look.py": ACTION.format(body), "actions/helpers.py": HELPERS},
    )
    assert [code for code in codes(analysis) if code.startswith("slot-")] == expected


def test_an_action_with_no_source_may_set_anything_but_a_link_still_resets(tmp_path):
    domain, look = DOMAIN + "actions: [action_look]", "- action: action_look\n"
    assert codes(analysed(tmp_path, flow("a", look + SHOW), domain=domain)) == []
    flows = flow("a", look + ASK + "- link: b"), flow("b", SHOW, guard=False)
    assert codes(analysed(tmp_path, *flows, domain=domain)) == RESET


@pytest.mark.parametrize(("slot", "expected"), [("name", []), ("cups", NEVER)])
def test_through_an_agents_hook(tmp_path, slot, expected):
    files = {
        "endpoints.yml": "mcp_servers: [{name: till, url: 'http://localhost/mcp'}]",
        "sub_agents/host/config.yml": """
            agent: {name: host, description: welcomes}
            configuration: {module: sub_agents.host.custom.Host}
            connections: {mcp_servers: [{name: till}]}
            """,
        "sub_agents/host/custom.py": f"""
            from rasa.agents.protocol.mcp.mcp_open_agent import MCPOpenAgent
            from rasa.shared.core.events import SlotSet

            class Host(MCPOpenAgent):
                async def process_output(self, output):
                    output.events = [SlotSet("{slot}", 1)]
                    return output
            """,
    }
    analysis = analysed(tmp_path, flow("a", "- call: host\n" + SHOW), files=files)
    assert [code for code in codes(analysis) if code.startswith("slot-")] == expected


@pytest.mark.parametrize(
    ("variation", "expected"),
    [
        ("{text: Hello, condition: slots.name}", NEVER),
        ("{text: 'Hello {{ name }}', metadata: {template: jinja}}", NEVER),
        ("{text: 'Hello {{ name or 1 }}', metadata: {template: jinja}}", []),
        ("{text: 'Hello {{name}}'}", []),
    ],
)
def test_other_reads_in_a_response(tmp_path, variation, expected):
    domain = f"{DOMAIN}  utter_hello: [{variation}, {{text: Hi}}]\n"
    analysis = analysed(tmp_path, flow("a", "- action: utter_hello"), domain=domain)
    assert [code for code in codes(analysis) if code.startswith("slot-")] == expected


@pytest.mark.parametrize(("required", "expected"), [(["who"], NEVER), ([], [])])
def test_only_a_required_tool_input_must_be_set(tmp_path, required, expected):
    schema = {"type": "object", "properties": {"who": {}}, "required": required}
    files = {
        "endpoints.yml": "mcp_servers: [{name: till, url: 'http://localhost/mcp'}]",
        "flowc.lock": Lock({"till": {"pay": Tool("pay", {"inputSchema": schema})}}).text(),
    }
    call = "- {call: pay, mcp_server: till, mapping: {input: [{param: who, slot: name}]}}"
    assert codes(analysed(tmp_path, flow("a", call), files=files)) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("turn.slots.cups = 1; turn.say_text(turn.slots.name)", NEVER),
        ("turn.slots.name = 'Ada'", []),
        ("turn.slots['name'] = 'Ada'", []),
        ("turn.slots[turn.text] = 'Ada'", []),
        ("await fill(turn)", []),
        ("fill(turn.slots)", []),
        ("return reply()", []),
    ],
)
def test_through_a_plain_function(tmp_path, body, expected):
    analysis = analysed(
        tmp_path,
        flow("a", "- action: look\n" + SHOW),
        domain=DOMAIN + "actions: [look]",
        files={"actions.py": f"async def look(turn):\n    {body}\n"},
    )
    assert [code for code in codes(analysis) if code.startswith("slot-")] == expected
