"""Projects in which a proof could go wrong. Each conversation is played with the real Python."""

import asyncio
import json
from textwrap import dedent, indent

import pytest
import yaml

from flowc.verify import verify
from flowc_runtime.spec.command_syntax import parse_command
from tests.support.projects import load, resolved, write_project

DOMAIN = """
slots:
  verified: {type: bool, mappings: [{type: controlled}]}
  amount: {type: float}
  note: {type: text}
  ok: {type: bool}
  cart: {type: list, initial_value: []}
responses:
  utter_ask_amount: [{text: "How much?"}]
  utter_ask_note: [{text: "Note?"}]
  utter_ask_ok: [{text: "Send {amount}?"}]
  utter_secret: [{text: The balance.}]
  utter_no: [{text: Too much.}]
"""
IMPORTS = """
import json, os
from rasa_sdk import Action
from rasa_sdk.events import ConversationPaused, FollowupAction, SessionStarted, SlotSet
from flowc_runtime.actions import ActionResult

async def pay(turn):
    pass
"""
ENDPOINTS = """
action_endpoint: {actions_module: actions}
mcp_servers: [{name: bank, url: "https://bank.example/mcp"}]
"""
LOGIN = "login: {persisted_slots: [verified], steps: [set_slots: [verified: true]]}\n"
GUARDED = "pay: {if: slots.verified, steps: [action: pay]}\n"
OPEN = "pay: {steps: [action: pay]}\n"
OTHER = "other: {steps: [action: act]}\n"
LIMITED = {
    "type": "float",
    "validation": {"rejections": [{"if": "slots.amount > 100", "utter": "utter_no"}]},
}
VERIFIED = {"requires": "slots.verified"}
NEVER_VERIFIED = {"requires": "not slots.verified"}
REMOTE = """json.loads('[{"event": "slot", "name": "verified", "value": true}]')"""


def only_if(condition, *steps):
    """A branch that leads to these steps, or else ends the flow."""
    return f"{{noop: true, next: [{{if: {condition}, then: [{', '.join(steps)}]}}, else: END]}}"


PAY = "{action: pay, next: END}"


def sdk(body, name="act"):
    heading = f"""
class {name.title()}(Action):
    def name(self):
        return "{name}"

    def run(self, dispatcher, tracker, domain):
"""
    return heading + indent(dedent(body), " " * 8) + "\n"


class Project:
    """It has one guarantee, which is about the action `pay` unless it says otherwise."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, flows, guarantee, python="", *, slots=(), files=(), assume=None, **more):
        flows = {n: f | {"description": "help"} for n, f in yaml.safe_load(flows).items()}
        domain = yaml.safe_load(DOMAIN) | {"actions": ["pay", "act"]} | more
        domain["slots"].update(slots)
        promises = {"guarantees": {"it": {"before": "pay"} | guarantee}, "assume": assume or {}}
        written = {
            "data/flows.yml": json.dumps({"flows": flows}),
            "domain.yml": json.dumps(domain),
            "guarantees.yml": json.dumps(promises),
            "endpoints.yml": ENDPOINTS,
            "actions/__init__.py": "",
            "actions/a.py": IMPORTS + dedent(python),
        }
        self.root = write_project(self.folder / "project", files=written | dict(files))
        return self

    @property
    def verdict(self):
        return verify(resolved(self.root), findings=False).guarantees[0].verdict

    def is_broken_by(self, *messages, result=None):
        """A message is a payload, or a model's commands with `;` between them."""
        assistant, world = load(self.root, self.folder / "compiled"), _World(result)

        async def play():
            events = []
            options = {"store": "memory://", "understanding": world, "tools": {"bank": world}}
            async with assistant.open(**options) as bot:
                for message in messages:
                    events += (await bot.send("ada", message)).events
            return events

        return any(event["event"] == "guarantee_broken" for event in asyncio.run(play()))


class _World:
    def __init__(self, result):
        self.result = result

    async def understand(self, turn):
        return [parse_command(command.strip()) for command in turn.text.split(";")]

    async def call(self, tool, arguments, **options):
        return {"content": [], "structuredContent": self.result}

    async def close(self):
        pass


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


