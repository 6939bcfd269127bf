"""Responses, and the choice among their variations."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from flowc_runtime.spec import placeholders
from flowc_runtime.spec.config import EMPTY
from flowc_runtime.spec.reply import Button

Predicate = Callable[[Any], bool]  # of the package's own `Turn`


class Scope(Protocol):
    """What a response can depend on."""

    slots: Any
    channel: str | None

    @property
    def context(self) -> dict[str, Any]: ...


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

    @property
    def names(self) -> Sequence[str]:
        """What any of its variations fills in. For Jinja2, every word inside the braces."""
        return _names(self)

    def choose(self, turn: Scope, pick: Callable[[list[Variation]], Variation]) -> Variation | None:
        """One of the most specific variations that fit: by channel first, then condition."""
        variations = self.variations
        if len(variations) == 1 and not (variations[0].when or variations[0].channel):
            return variations[0]
        for channel in (turn.channel, None):
            here = [v for v in variations if v.channel == channel]
            fitting = [v for v in here if v.when and v.when(turn)]
            if fitting := fitting or [v for v in here if not v.when]:
                return pick(fitting) if fitting[1:] else fitting[0]
        return None


@lru_cache(maxsize=1024)
def _names(response: Response) -> tuple[str, ...]:
    names: list[str] = []
    for variation in response.variations:
        pending: list[Any] = [variation.text, variation.image, variation.attachment]
        pending += [variation.custom, *variation.translations.values(), *variation.buttons]
        pending += [each for button in variation.buttons for each in button.translations.values()]
        for value in pending:
            if isinstance(value, dict | list | tuple):
                pending += value.values() if isinstance(value, dict) else value
            elif isinstance(value, str) and variation.jinja:
                code = " ".join(re.findall(r"\{[{%](.*?)[%}]\}", value, re.DOTALL))
                names += re.findall(r"\w+", code) + re.findall(r"""['"]([^'"]+)['"]""", code)
            elif isinstance(value, str):
                names += placeholders.split(value)[1::2]
    return tuple(dict.fromkeys(names))
