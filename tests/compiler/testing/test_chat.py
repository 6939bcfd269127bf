import io
import os
import select
import subprocess
import sys

import pytest

from flowc.cli import main


@pytest.fixture
def chat(laundry, monkeypatch, capsys):
    def run(lines, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO(lines))
        assert main(["chat", *arguments]) == 0
        return capsys.readouterr()

    return run


def test_a_piped_conversation_with_no_key(chat):
    out, err = chat("wash my shirts\n\n2\nElm Street\n/quit\nunheard\n")
    assert out.splitlines()[:8] == [
        "you> wash my shirts",
        "bot> How many shirts?",
        "       1. One",
        "       2. Five",
        "you> 2",
        "bot> Which street?",
        "you> Elm Street",
        "bot> That is 15 euros.",
    ]
    assert "unheard" not in out
    assert "LAUNDRY_MODEL is not set" in err
    assert err.count("offline matcher") == 1


@pytest.mark.parametrize(("answer", "shirts"), [("1", 1), ("FIVE", 5), ("3", 3)])
def test_a_button_goes_by_number_or_title(chat, answer, shirts):
    out, _ = chat(f"/StartFlow(wash)\n{answer}\n", "--offline", "--trace")
    assert f"· slot shirts = {shirts}\n" in out
    assert "· step wash.collect_shirts -> ask_street" in out


def test_the_session_opens_before_the_first_message(chat, laundry):
    (laundry / "data" / "greeting.yml").write_text(
        "flows: {pattern_session_start: {description: hi, steps: [action: utter_free]}}"
    )
    assert chat("").out == "bot> Free for you.\n"
    assert chat("/restart\n").out.count("Free for you.") == 2


def test_a_project_that_names_no_model_is_told_so(chat, laundry):
    (laundry / "config.yml").unlink()
    assert "config.yml has no command generator" in chat("").err


def test_a_stored_conversation_goes_on(chat):
    store = "--store", "sqlite:///chat.db", "--offline"
    chat("/StartFlow(wash)\n", *store)
    assert chat("2\nElm\n", *store).out.count("That is 15 euros.") == 1


def test_a_failure_shows_its_cause_and_the_chat_goes_on(chat):
    out, err = chat("/StartFlow(pickup)\n1\n/StartFlow(wash)\n", "--offline")
    assert "error: data/flows.yml:" in err
    assert "DEPOT_URL" in err
    assert out.count("How many shirts?") == 2


def test_text_cannot_drive_the_terminal(chat):
    assert "\x1b" not in chat("/StartFlow(wash)\n1\n\x1b[2J\n", "--trace").out


def test_lines_can_be_edited_on_a_terminal(laundry):
    pytest.importorskip("readline")
    ours, theirs = os.openpty()

    def wait_for(text):
        seen = b""
        while text not in seen:
            assert b"Traceback" not in seen
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 4096)

    command = [sys.executable, "-m", "flowc", "chat", "--offline"]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command, env=os.environ | {"TERM": "xterm"}, **streams) as chat:
        try:
            wait_for(b"you> ")
            os.write(ours, b"StartFlow(wash)\x01/\r")  # Ctrl-A goes to the line's start
            wait_for(b"2. Five\r\nyou> ")
            os.write(ours, b"\x04")
            assert chat.wait(60) == 0
        finally:
            chat.kill()
            os.close(ours)
            os.close(theirs)