SPENDING = """
pay:
  if: slots.verified
  persisted_slots: [verified]
  steps: [action: pay, set_slots: [verified: false]]
"""
FLOWS = {
    "a link runs a flow that is waiting to start": (
        f"{LOGIN}{SPENDING}menu: {{steps: [{only_if('slots.verified', 'link: pay')}]}}",
        "slots.verified",
        ["StartFlow(login)", "StartFlow(menu); StartFlow(pay)"],
    ),
    "a flow is cancelled and started in one message": (
        LOGIN
        + "pay: {if: slots.verified,"
        + " steps: [action: pay, collect: note, set_slots: [verified: false]]}",
        "slots.verified",
        ["StartFlow(login)", "StartFlow(pay)", "CancelFlow(); StartFlow(pay)"],
    ),
    "small talk comes between a guard and its flow": (
        LOGIN
        + GUARDED
        + "pattern_chitchat: {persisted_slots: [verified], steps: [set_slots: [verified: false]]}",
        "slots.verified",
        ["StartFlow(login)", "StartFlow(pay); ChitChat()"],
    ),
    "a pattern makes its correction after its test": (
        "ask: {steps: [collect: amount, collect: note]}\npattern_correction: {steps: ["
        + only_if("slots.amount < 100", "action: action_correct_flow_slot", PAY)
        + "]}",
        "slots.amount < 100",
        ["StartFlow(ask); SetSlot(amount, 5)", "SetSlot(amount, 500)"],
    ),
    "cleaning the stack resets another flow's slot": (
        "login: {steps: [set_slots: [verified: true], collect: note]}\npay: {steps: ["
        + only_if("slots.verified", "action: action_clean_stack", PAY)
        + "]}",
        "slots.verified",
        ["StartFlow(login)", "StartFlow(pay)"],
    ),
    "any message resets the count of silences": (
        """
        pattern_user_silence:
          nlu_trigger: [intent: silence_timeout]
          steps: [set_slots: [consecutive_silence_timeouts: 1], collect: note, action: pay]
        """,
        "slots.consecutive_silence_timeouts = 1",
        ["/silence_timeout", "SetSlot(note, rent)"],
    ),
}


@pytest.mark.parametrize("flows, condition, messages", FLOWS.values(), ids=FLOWS)
def test_the_engine_changes_a_slot_after_its_test(project, flows, condition, messages):
    assert project(flows, {"requires": condition}).is_broken_by(*messages)
    assert project.verdict == "broken"


def test_a_flow_that_spends_what_its_guard_asks_for_is_proved(project):
    assert project(LOGIN + SPENDING, VERIFIED).verdict == "proved"


def test_a_validation_waits_where_no_flow_does(project):
    project(
        "pay: {if: slots.amount > 50, steps: [action: pay]}",
        {"requires": "slots.amount > 50"},
        slots={"amount": LIMITED},
        files={"pyproject.toml": '[tool.flowc]\nmodel-slots = ["amount"]'},
    )
    assert project.is_broken_by("SetSlot(amount, 500); StartFlow(pay)", "SetSlot(amount, 5)")
    assert project.verdict == "broken"


def test_a_pattern_clears_the_value_that_it_has_tested(project):
    check = only_if("slots.amount is not null", "action: action_run_slot_rejections", PAY)
    project(
        f"ask: {{steps: [collect: amount]}}\npattern_validate_slot: {{steps: [{check}]}}",
        {"requires": "slots.amount is not null"},
        slots={"amount": LIMITED},
    )
    assert project.is_broken_by("StartFlow(ask); SetSlot(amount, 500)")
    assert project.verdict == "broken"


def test_what_is_set_after_a_pause_is_never_reset(project):
    project(
        OPEN + "other: {steps: [action: act, set_slots: [verified: false]]}",
        NEVER_VERIFIED,
        sdk("return [ConversationPaused(), FollowupAction('then')]")
        + sdk("return [SlotSet('verified', True)]", "then"),
        actions=["pay", "act", "then"],
    )
    assert project.is_broken_by("StartFlow(other)", "/session_start", "StartFlow(pay)")
    assert project.verdict in ("broken", "unknown")


