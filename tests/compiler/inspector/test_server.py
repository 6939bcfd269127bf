import signal
import socket
import subprocess
import sys

import httpx
import pytest

from flowc.cli import main
from tests.support.inspecting import inspecting, replace_in
from tests.support.projects import write_project


def texts(entries, kind):
    return [entry["text"] for entry in entries if entry["kind"] == kind]


def test_other_origins_and_hosts_are_refused(inspector, kiosk):
    inspector.say("/StartFlow(leave_note)")
    for headers in (
        {"Host": "shop.example"},
        {"Host": "127.0.0.1.shop.example"},
        {"Origin": "http://shop.example"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert inspector.http.get("/api/state", headers=headers).status_code == 403
        assert inspector.http.post("/api/save", headers=headers).status_code == 403
    assert not (kiosk / "tests").exists()
    forwarded = {"Host": "localhost:9", "Origin": "http://localhost:9"}
    assert inspector.http.get("/api/state", headers=forwarded).status_code == 200
    assert inspector.http.get("/../app.py").status_code == 404


def test_a_link_may_open_the_page_which_may_load_only_its_own_files(inspector):
    page = inspector.http.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.status_code == 200
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_bad_messages_are_refused_and_leave_no_turn(inspector):
    for body, cause in (
        (b"{", "not text"),
        (b'{"text": " "}', "empty"),
        (b'{"text": "%s"}' % (b"a" * 70_000), "at most 64 KB"),
        (b'{"text": "cancel flow; jump", "as_commands": true}', "“jump” is not"),
    ):
        response = inspector.http.post("/api/send", content=body)
        assert response.status_code == 400 and cause in response.json()["error"]
    assert inspector.state()["turns"] == []
    assert "No flow is named" in inspector.flow("nothing")["error"]


def test_typed_commands_then_a_new_conversation(inspector):
    said = inspector.say("start flow leave_note; set slot note hi", as_commands=True)
    assert "Number 1: hi" in texts(said, "bot")
    inspector.http.post("/api/restart")
    state = inspector.state()
    assert state["turns"] == state["paths"] == []
    assert {slot["value"] for slot in state["slots"]} == {None}


def test_an_unchanged_state_is_not_sent_again(inspector):
    after = {"after": inspector.state()["version"]}
    assert inspector.http.get("/api/state", params=after).status_code == 204
    inspector.say("hello")
    assert inspector.http.get("/api/state", params=after).status_code == 200


def test_the_conversation_goes_on_with_edited_yaml_and_python(inspector, kiosk):
    inspector.say("/StartFlow(leave_note)")
    inspector.say("first")
    inspector.say("/StartFlow(leave_note)")
    inspector.edit(kiosk / "domain.yml", "Number", "No.")
    inspector.edit(kiosk / "kiosk_actions.py", "+ 1", "+ 100")
    assert "No. 101: second" in texts(inspector.say("second"), "bot")


def test_a_mistake_is_shown_and_the_last_good_build_stays(inspector, kiosk):
    build = inspector.edit(kiosk / "data/flows.yml", "utter_noted", "utter_notd")["build"]
    assert build["failed"]
    place = build["diagnostics"][0]["places"][0]
    assert place["where"] == "data/flows.yml:7:17"
    assert place["excerpt"] == ["- action: ", "utter_notd", ""]
    assert texts(inspector.say("/StartFlow(leave_note)"), "bot") == ["What shall I write?"]


def test_a_project_that_starts_broken_runs_once_mended(kiosk):
    replace_in(kiosk / "data/flows.yml", "collect: note", "collect: nte")
    with inspecting(kiosk) as inspector:
        refusal = inspector.http.post("/api/send", json={"text": "hi"})
        assert "has errors" in refusal.json()["error"]
        state = inspector.edit(kiosk / "data/flows.yml", "collect: nte", "collect: note")
        assert not state["build"]["failed"]
        assert texts(inspector.say("leave a note"), "bot") == ["What shall I write?"]


def test_absent_python_is_an_error_in_the_turn(kiosk):
    (kiosk / "kiosk_actions.py").unlink()
    with inspecting(kiosk) as inspector:
        said = inspector.say("start flow leave_note; set slot note hi", as_commands=True)
        (error,) = texts(said, "error")
        assert error.startswith("data/flows.yml:6:") and "kiosk_actions" in error
        paths = {path["flow"]: path for path in inspector.state()["paths"]}
        assert paths["leave_note"]["cancelled"] == "count_up"


def test_a_correction_unmarks_the_path_that_it_undoes(tmp_path):
    write_project(
        tmp_path,
        """
        slots: {size: {type: float}, van: {type: bool}, bag: {type: bool}}
        responses: {utter_ask_size: [text: a], utter_ask_van: [text: b], utter_ask_bag: [text: c]}
        flows:
          send:
            description: send a parcel
            steps:
              - {id: size, collect: size, next: [{if: slots.size > 9, then: van}, else: bag]}
              - {id: van, collect: van, next: END}
              - {id: bag, collect: bag}
        """,
    )
    with inspecting(tmp_path) as inspector:

        def moves_after(commands):
            inspector.say(commands, as_commands=True)
            (path,) = (path for path in inspector.state()["paths"] if path["flow"] == "send")
            return [[move["from"], move["to"]] for move in path["moves"]]

        assert moves_after("start flow send; set slot size 10") == [["size", "van"]]
        assert moves_after("set slot size 1") == [["size", "bag"]]
        assert moves_after("set slot size null") == []


@pytest.fixture
def silent_server(kiosk):
    """The kiosk's action goes to a server that never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (kiosk / "endpoints.yml").write_text(f"action_endpoint: {{url: '{url}'}}")
        yield listener


HANGS = {"text": "start flow leave_note; set slot note hi", "as_commands": True}


def test_a_new_conversation_abandons_a_turn_that_hangs(kiosk, silent_server):
    with inspecting(kiosk) as inspector:
        inspector.http.post("/api/send", json=HANGS)
        with silent_server.accept()[0]:
            inspector.http.post("/api/restart")
            assert inspector.state()["turns"] == []
            assert texts(inspector.say("leave a note"), "bot") == ["What shall I write?"]


def test_the_command_serves_until_it_is_interrupted_even_within_a_turn(kiosk, silent_server):
    command = [sys.executable, "-m", "flowc", "inspect", kiosk, "--offline"]
    with (
        subprocess.Popen(
            [*command, "--port", "0", "--no-browser"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        try:
            url = process.stdout.readline().split()[4]
            assert url.startswith("http://127.0.0.1:")
            options = {"timeout": 60, "trust_env": False}
            assert "--offline" in httpx.get(f"{url}api/state", **options).json()["offline"]
            httpx.post(f"{url}api/send", json=HANGS, **options)
            connection, _ = silent_server.accept()
        finally:
            process.send_signal(signal.SIGINT)
        with connection:
            assert process.communicate(timeout=60)[1] == ""


def test_a_port_that_cannot_be_used(kiosk, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["inspect", str(kiosk), "--port", str(port)]) == 1
    assert f"error: port {port}: " in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        main(["inspect", str(kiosk), "--port", "70000"])
