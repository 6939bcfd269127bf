"""A stand-in for a model, for trying an assistant out: it only matches words."""

import logging
import re
from collections.abc import Sequence
from typing import Any

from flowc_runtime.engine.ports import TurnView
from flowc_runtime.search.words import FlowSearch, words
from flowc_runtime.spec import commands as c
from flowc_runtime.spec.program import Program
from flowc_runtime.spec.short_answers import is_cancel, is_no, is_yes
from flowc_runtime.spec.slots import Slot

log = logging.getLogger("flowc")

NOTICE = (
    "The offline matcher is in use, not a language model. It picks a flow by its name and"
    " description, takes the answer to a question, and knows yes, no and cancel."
)

_CLOSE = 0.9  # of the best score: flows this near are offered as a choice
_MAX_CHOICES = 3
_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d*[.,](?=\d)|)[\d.]*")
_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_NUMBER_WORDS = {word: n for n, word in enumerate(_SMALL_NUMBERS.split())}


class OfflineMatcher:
    def __init__(self, program: Program) -> None:
        self._search = FlowSearch(program.module("_search").WORDS)
        log.warning(NOTICE)

    async def understand(self, turn: TurnView) -> list[c.Command]:
        dialogue = turn.dialogue()
        text, asked = turn.text.strip(), dialogue.asked
        slot = turn.program.slots[asked] if asked else None
        busy = asked or dialogue.started
        if busy and is_cancel(text) and not (slot and text.lower() in slot.values):
            return [c.CancelFlow()]
        if dialogue.agent:
            return [c.ContinueAgent()]
        if not (asked and slot):
            asks = turn.program.searches and not (is_yes(text) or is_no(text))
            return self._pick_flow(turn, text) or ([c.SearchAndReply()] if asks else [])
        if (value := _answer(slot, text)) is not None:
            return [c.SetSlot(asked, value)]
        # It is no answer. Unless it asks for a flow, the slot's own refusal says why.
        return self._pick_flow(turn, text) or [c.SetSlot(asked, text)]

    def _pick_flow(self, turn: TurnView, text: str) -> list[c.Command]:
        if is_yes(text) or is_no(text):
            return []
        dialogue, language = turn.dialogue(), turn.slots["language"]
        ranked = [(flow, score) for flow, score in self._search.rank(text) if turn.can_start(flow)]
        for flow, _ in ranked:  # a name, said in full, settles a close call
            if words(text) in (words(flow), words(turn.program.flow_name(flow, language))):
                return [c.StartFlow(flow)]
        close = [flow for flow, score in ranked if score >= _CLOSE * ranked[0][1]]
        if close == dialogue.started[-1:] and dialogue.asked:
            return []
        if len(close) > 1:
            return [c.Clarify(*close[:_MAX_CHOICES])]
        return [c.StartFlow(flow) for flow in close]


def _answer(slot: Slot, text: str) -> Any:
    """What `text` gives for the slot, or None."""
    match slot.type:
        case "bool":
            return _truth(text)
        case "float":
            return _number(text)
        case "categorical":
            return _choice(slot.values, text)
        case "list":
            return [item for item in re.split(r"\s*,\s*|\s+and\s+", text) if item]
    return text


def _truth(text: str) -> bool | None:
    for said in (text, re.split(r"[\s,]", text, maxsplit=1)[0]):
        if is_yes(said) or said.lower() == "true":
            return True
        if is_no(said) or said.lower() == "false":
            return False
    return None


def _number(text: str) -> str | None:
    for found in _NUMBER.findall(text):
        if any(letter.isdigit() for letter in found):
            grouped = re.search(r",\d{3}(?!\d)", found)
            return str(found.replace(",", "" if grouped else ".").rstrip("."))
    said = re.findall(r"\w+", text.lower())
    return next((str(_NUMBER_WORDS[w]) for w in said if w in _NUMBER_WORDS), None)


def _choice(values: Sequence[Any], text: str) -> Any:
    for value in values:
        if str(value).casefold() == text.casefold():
            return value
    said = set(words(text))
    named = [v for v in values if (own := set(words(str(v)))) and own <= said]
    if named:  # "extra large" names "large" too
        return max(named, key=lambda value: len(words(str(value))))
    truth = _truth(text)
    agreeing = [v for v in values if truth is not None and _truth(str(v)) is truth]
    candidates = agreeing or [v for v in values if said & set(words(str(v)))]
    return candidates[0] if len(candidates) == 1 else None