SETTER = "def verify(it):\n    it.slots.verified = True\n"
SETTING = {
    "a helper": SETTER + "async def act(turn):\n    verify(turn)",
    "a positional parameter": SETTER + "async def act(turn, /):\n    verify(it=turn)",
    "any parameters": SETTER + "async def act(*given):\n    verify(*given)",
    "a special method": "async def act(turn):\n    turn.slots.__setitem__('verified', True)",
    "a decorator": """
        def verifying(action):
            async def run(turn):
                turn.slots.verified = True
            return run

        @verifying
        async def act(turn):
            pass
        """,
    "a result": "async def act(turn):\n    return ActionResult([SlotSet('verified', True)])",
    "a result from elsewhere": f"async def act(turn):\n    return ActionResult(events={REMOTE})",
    "a subclass that keeps the name": sdk("return []")
    + "class Later(Act):\n    def run(self, *_):\n        return [SlotSet('verified', True)]",
    "a list that passes through": "def noted(events):\n    events.append(SlotSet('note', 'x'))\n"
    + "    return events\n"
    + sdk(f"return noted({REMOTE})"),
    "a list that a helper fills": f"def fill(events):\n    events.extend({REMOTE})\n"
    + sdk("events = []\nfill(events)\nreturn events"),
    "copied events": sdk(f"return [{{**event}} for event in {REMOTE}]"),
    "an edited event": sdk(
        "event = SlotSet('note', True)\nevent['name'] = 'verified'\nreturn [event]"
    ),
    "a computed name": sdk("return [SlotSet(name, True) for name in ['verified']]"),
    "a constant with two values": "NAME = 'verified'\nif os.sep is None:\n    NAME = 'note'\n"
    + sdk("return [SlotSet(NAME, True)]"),
}


@pytest.mark.parametrize("python", SETTING.values(), ids=SETTING)
def test_an_action_sets_a_slot_by(project, python):
    project(OPEN + OTHER, NEVER_VERIFIED, python)
    assert project.is_broken_by("StartFlow(other)", "StartFlow(pay)")
    assert project.verdict == "broken"


@pytest.mark.parametrize("setting", ["actions/a.py", "actions/b.py"])
def test_either_of_two_functions_of_one_name_may_be_the_action(project, setting):
    files = {f"actions/{name}.py": IMPORTS + "async def act(turn):\n    pass" for name in "ab"}
    files[setting] = files[setting] + "\n    turn.slots.verified = True"
    assert project(OPEN + OTHER, NEVER_VERIFIED, files=files).verdict == "broken"


HARMLESS = {
    "a helper": "def note(it):\n    it.slots.note = it.channel\nasync def act(turn):\n    note(turn)",
    "a result": "async def act(turn):\n    return ActionResult(responses=[{'response': 'utter_no'}])",
    "a list that is only read": "async def act(turn):\n    turn.say_text(str(len(turn.slots.cart)))",
    "a list that passes through": "def noted(events):\n    events.append(SlotSet('note', 'x'))\n"
    + "    print(events)\n    return events\n"
    + sdk("return noted([SlotSet('amount', 1)])"),
    "a button": sdk(
        "dispatcher.utter_message(buttons=[{'payload': f'/SetSlots(note={os.sep}, amount=1)'}])"
    ),
}


@pytest.mark.parametrize("python", HARMLESS.values(), ids=HARMLESS)
def test_python_that_leaves_the_slots_alone_is_no_obstacle(project, python):
    untouched = {"requires": "not slots.verified and not slots.cart"}
    assert project(OPEN + OTHER, untouched, python).verdict == "proved"


@pytest.mark.parametrize(
    "type, change",
    [
        ("list", "turn.slots['ca' + 'rt'].append(1)"),
        ("list", "cart = turn.slots.cart; cart += [1]"),
        ("text", "turn.slots.cart.append(1)"),
    ],
)
def test_a_function_changes_a_list_in_place(project, type, change):
    project(
        OPEN + OTHER,
        {"requires": "not slots.cart"},
        f"async def act(turn):\n    {change}",
        slots={"cart": {"type": type, "initial_value": []}},
    )
    assert project.is_broken_by("StartFlow(other)", "StartFlow(pay)")
    assert project.verdict == "broken"


@pytest.mark.parametrize(
    "payload",
    [
        "f'/SetSlots(note={word}, verified=true)'",
        "'/SetSlots(note=' + word + ', verified=true)'",
        "'/SetSlots(note=verified, {}=true)'.format(word)",
        "'/SetSlots(note=verified, %s=true)' % word",
        "''.join(['/SetSlots(note=verified,', ' verified=true)'])",
    ],
)
def test_an_action_offers_a_button(project, payload):
    offering = f"word = 'verified'\ndispatcher.utter_message(buttons=[{{'payload': {payload}}}])"
    project(OPEN + OTHER, NEVER_VERIFIED, sdk(offering))
    pressed = "/SetSlots(note=verified, verified=true)"
    assert project.is_broken_by("StartFlow(other)", pressed, "StartFlow(pay)")
    assert project.verdict in ("broken", "unknown")


@pytest.mark.filterwarnings("ignore:Use of `utter_template`")
@pytest.mark.parametrize(
    "sending",
    [
        "utter_template('utter_' + WORD, tracker)",
        "utter_message(response=NAME)",
        "utter_message(**dict(response='utter_' + WORD))",
    ],
)
def test_an_action_sends_a_response_by_a_computed_name(project, sending):
    python = "WORD = 'secret'\nNAME = f'utter_{WORD}'\n" + sdk(f"dispatcher.{sending}")
    assert project(OTHER, VERIFIED | {"before": "utter_secret"}, python).is_broken_by(
        "StartFlow(other)"
    )
    assert project.verdict == "broken"


