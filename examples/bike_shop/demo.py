"""Play a conversation on the compiled package, against the example's own servers. Then
prove its guarantees, and break one.

The language model is scripted, so no key is needed. With `--live`, the model of
endpoints.yml answers: set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own.
"""

import argparse
import asyncio
import importlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from flowc_runtime import Assistant, Reply
from flowc_runtime.models import Completion, ToolCall

PROJECT = Path(__file__).parent
SAFEGUARD = "        ask_before_filling: true\n"  # a line of data/rental.yml


def says(text: str) -> Completion:
    return Completion(text)


def calls(tool: str, saying: str = "", **arguments: object) -> Completion:
    return Completion(saying, [ToolCall(f"call_{tool}", tool, json.dumps(arguments))])


# Each scene is what the user writes, with what the scripted model answers in that turn.
SCENES: dict[str, list[tuple[str, list[Completion]]]] = {
    "A flow: a rejected answer, a digression, a correction and two MCP calls": [
        ("I'd like to rent a bike", [says("start flow rent_bike")]),
        ("/SetSlots(bike=city)", []),
        ("A month", [says("set slot days 30")]),
        ("When do you close, by the way?", [says("start flow opening_hours")]),
        ("OK, three days then", [says("set slot days 3")]),
        ("Actually, make it an electric one", [says("set slot bike electric")]),
        ("Yes please", [says("set slot rental_confirmed true")]),
    ],
    "A task-specific ReAct agent, which ends when its slot is filled": [
        (
            "Is there an easy guided ride?",
            [
                says("start flow join_tour"),
                calls("list_tours"),
                says("Two are flat: the harbour (12 km) and the vineyards (30 km). Which one?"),
            ],
        ),
        ("The short one", [says("continue agent"), calls("set_slot_tour", slot_value="harbour")]),
    ],
    "A general-purpose ReAct agent with a custom class, and a tool that needs a yes": [
        (
            "I have to cancel booking B101",
            [
                says("start flow manage_booking"),
                calls("find_booking", reference="B101"),
                calls("work_out_refund", price=84),
                calls("cancel_booking", "You would get €79 of your €84 back.", reference="B101"),
            ],
        ),
        (
            "yes",
            [
                says("continue agent"),
                calls("task_completed", message="B101 is cancelled, and €79 is on its way back."),
            ],
        ),
    ],
    "A question that no flow covers, answered from the shop's documents": [
        ("What if I get a puncture?", [says("provide info")]),
    ],
    "An external agent, over A2A": [
        ("My own bike needs a repair", [says("start flow repair_estimate")]),
        ("The chain keeps slipping", [says("continue agent")]),
    ],
}


class ScriptedModel:
    """Reads nothing, and gives the answers that it has been handed."""

    def __init__(self) -> None:
        self.answers: list[Completion] = []

    async def complete(
        self, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()
    ) -> Completion:
        return self.answers.pop(0)


@contextmanager
def services() -> Iterator[str]:
    """Run the shop and the workshop, and give their address."""
    command = [sys.executable, "-m", "services", "--port", "0"]
    with subprocess.Popen(command, cwd=PROJECT, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def show(reply: Reply[Any]) -> None:
    for event in reply.events:
        if event["event"] == "tool":
            if isinstance(arguments := event["arguments"], dict):  # a live model's may not be
                arguments = ", ".join(f"{k}={json.dumps(v)}" for k, v in arguments.items())
            print(f"       · {event['name']}({arguments})")
        elif event["event"] == "agent_started":
            print(f"       · {event['agent_id']} takes over")
        elif event["event"] == "bot":
            buttons = "".join(f" [{button['title']}]" for button in event.get("buttons", ()))
            print(f"  bot  {event['text']}{buttons}".replace("\n", "\n       "))


async def play(assistant: Assistant[Any], url: str, live: bool) -> bool:
    """It stops at the first error, whose cause is in the log, and gives False."""
    scripted = ScriptedModel()
    pressed: dict[str, str] = {}  # how a button's payload is shown
    addresses = {"shop": f"{url}/mcp", "workshop": f"{url}/workshop"}
    print("The model is live." if live else "The model is scripted; everything else is real.")
    async with assistant.open(model=None if live else scripted, addresses=addresses) as bot:
        for title, turns in SCENES.items():
            print(f"\n{title}\n")
            for text, answers in turns:
                print(f"  you  {pressed.get(text, text)}")
                scripted.answers = list(answers)
                reply = await bot.send("demo", text)
                show(reply)
                pressed = {
                    b["payload"]: f"[{b['title']}]" for m in reply.messages for b in m.buttons
                }
                if any(event["event"] == "error" for event in reply.events):
                    return False
    return True


def verify(project: Path) -> int:
    print("\n$ flowc verify", flush=True)
    return subprocess.call([sys.executable, "-m", "flowc", "verify"], cwd=project)


def prove_then_break() -> bool:
    """Whether the shop's guarantees are proved, and those of a careless copy are not."""
    print("\nThat was one conversation. This is about all of them:\n")
    print((PROJECT / "guarantees.yml").read_text(encoding="utf-8"), end="")
    if verify(PROJECT) != 0:
        return False
    print(f"\nNow in a copy, without the flow's line `{SAFEGUARD.strip()}`:")
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(PROJECT, Path(folder, PROJECT.name))
        flows = copy / "data/rental.yml"
        flows.write_text(flows.read_text("utf-8").replace(SAFEGUARD, ""), "utf-8")
        return verify(copy) == 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path, help="the folder that `flowc compile` wrote")
    parser.add_argument("--live", action="store_true", help="use a real model")
    args = parser.parse_args()
    sys.path.insert(0, str(args.package.resolve().parent))
    assistant = importlib.import_module(args.package.name).assistant
    with services() as url:
        if not asyncio.run(play(assistant, url, args.live)):
            return 1
    print(f"\nNo YAML was read. The first flow, as it ran: {args.package}/flows/rent_bike.py")
    return 0 if prove_then_break() else 1


if __name__ == "__main__":
    raise SystemExit(main())
