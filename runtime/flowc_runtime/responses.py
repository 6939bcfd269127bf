"""Responses: choosing a variation and filling it in."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from flowc_runtime import payloads, placeholders
from flowc_runtime.config import EMPTY
from flowc_runtime.events import BotEvent
from flowc_runtime.reply import Button
from flowc_runtime.values import whole

if TYPE_CHECKING:
    from flowc_runtime.turn import Turn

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
    __slots__ = ("_variations", "_written", "name")

    def __init__(self, name: str, *variations: str | Variation) -> None:
        self.name = name
        self._written = variations
        self._variations: list[Variation] | None = (
            None  # made on first use, for start-up's sake
        )

    @property
    def variations(self) -> list[Variation]:
        if self._variations is None:
            self._variations = [
                Variation(v) if isinstance(v, str) else v for v in self._written
            ]
        return self._variations

    def choose(self, turn: "Turn[Any]") -> Variation | None:
        """One of the most specific variations that fit: by channel first, then condition."""
        variations = self.variations
        if (
            len(variations) == 1
            and not variations[0].when
            and not variations[0].channel
        ):
            return variations[0]
        for channel in (turn.channel, None):
            here = [v for v in variations if v.channel == channel]
            fitting = [v for v in here if v.when and v.when(turn)]
            if fitting := fitting or [v for v in here if not v.when]:
                return (
                    fitting[0]
                    if len(fitting) == 1
                    else turn.services.random.choice(fitting)
                )
        return None


def render(
    name: str, variation: Variation, turn: "Turn[Any]", variables: Mapping[str, Any]
) -> BotEvent:
    fill = _fill_jinja if variation.jinja else _fill_placeholders
    text = variation.text
    if variation.translations:
        text = variation.translations.get(turn.slots["language"], text)
    message: BotEvent = {
        "event": "bot",
        "text": text and fill(text, turn, variables, str),
        "response": name,
    }

    def fill_all(value: Any) -> Any:
        if isinstance(value, str):
            return fill(value, turn, variables, payloads.escaper(value))
        if isinstance(value, Mapping):
            return {key: fill_all(item) for key, item in value.items()}
        return (
            [fill_all(item) for item in value]
            if isinstance(value, list | tuple)
            else value
        )

    if variation.buttons:
        language = turn.slots["language"]
        message["buttons"] = [
            fill_all({**button, **button.translations.get(language, EMPTY)})
            for button in variation.buttons
        ]
    if variation.image is not None:
        message["image"] = fill_all(variation.image)
    if variation.attachment is not None:
        message["attachment"] = fill_all(variation.attachment)
    if variation.custom is not None:
        message["custom"] = fill_all(variation.custom)
    return message


def _fill_placeholders(
    text: str,
    turn: "Turn[Any]",
    variables: Mapping[str, Any],
    escape: Callable[[str], str],
) -> str:
    def look_up(name: str) -> str | None:
        if name in variables:
            return escape(str(whole(variables[name])))
        return escape(str(whole(turn.slots[name]))) if name in turn.slots else None

    return placeholders.fill(text, look_up)


def _fill_jinja(
    text: str,
    turn: "Turn[Any]",
    variables: Mapping[str, Any],
    escape: Callable[[str], str],
) -> str:
    if "{" not in text:
        return text
    from flowc_runtime import templates

    def prepare(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: prepare(item) for key, item in value.items()}
        if isinstance(value, list):
            return [prepare(item) for item in value]
        return escape(value) if isinstance(value, str) else whole(value)

    slots = prepare({name: turn.slots[name] for name in turn.slots})
    extras = prepare({"context": turn.context, **variables})
    return templates.render(text, {"slots": slots, **slots, **extras})
