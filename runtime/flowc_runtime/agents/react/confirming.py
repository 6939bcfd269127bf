"""Asking the user before a tool runs. No model, hook or tool has a say in the answer."""

import json
import zlib
from collections.abc import Mapping
from typing import Any, Literal

from flowc_runtime.agents import AgentCall
from flowc_runtime.agents.react.memory import Question
from flowc_runtime.engine.ports import AgentTurn
from flowc_runtime.events import BotEvent
from flowc_runtime.spec import payloads
from flowc_runtime.spec.reply import Button
from flowc_runtime.spec.responses import Response, Variation
from flowc_runtime.spec.short_answers import is_yes

Answer = Literal["yes", "no", "unanswered"]

_ALLOW, _REFUSE = "allow_tool", "refuse_tool"
# A project replaces it by defining a response of this name.
_QUESTION = Response(
    "utter_ask_to_run_tool",
    Variation(
        "I need your permission to run {tool}.\n{arguments}\nShall I go ahead?",
        buttons=[
            Button("Yes", '/allow_tool{{"question": "{question}"}}'),
            Button("No", '/refuse_tool{{"question": "{question}"}}'),
        ],
    ),
)


def question(
    turn: AgentTurn, number: int, tool: str, arguments: Mapping[str, Any]
) -> tuple[str, BotEvent]:
    """An id that tells this question from the conversation's others, and its message."""
    lines = [f"  {_shown(name)[1:-1]}: {_shown(value)}" for name, value in arguments.items()]
    mark = zlib.crc32(ascii((len(turn.history), tool, lines)).encode())
    id = f"{turn.dialogue().frames_made}-{number}-{mark:x}"
    variables = {
        "tool": _shown(tool)[1:-1],
        "arguments": "\n".join(lines) or "  (no arguments)",
        "question": id,
    }
    response = turn.program.responses.get(_QUESTION.name, _QUESTION)
    return id, turn.render(response, variables)


def answer(turn: AgentTurn, call: AgentCall, asked: Question) -> Answer:
    """Anything but a plain yes is a no. A message that cannot be a reply is neither."""
    if call.cause != "message" or turn.dialogue().overtook or not _was_last_said(turn, asked):
        return "unanswered"
    button = payloads.parse(turn.text)
    if isinstance(button, payloads.Intent) and button.name in (_ALLOW, _REFUSE):
        if button.entities.get("question") != asked["id"]:  # an earlier question's
            return "unanswered"
        return "yes" if button.name == _ALLOW else "no"
    return "yes" if is_yes(turn.text) else "no"


def _was_last_said(turn: AgentTurn, asked: Question) -> bool:
    """Whether the question had been delivered, and nothing after it, when the user wrote."""
    if any(message["text"] == asked["text"] for message in turn.dialogue().unsent):
        return False
    history = turn.history
    heard = [at for at, message in enumerate(history) if message["event"] == "user"]
    before = history[: heard[-1]][-1:] if heard else []
    return [(m["event"], m["text"]) for m in before] == [("bot", asked["text"])]


def _shown(value: Any) -> str:
    """JSON on one line, with nothing invisible in it."""
    return "".join(
        letter if letter.isprintable() else json.dumps(letter)[1:-1]
        for letter in json.dumps(value, ensure_ascii=False)
    )
