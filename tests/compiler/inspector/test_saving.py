import pytest
import yaml
from starlette.responses import Response

from flowc.cli import main
from tests.support.example import services
from tests.support.inspecting import example_copy, inspecting, replace_in
from tests.support.scripted_model import ScriptedModel, call
from tests.support.servers import Server


def saved_test(inspector, root):
    saved = inspector.save()
    assert saved["failure"] is None
    return yaml.safe_load((root / saved["file"]).read_text(encoding="utf-8"))


def test_the_test_passes_without_the_action_and_fails_when_the_flow_changes(kiosk):
    with inspecting(kiosk) as inspector:
        for text in ("leave a note", "milk", "/StartFlow(leave_note)", "eggs"):
            inspector.say(text)
        test = saved_test(inspector, kiosk)
    steps = test["test_cases"][0]["steps"]
    assert [step.get("commands") for step in steps] == [
        ["StartFlow(leave_note)"],
        ["SetSlot(note, milk)"],
        None,
        ["SetSlot(note, eggs)"],
    ]
    assert test["stub_custom_actions"]["count_up"] == [
        {
            "events": [{"event": "slot", "name": "count", "value": count}],
            "responses": [{"text": "One moment."}],
        }
        for count in (1, 2)
    ]
    (kiosk / "kiosk_actions.py").unlink()
    assert main(["test", str(kiosk)]) == 0
    replace_in(kiosk / "data/flows.yml", "utter_noted", "utter_counting")
    assert main(["test", str(kiosk)]) == 1


def test_awkward_text_survives(inspector, kiosk):
    notes = ["1e3", "089", "null", "yes", "a) b, (c", "'x'", 'a"\nb', "#: ${A}", "é😀"]
    for note in notes:
        inspector.say("/StartFlow(leave_note)")
        inspector.say(note)
    steps = saved_test(inspector, kiosk)["test_cases"][0]["steps"][1::2]
    assert [step["user"] for step in steps] == notes
    for step, note in zip(steps, notes, strict=True):
        assert any(note in item.get("bot", "") for item in step["exactly"])


def test_no_file_is_overwritten(inspector, kiosk):
    assert "nothing to save" in inspector.save()["error"]
    inspector.say("leave a note")
    (kiosk / "tests").write_text("a file")
    assert "Cannot write" in inspector.save()["error"]
    (kiosk / "tests").unlink()
    assert inspector.save()["file"] == "tests/test_leave_note.yml"
    (kiosk / "tests/test_leave_note.yml").write_text("# mine")
    assert inspector.save()["file"] == "tests/test_leave_note_2.yml"
    assert (kiosk / "tests/test_leave_note.yml").read_text() == "# mine"


def test_it_says_so_if_the_project_no_longer_behaves_that_way(inspector, kiosk):
    inspector.say("start flow leave_note; set slot note hi", as_commands=True)
    inspector.edit(kiosk / "data/flows.yml", "utter_noted", "utter_counting")
    assert "expected the message" in inspector.save()["failure"]


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


def test_agents_tools_and_a_model_are_all_stubbed(tmp_path, monkeypatch, model):
    with services() as url:
        root = example_copy(tmp_path, monkeypatch, url, model.url)
        with inspecting(root) as inspector:

            def say(text, *replies):
                model.script(*replies)
                return inspector.say(text)

            entries = say("A tour?", "start flow join_tour", call("list_tours"), "Which?")
            say("When do you close?", "start flow opening_hours")
            say("Yes", "set slot continue_interrupted_flow_confirmation true", "So, which?")
            say("Not read", Response(status_code=400))
            say("Short", "continue agent", call("set_slot_tour", slot_value="harbour"))
            say("A repair", "start flow repair_estimate")
            say("The chain", "continue agent")
            test = saved_test(inspector, root)

    assert [e["text"] for e in entries if e["kind"] in ("agent", "tool")] == [
        "tour_guide",
        "iteration 1",
        "shop.list_tours",
        "iteration 2",
    ]
    assert "harbour" in next(e for e in entries if e["kind"] == "tool")["parts"]["result"]
    assert "Not read" not in [step["user"] for step in test["test_cases"][0]["steps"]]
    assert list(test["stub_mcp_tools"]) == ["shop.book_tour"]
    assert test["stub_agents"]["tour_guide"] == [
        {"status": "input_required", "message": "Which?"},
        {"resumed": True, "status": "input_required", "message": "So, which?"},
        {"status": "completed", "slots": {"tour": "harbour"}},
    ]
    assert test["stub_agents"]["workshop"][-1]["status"] == "completed"
    model.script()
    assert main(["test", str(root)]) == 0
    assert not model.requests


def test_absent_servers_are_errors_in_the_turn_and_in_the_test(tmp_path, monkeypatch):
    with Server(Response()) as server:
        server.stop()  # its port stays ours, and refuses connections
        root = example_copy(tmp_path, monkeypatch, server.url)
        with inspecting(root) as inspector:
            for commands, cause in (
                ("start flow rent_bike; set slot bike city; set slot days 2", "shop"),
                ("start flow repair_estimate", "workshop"),
                ("start flow join_tour", "shop"),
            ):
                entries = inspector.say(commands, as_commands=True)
                assert cause in next(e["text"] for e in entries if e["kind"] == "error")
            test = saved_test(inspector, root)
    assert test["stub_mcp_tools"]["shop.quote_rental"]["error"]
    assert test["stub_agents"]["workshop"]["status"] == "failed"
