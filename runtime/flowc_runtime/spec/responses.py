"""Responses: choosing a variation and filling it in."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from flowc_runtime.events import BotEvent
from flowc_runtime.spec import payloads, placeholders
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.reply import Button
from flowc_runtime.spec.values import whole

if TYPE_CHECKING:
    from flowc_runtime.engine.turn import Turn

Predicate = Callable[["Turn[Any]"], bool]


class Variation(NamedTuple):
    text: str | None = None
    when: Predicate | None = None
    channel: str | None = None
    buttons: Sequence[Button] = ()
    image: str | None = None
    attachment: Any = None
    custom: Any = None
    translations: Mapping[str, str] = EMPTY
    jinja: bool = False
    rephrase: bool | None = None
    rephrase_prompt: str | None = None


class Response:
    __slots__ = ("_variations", "_written", "fixed", "name")

    def __init__(self, name: str, *variations: str | Variation) -> None:
        self.name = name
        self._written = variations
        # Thousands are made at start-up, so these two wait for the first use.
        self._variations: list[Variation] | None = None
        self.fixed: str | None = None  # the text, if there is nothing to choose or fill

    @property
    def variations(self) -> list[Variation]:
        if self._variations is None:
            self._variations = [Variation(v) if isinstance(v, str) else v for v in self._written]
            for only in self._variations[:1]:
                bare = [Variation(only.text, rephrase=only.rephrase)]
                if self._variations == bare and "{" not in (only.text or ""):
                    self.fixed = only.text
        return self._variations

    def choose(self, turn: Turn[Any]) -> Variation | None:
        """One of the most specific variations that fit: by channel first, then condition."""
        variations = self.variations
        if len(variations) == 1 and not (variations[0].when or variations[0].channel):
            return variations[0]
        for channel in (turn.channel, None):
            here = [v for v in variations if v.channel == channel]
            fitting = [v for v in here if v.when and v.when(turn)]
            if fitting := fitting or [v for v in here if not v.when]:
                return turn.services.random.choice(fitting) if fitting[1:] else fitting[0]
        return None


def render(
    name: str, variation: Variation, turn: Turn[Any], variables: Mapping[str, Any]
) -> BotEvent:
    text = variation.text
    if variation.translations:
        text = variation.translations.get(turn.slots["language"], text)
    if text and "{" in text:
        fill = _fill_jinja if variation.jinja else _fill_placeholders
        text = fill(text, turn, variables, str)
    message: BotEvent = {"event": "bot", "text": text, "response": name}
    if variation.buttons or variation.image or variation.attachment or variation.custom:
        _add_parts(message, variation, turn, variables)
    return message


def _add_parts(
    message: BotEvent, variation: Variation, turn: Turn[Any], variables: Mapping[str, Any]
) -> None:
    fill = _fill_jinja if variation.jinja else _fill_placeholders

    def fill_all(value: Any) -> Any:
        if isinstance(value, str) and "{" in value:
            return fill(value, turn, variables, payloads.escaper(value))
        if isinstance(value, dict):
            return {key: fill_all(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [fill_all(item) for item in value]
        return value

    if variation.buttons:
        language = turn.slots["language"]
        message["buttons"] = [
            fill_all({**button, **button.translations.get(language, EMPTY)})
            for button in variation.buttons
        ]
    if variation.image:
        message["image"] = fill_all(variation.image)
    if variation.attachment:
        message["attachment"] = fill_all(variation.attachment)
    if variation.custom:
        message["custom"] = fill_all(variation.custom)


def _fill_placeholders(
    text: str, turn: Turn[Any], variables: Mapping[str, Any], escape: Callable[[str], str]
) -> str:
    def look_up(name: str) -> str | None:
        if name in variables:
            return escape(str(whole(variables[name])))
        return escape(str(whole(turn.slots[name]))) if name in turn.slots else None

    return placeholders.fill(text, look_up)


def _fill_jinja(
    text: str, turn: Turn[Any], variables: Mapping[str, Any], escape: Callable[[str], str]
) -> str:
    from flowc_runtime.spec import templates

    def prepare(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: prepare(item) for key, item in value.items()}
        if isinstance(value, list):
            return [prepare(item) for item in value]
        return escape(value) if isinstance(value, str) else whole(value)

    slots = prepare({name: turn.slots[name] for name in turn.slots})
    extras = prepare({"context": turn.context, **variables})
    return templates.render(text, {"slots": slots, **slots, **extras})
