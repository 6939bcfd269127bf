"""Filling a response's variation in, to make a message."""

from collections.abc import Mapping
from typing import Any

from flowc_runtime.events import BotEvent
from flowc_runtime.spec import payloads, placeholders
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.responses import Scope, Variation
from flowc_runtime.spec.values import whole


def render(
    name: str, variation: Variation, turn: Scope, variables: Mapping[str, Any], literals: list[str]
) -> BotEvent:
    """Whatever looks like a payload only because of a value in it is added to `literals`."""
    text = variation.text
    if variation.translations:
        text = variation.translations.get(turn.slots["language"], text)
    if text and "{" in text:
        text = _fill(text, variation.jinja, turn, variables)
    message: BotEvent = {"event": "bot", "text": text, "response": name}
    if variation.buttons or variation.image or variation.attachment or variation.custom:
        _add_parts(message, variation, turn, variables, literals)
    return message


def _add_parts(
    message: BotEvent,
    variation: Variation,
    turn: Scope,
    variables: Mapping[str, Any],
    literals: list[str],
) -> None:
    def fill_all(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: fill_all(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [fill_all(item) for item in value]
        if not isinstance(value, str) or "{" not in value:
            return value
        text = _fill(value, variation.jinja, turn, variables)
        if not text.lstrip().startswith("/"):
            return text
        parts = _parts(value, variation.jinja, turn, variables)
        if len(parts) == 1:
            return parts[0]
        if (payload := payloads.assemble(parts)) is None and payloads.parse(text) is not None:
            literals.append(text.strip())
        return payload or text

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


def _fill(text: str, jinja: bool, turn: Scope, variables: Mapping[str, Any]) -> str:
    if not jinja:
        return "".join(map(str, _parts(text, jinja, turn, variables)))
    from flowc_runtime.spec import templates

    return templates.render(text, _jinja_variables(turn, variables))


def _parts(text: str, jinja: bool, turn: Scope, variables: Mapping[str, Any]) -> list[str | None]:
    """The author's text and the values by turns. An unknown placeholder stays as written."""
    if jinja:
        from flowc_runtime.spec import templates

        return templates.render_parts(text, _jinja_variables(turn, variables))
    pieces = iter(placeholders.split(text))
    parts: list[str | None] = [next(pieces)]
    for name, after in zip(pieces, pieces, strict=True):
        if name in variables or name in turn.slots:
            value = variables[name] if name in variables else turn.slots[name]
            parts += None if value is None else str(whole(value)), after
        else:
            parts[-1] = f"{parts[-1]}{{{name}}}{after}"
    return parts


def _jinja_variables(turn: Scope, variables: Mapping[str, Any]) -> dict[str, Any]:
    def prepare(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: prepare(item) for key, item in value.items()}
        return [prepare(item) for item in value] if isinstance(value, list) else whole(value)

    slots = prepare({name: turn.slots[name] for name in turn.slots})
    return {"slots": slots, **slots, **prepare({"context": turn.context, **variables})}
