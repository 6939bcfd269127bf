"""Commands as text, in either syntax: `start flow pay` or `StartFlow(pay)`.

Nothing here raises, and the time taken is linear in the text.
"""

import re
from collections.abc import Callable

from flowc_runtime.spec import commands as c
from flowc_runtime.spec.values import whole

_PLAIN: dict[str, type[c.Command]] = {
    "cancel flow": c.CancelFlow,
    "skip question": c.SkipQuestion,
    "offtopic reply": c.ChitChat,
    "chitchat": c.ChitChat,
    "provide info": c.SearchAndReply,
    "search and reply": c.SearchAndReply,
    "hand over": c.HumanHandoff,
    "human handoff": c.HumanHandoff,
    "repeat message": c.RepeatLastBotMessages,
    "repeat last bot messages": c.RepeatLastBotMessages,
    "cannot handle": c.CannotHandle,
    "continue agent": c.ContinueAgent,
}
_PLAIN_CALLS = {kind.__name__.lower(): kind for kind in _PLAIN.values()}
_NULLS = ("", "null", "none", "undefined", "[missing]", "[missing information]")
_QUOTES = "\"'`"

# Given a slot and a spelling of "none", whether that is an answer rather than a null.
IsAnswer = Callable[[str, str], bool]

_LIST_MARK = re.compile(r"(?:[-*>•]|\d{1,3}[.)])\s+|(?:your )?actions?:\s*", re.IGNORECASE)
_LINE = re.compile(
    r"(start flow|set slot|disambiguate flows?|clarify flows?|restart agent)(?:\s+|$)",
    re.IGNORECASE | re.ASCII,
)
_CALL = re.compile(
    rf"\b(startflow|setslot|clarify|restartagent|{'|'.join(_PLAIN_CALLS)})\(",
    re.IGNORECASE | re.ASCII,
)
_QUOTED_ARGUMENTS = re.compile(r"""[^,()]*+,\s*+(?:"[^"]*+"|'[^']*+')\s*+(?=\))""")
_NAME_AND_VALUE = re.compile(r"\s*+([^\s,=]++)\s*+[,=]?(.*)", re.DOTALL)


def parse_commands(text: str, is_answer: IsAnswer = lambda slot, none: False) -> list[c.Command]:
    """The commands in a model's reply, in order. Whatever is not a command is skipped."""
    answer = text.rpartition("</think>")[2]
    return [command for line in answer.split("\n") for command in _line(line, is_answer)]


def parse_command(text: str) -> c.Command | None:
    """The one command that `text` is, as in a test file; otherwise None."""
    commands = _line(text, lambda slot, none: none == "none")
    return commands[0] if len(commands) == 1 else None


def format_command(command: c.Command) -> str:
    """Text from which `parse_command` gets the command back, but for a value's type."""
    if not isinstance(command, c.SetSlot):
        names = command.ids if isinstance(command, c.Clarify) else vars(command).values()
        return f"{type(command).__name__}({', '.join(names)})"
    if command.value is None:
        return f"SetSlot({command.name}, null)"
    value = str(whole(command.value))
    value = value.lower() if isinstance(command.value, bool) else value
    bare = f"SetSlot({command.name}, {value})"
    if parse_command(bare) == c.SetSlot(command.name, value):
        return bare
    return f'set slot {command.name} "{value}"'  # which any text survives


def _line(line: str, is_answer: IsAnswer) -> list[c.Command]:
    line = line.strip()
    if mark := _LIST_MARK.match(line):
        line = line[mark.end() :]
    if line.startswith(("`", "*")):
        line = line.strip("`* ")
    if kind := _PLAIN.get(line.lower().strip(_QUOTES + ".,; ")):
        return [kind()]
    if found := _LINE.match(line):
        command = _command(found[1].split()[0].lower(), line[found.end() :], is_answer)
        return [command] if command else []
    return _calls(line, is_answer)


def _calls(line: str, is_answer: IsAnswer) -> list[c.Command]:
    commands, position = list[c.Command](), 0
    while found := _CALL.search(line, position):
        name, start = found[1].lower(), found.end()
        if (position := _closing(line, start)) < 0:
            break
        if name in _PLAIN_CALLS:
            commands.append(_PLAIN_CALLS[name]())
        elif command := _command(name, line[start:position], is_answer):
            commands.append(command)
    return commands


def _closing(line: str, start: int) -> int:
    """Where the arguments that begin at `start` end, or -1."""
    if quoted := _QUOTED_ARGUMENTS.match(line, start):
        return quoted.end()
    depth = 0
    for position in range(start, len(line)):
        depth += {"(": 1, ")": -1}.get(line[position], 0)
        if depth < 0:
            return position
    return len(line) - 1 if line.endswith(")") else -1


def _command(verb: str, arguments: str, is_answer: IsAnswer) -> c.Command | None:
    if verb in ("set", "setslot"):
        if (found := _NAME_AND_VALUE.match(arguments)) is None:
            return None
        slot, text = found[1].strip(_QUOTES), found[2].strip()
        worded = text.lower() == "none" and is_answer(slot, text)
        return c.SetSlot(slot, text if worded else _value(text))
    words = (word.strip(_QUOTES + ".;[]") for word in re.split(r"[\s,]+", arguments))
    names = [word for word in words if word]
    if verb in ("clarify", "disambiguate"):
        return c.Clarify(*names)
    if not names:
        return None
    return c.StartFlow(names[0]) if verb.startswith("start") else c.RestartAgent(names[0])


def _value(text: str) -> str | None:
    if len(text) > 1 and text[0] == text[-1] and text[0] in _QUOTES:
        return text[1:-1]
    return None if text.lower() in _NULLS else text
