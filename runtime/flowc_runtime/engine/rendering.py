"""Filling a response's variation in, to make a message."""

from collections.abc import Callable, Mapping
from typing import Any

from flowc_runtime.events import BotEvent
from flowc_runtime.spec import payloads, placeholders
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.responses import Scope, Variation
from flowc_runtime.spec.values import whole


def render(name: str, variation: Variation, turn: Scope, variables: Mapping[str, Any]) -> BotEvent:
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
    message: BotEvent, variation: Variation, turn: Scope, variables: Mapping[str, Any]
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
    text: str, turn: Scope, variables: Mapping[str, Any], escape: Callable[[str], str]
) -> str:
    def look_up(name: str) -> str | None:
        if name in variables:
            return escape(str(whole(variables[name])))
        return escape(str(whole(turn.slots[name]))) if name in turn.slots else None

    return placeholders.fill(text, look_up)


def _fill_jinja(
    text: str, turn: Scope, variables: Mapping[str, Any], escape: Callable[[str], str]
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