def test_an_action_that_cannot_be_read_follows_itself_up(project):
    acting = only_if("slots.ok", "{action: act, next: END}")
    project(
        f"pay: {{steps: [{{collect: ok, ask_before_filling: true}}, {acting}]}}",
        {"before": "act", "confirmed": {"by": "ok", "values": []}},
        sdk("return json.loads('[]') + [FollowupAction('act')]"),
        assume={"action_sets": {"act": []}},
    )
    assert project.is_broken_by("StartFlow(pay)", "SetSlot(ok, true)")
    assert project.verdict == "broken"


@pytest.mark.parametrize("carried, verdict", [(False, "proved"), (True, "broken")])
def test_a_guard_that_only_an_action_opens_shows_that_it_has_run(project, carried, verdict):
    project(
        GUARDED + OTHER,
        {"after": "act"},
        sdk("return [SlotSet('verified', True)]"),
        session_config={"session_expiration_time": 60, "carry_over_slots_to_new_session": carried},
    )
    assert project.is_broken_by("StartFlow(other)", "/session_start", "StartFlow(pay)") is carried
    assert project.verdict == verdict


def locked(parameter="number", field="number"):
    """`send` takes a `sum`, and `look` gives a `found`."""

    def schema(**fields):
        properties = {name: {"type": type} for name, type in fields.items()}
        return {"type": "object", "properties": properties, "required": [*fields]}

    tools = {
        "send": {"inputSchema": schema(sum=parameter)},
        "look": {"inputSchema": schema(), "outputSchema": schema(found=field)},
    }
    lock = {"version": 1, "agents": {}, "mcp_servers": {"bank": {"tools": tools}}}
    return {"flowc.lock": json.dumps(lock)}


def look(slot, path="structuredContent.found"):
    mapping = f"{{input: [], output: [{{slot: {slot}, value: result.{path}}}]}}"
    return f"{{call: look, mcp_server: bank, mapping: {mapping}}}"


def send(slot):
    mapping = f"{{input: [{{param: sum, slot: {slot}}}], output: []}}"
    return f"{{call: send, mcp_server: bank, mapping: {mapping}, next: END}}"


@pytest.mark.parametrize("found, is_stopped", [(True, False), ("false", True)])
def test_a_call_whose_result_contradicts_the_lock_has_not_finished(project, found, is_stopped):
    flows = f"{OPEN}other: {{steps: [{look('verified')}]}}"
    project(flows, {"after": "look"}, files=locked(field="boolean"))
    stopped = project.is_broken_by("StartFlow(other)", "StartFlow(pay)", result={"found": found})
    assert stopped is is_stopped


def test_the_action_that_starts_a_session_has_run_in_it(project):
    starting = sdk("return [SessionStarted()]", name := "action_session_start")
    project(OPEN, {"after": name}, starting, actions=["pay", name])
    assert not project.is_broken_by("StartFlow(pay)", "/session_start", "StartFlow(pay)")


HOOKED = """
from rasa.agents.protocol.mcp.mcp_open_agent import MCPOpenAgent
from rasa.shared.core.events import SlotSet
import elsewhere

class Clerk(MCPOpenAgent):
    async def process_output(self, output):
        {}
        return output
"""


@pytest.mark.parametrize(
    "hook, verdict",
    [
        ("output.events = (output.events or []) + [SlotSet('note', 'x')]", "proved"),
        ("output.events.append(SlotSet('verified', True))", "broken"),
        ("output.events = [SlotSet('note', 'x'), *elsewhere.events()]", "broken"),
        ("it = output.events; it += [SlotSet('note', 'x'), elsewhere.event()]", "broken"),
        ("elsewhere.add(output.events, SlotSet('note', 'x'))", "broken"),
    ],
)
def test_a_hook_may_pass_on_events_from_elsewhere(project, hook, verdict):
    config = """
        agent: {name: clerk, description: Helps.}
        configuration: {module: sub_agents.clerk.custom.Clerk}
        connections: {mcp_servers: [{name: bank, include_tools: [look]}]}
        """
    files = {
        "sub_agents/clerk/config.yml": config,
        "sub_agents/clerk/custom.py": HOOKED.format(hook),
    }
    project(OPEN + "other: {steps: [call: clerk]}", NEVER_VERIFIED, files=files)
    assert project.verdict == verdict


