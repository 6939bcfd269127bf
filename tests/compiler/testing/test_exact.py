import pytest
import yaml

from flowc.analysis import analyse
from flowc.cli import main
from flowc.load import ProjectPaths
from flowc.testing.conversation import Call, Conversation, Played
from flowc.testing.writing import write_tests
from flowc_runtime import SetSlot, StartFlow
from flowc_runtime.engine.ports import ActionResult, AgentResult
from tests.support.inspecting import inspecting, replace_in
from tests.support.projects import write_project

BOOKING = """
slots:
  who: {type: text}
  day: {type: text}
  sure: {type: bool}
responses:
  utter_ask_who: [{text: Who?}, {text: Your name?}, {text: And you are?}, {text: Name, buttons: []}]
  utter_ask_day: [{text: When?}]
  utter_ask_sure: [{text: "{who} on {day}?"}]
  utter_booked: [{text: Booked.}]
  utter_full: [{text: We are full.}]
actions: [reserve]
action_endpoint: {actions_module: booking_actions}
flows:
  book:
    description: book a bike
    steps:
      - collect: who
      - collect: day
      - collect: sure
        ask_before_filling: true
      - action: reserve
      - action: utter_booked
"""


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("- action: reserve", "- action: reserve\n      - action: reserve", "got the action"),
        ("- collect: sure", "- action: reserve\n      - collect: sure", "got the action"),
        ("- action: utter_booked", "- action: utter_booked\n      - action: utter_full", "full"),
        ("{who} on {day}?", "{day} on {who}?", 'but got the message "Friday on Sam?"'),
    ],
)
def test_a_saved_test_notices(tmp_path, capsys, old, new, complaint):
    root = write_project(tmp_path, BOOKING, {"booking_actions.py": "async def reserve(turn): pass"})
    with inspecting(root) as inspector:
        for text in ("/StartFlow(book)", "/SetSlots(who=Sam, day=Friday)", "/SetSlots(sure=true)"):
            inspector.say(text)
        assert inspector.save()["failure"] is None
    (file,) = (f for f in root.rglob("*.yml") if old in f.read_text() and f.parent.name != "tests")
    replace_in(file, old, new)
    assert main(["test", str(root)]) == 1
    assert complaint in capsys.readouterr().out


def case(steps):
    stubs = "stub_mcp_tools: {book_van: {structuredContent: {ticket: T}}}"
    return f"{stubs}\ntest_cases: [{{test_case: t, steps: [{steps}]}}]"


PICKUP = "user: x, commands: [StartFlow(pickup), set slot shirts 2]"
CALL = "{tool: depot.book_van, arguments: {bags: 2}}"
REST = "{bot: Your ticket is T.}, {utter: utter_can_do_something_else}"


@pytest.mark.parametrize(
    ("check", "complaint"),
    [
        (f"exactly: [{CALL}, {REST}]", None),
        (f"exactly: [{{tool: book_van}}, {REST}]", 'but got a call of `book_van` with {"bags": 2}'),
        (f"exactly: [{REST}, {CALL}]", "expected the message"),
        (f"exactly: [{CALL}]", "expected nothing more in this turn"),
        (f"exactly: [{CALL}, {REST}, {CALL}]", "but the turn ended"),
        ("exactly: []", "expected nothing in this turn"),
        ("exactly: null", "`exactly` has no value"),
        ("exactly: [{bot: a, tool: b}]", "this needs one of"),
        ("exactly: [{action: a, arguments: {a: 1}}]", "does not go with"),
        ("assertions: [tool_not_called: {name: book_van, arguments: {bags: 3}}]", None),
        ("assertions: [tool_not_called: book_van]", "expected no call of `book_van`"),
        ("set_slots: {shirts: 1}", "needs a step of its own"),
    ],
)
def test_what_a_turn_may_be_held_to(flowc_test, check, complaint):
    status, out, err = flowc_test(case(f"{{{PICKUP}, {check}}}"))
    assert status == bool(complaint), out + err
    assert (complaint or "") in out + err


def test_a_misspelt_tool_is_not_taken_for_one_that_was_never_called(flowc_test):
    outcome = flowc_test(case(f"{{{PICKUP}, assertions: [tool_not_called: book_vn]}}"))
    assert "did you mean `book_van`" in outcome.err


def said(text):
    return {"event": "bot", "text": text, "response": None}


def test_all_that_can_happen_around_a_conversation_can_be_written(laundry, flowc_test):
    project = analyse(ProjectPaths(laundry)).project
    wash = [StartFlow("wash"), SetSlot("shirts", 2.0)]
    street = [SetSlot("street", "Elm")]
    van = Call("tool", "book_van", "depot", error="timed out")
    script = [{"event": "tool", "name": "book_van", "arguments": {"bags": 1}}]
    price = ActionResult([{"event": "slot", "name": "price", "value": 6}], [{"text": "Hm."}])
    conversations = {
        "logs out": [
            Played(set_slots={"member": True}),
            Played("wash", wash, events=[said("Which street?")]),
            Played(set_slots={"member": False}),
            Played("Elm", street, calls=[Call("action", "work_out_price", result=price)]),
        ],
        "goes away": [
            Played("wash", wash, metadata={"rate": 2}, channel="web"),
            Played(meanwhile="session_expires"),
            Played("Elm", street),
        ],
        "has no van": [Played("van", [StartFlow("pickup"), wash[1]], calls=[van])],
        "waits": [
            Played(
                "stain",
                [StartFlow("advice")],
                calls=[Call("agent", "stain_expert", result=AgentResult("working"))],
            ),
            Played(
                meanwhile="agent_reports",
                calls=[
                    Call(
                        "agent",
                        "stain_expert",
                        result=AgentResult("input_required", "Red?"),
                        script=script,
                    ),
                    van,
                ],
                events=[
                    {"event": "tool", "server": "depot", **script[0]},
                    said("Red?"),
                ],
            ),
        ],
    }
    text = write_tests([Conversation(*item) for item in conversations.items()], project)
    assert yaml.safe_load(text)["fixtures"] == [{"member": [{"member": True}]}]
    status, out, err = flowc_test(text, "-v")
    assert status == 0, out + err
    logs_out, goes_away, no_van, _ = out.split("PASS")[1:]
    assert "That is 6 euros." in logs_out
    assert goes_away.count("session started") == 2
    assert "timed out" in no_van
