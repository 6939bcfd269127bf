"""Actions written for the real rasa-sdk."""

import asyncio
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from flowc_runtime.actions import webhook
from tests.runtime.actions.talking import browse, failure

rasa_sdk = pytest.importorskip("rasa_sdk")
pytestmark = pytest.mark.anyio

ACTIONS = """
from abc import ABC, abstractmethod

from rasa_sdk import Action
from rasa_sdk.events import SlotSet


class Shared(Action, ABC):
    @abstractmethod
    def name(self): ...


class AskTitle(Shared):
    def name(self):
        return "action_ask_title"

    async def run(self, dispatcher, tracker, domain):
        button = {"title": tracker.stack[-1]["collect"], "payload": "/SetSlots(title=emma)"}
        dispatcher.utter_message(response="utter_ask_which", buttons=[button])


class ValidateTitle(Shared):
    def name(self):
        return "validate_title"

    def run(self, dispatcher, tracker, domain):
        title = tracker.get_slot("title")
        if title == "boom":
            raise ValueError("the catalogue is on fire")
        return [SlotSet("title", title.title() if title and len(title) > 1 else None)]


class FindBook(Shared):
    def name(self):
        return "find_book"

    async def run(self, dispatcher, tracker, domain):
        dispatcher.utter_message(response="utter_due", days=14)
        dispatcher.utter_message(json_message={
            "sender": tracker.sender_id,
            "said": [e["text"] for e in tracker.events if e["event"] == "user"],
            "metadata": tracker.latest_message["metadata"],
            "channel": tracker.get_latest_input_channel(),
            "type": domain["slots"]["title"]["type"],
        })
        return [SlotSet("shelf", 4)]
"""
SERVE = """
import socket, sys
from rasa_sdk.endpoint import create_app
from rasa_sdk.executor import ActionExecutor

executor = ActionExecutor()
executor.register_package("actions")
listener = socket.socket(fileno=int(sys.argv[1]))
create_app(executor).run(sock=listener, single_process=True, motd=False)
"""


@contextmanager
def sdk_server(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        descriptor, port = listener.fileno(), listener.getsockname()[1]
        command = [sys.executable, "-c", SERVE, str(descriptor)]
        process = subprocess.Popen(command, cwd=project, pass_fds=[descriptor])
    with process:
        try:
            yield f"http://127.0.0.1:{port}/webhook"
        finally:
            process.kill()


async def borrow(assistant, **options):
    async with assistant.open(**options) as bot:
        question = (await bot.send("ada", "/StartFlow(borrow)")).messages[0]
        assert (question.response, question.buttons[0].title) == ("utter_ask_which", "title")
        reply = await bot.send("ada", "/SetSlots(title=x)")
        assert [message.text for message in reply.messages] == ["Which book?"]
        payload = question.buttons[0].payload
        reply = await bot.send("ada", payload, metadata={"card": 7}, channel="rest")
        due, seen, found = reply.messages[:3]
        assert (due.text, found.text) == ("Due in 14 days.", "Emma is on shelf 4.")
        assert seen.custom == {
            "sender": "ada",
            "said": ["/StartFlow(borrow)", "/SetSlots(title=x)", payload],
            "metadata": {"card": 7},
            "channel": "rest",
            "type": "text",
        }
        await bot.send("ada", "/StartFlow(borrow)")
        assert "on fire" in failure(await bot.send("ada", "/SetSlots(title=boom)"))


async def test_the_same_actions_run_in_process_and_behind_the_sdks_server(
    library, tmp_path, monkeypatch
):
    assistant = library(files={"actions/books.py": ACTIONS})
    await borrow(assistant)
    with sdk_server(tmp_path / "a" / "project") as url:
        monkeypatch.setitem(sys.modules, "actions", None)  # only the server has them now
        with monkeypatch.context() as large:  # so the server has to ask for the domain
            large.setattr(webhook, "ALWAYS_SENT_BYTES", 0)
            await borrow(assistant, addresses={"actions": url})
        await borrow(assistant, addresses={"actions": url})


async def test_a_synchronous_run_blocks_no_other_conversation(library):
    stuck, release = threading.Event(), threading.Event()

    class FindBook(rasa_sdk.Action):
        def run(self, dispatcher, tracker, domain):
            if tracker.sender_id == "slow":
                stuck.set()
                release.wait(60)
            return [{"event": "slot", "name": "shelf", "value": release.is_set()}]

    async with library().open(actions={"find_book": FindBook()}) as bot:
        slow = asyncio.create_task(browse(bot, "slow"))
        await asyncio.to_thread(stuck.wait, 60)
        assert (await browse(bot, "quick")).slots.shelf is False
        release.set()
        assert (await slow).slots.shelf is True


async def test_a_synchronous_run_that_hangs_is_given_up(library):
    release = threading.Event()

    class FindBook(rasa_sdk.Action):
        def run(self, dispatcher, tracker, domain):
            release.wait(60)

    async with library(timeout=0.1).open(actions={"find_book": FindBook()}) as bot:
        assert "took more than 0.1 seconds" in failure(await browse(bot))
    release.set()


async def test_projects_do_not_leak_into_each_other(library):
    async with library(files={"actions.py": ACTIONS}).open() as bot:
        assert (await browse(bot)).slots.shelf == 4
        other = library(files={"actions.py": "import rasa_sdk"}, folder="b")
        async with other.open() as other_bot:
            assert "no rasa-sdk action either" in failure(await browse(other_bot))


async def test_rasas_own_file_helpers_can_be_imported(library, tmp_path):
    (tmp_path / "shelf.json").write_text("9")
    source = "from rasa.shared.utils.io import read_json_file\n" + ACTIONS.replace(
        '"shelf", 4', f'"shelf", read_json_file({str(tmp_path / "shelf.json")!r})'
    )
    async with library(files={"actions.py": source}).open() as bot:
        assert (await browse(bot)).slots.shelf == 9