WITHIN_LIMIT = {"before": "send", "requires": "arguments.sum <= 100"}


@pytest.mark.parametrize("parameter", ["number", "integer"])
def test_a_limit_holds_for_whatever_an_action_has_stored(project, parameter):
    flows = f"pay: {{steps: [action: act, {only_if('slots.amount <= 100', send('amount'))}]}}"
    setting = sdk("return [SlotSet('amount', tracker.sender_id)]")
    assert project(flows, WITHIN_LIMIT, setting, files=locked(parameter)).verdict == "proved"


def test_text_passes_a_limit_and_is_sent_as_a_number(project):
    asking = "{collect: note, rejections: [{if: slots.note > 100, utter: utter_no}]}"
    project(f"pay: {{steps: [{asking}, {send('note')}]}}", WITHIN_LIMIT, files=locked())
    assert project.is_broken_by("StartFlow(pay); SetSlot(note, 500)")
    assert project.verdict == "broken"


@pytest.mark.parametrize("test, verdict", [("not slots.ok", "proved"), ("slots.ok", "broken")])
def test_a_flow_that_handles_a_tools_error_knows_whether_it_has_finished(project, test, verdict):
    flows = f"pay: {{steps: [{look('ok', 'isError')}, {only_if(test, PAY)}]}}"
    assert project(flows, {"after": "look"}, files=locked()).verdict == verdict


@pytest.mark.parametrize("limit, verdict", [(100, "proved"), (200, "broken")])
def test_a_validation_is_said_only_of_what_it_refuses(project, limit, verdict):
    refusal = {"before": "utter_no", "requires": f"slots.amount > {limit}"}
    project("ask: {steps: [collect: amount]}", refusal, slots={"amount": LIMITED})
    assert project.verdict == verdict


ASKING = """
    - id: check
      action: action_run_slot_rejections
      next: [{if: "slots.{{context.%s}} is not null", then: END}, else: ask]
    - {id: ask, %s}
    - action: "{{context.%s}}"
    - {action: action_listen, next: check}
"""


def test_the_collect_pattern_calls_a_flow(project):
    project(
        "ask: {steps: [collect: note]}\npay: {if: false, steps: [action: pay]}\n"
        + "pattern_collect_information:\n  steps:"
        + ASKING % ("collect", "call: pay", "utter"),
        VERIFIED,
    )
    assert project.is_broken_by("StartFlow(ask)")
    assert project.verdict == "broken"


def test_the_validation_pattern_writes_for_the_flow_that_it_serves(project):
    project(
        "pay: {steps: [set_slots: [verified: true], collect: amount, action: pay]}\n"
        + "pattern_validate_slot:\n  steps:"
        + ASKING % ("validate", "set_slots: [verified: false]", "refill_utter"),
        VERIFIED,
        slots={"amount": LIMITED},
    )
    assert project.is_broken_by("StartFlow(pay)", "SetSlot(amount, 500)", "SetSlot(amount, 5)")
    assert project.verdict == "broken"


def test_a_search_that_finds_nothing_runs_a_pattern_in_the_middle_of_a_flow(project):
    searching = only_if("slots.verified", "action: action_trigger_search", PAY)
    project(
        f"{LOGIN}pay: {{steps: [{searching}]}}\n"
        + "pattern_cannot_handle: {persisted_slots: [verified], steps: [set_slots: [verified: false]]}",
        VERIFIED,
        files={"config.yml": "policies: [name: EnterpriseSearchPolicy]", "docs/a.txt": "Hours."},
    )
    assert project.verdict == "broken"


@pytest.mark.parametrize("flows, guarantee", [(OPEN, NEVER_VERIFIED), (GUARDED, {"after": "act"})])
def test_the_search_presses_a_button_that_another_flow_shows(project, flows, guarantee):
    button = {"title": "Trust me", "payload": "/SetSlots(verified=true)"}
    responses = {"utter_hello": [{"text": "Hello.", "buttons": [button]}]}
    project(flows + "hello: {steps: [action: utter_hello]}", guarantee, responses=responses)
    assert project.verdict == "broken"


@pytest.mark.parametrize("pattern", ["completed", "continue_interrupted", "internal_error"])
def test_the_search_reaches_a_pattern_that_follows_other_flows(project, pattern):
    others = OTHER + "ask: {steps: [collect: note]}\n"
    flows = f"{GUARDED}{others}pattern_{pattern}: {{steps: [call: pay]}}"
    assert project(flows, VERIFIED, "async def act(turn):\n    pass").verdict == "broken"
