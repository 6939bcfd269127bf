"""`responses.py`: a constant for each thing that the assistant can say."""

from flowc import ir
from flowc.emit.functions import Functions
from flowc.emit.module import RUNTIME, Module
from flowc.emit.symbols import DEFAULTS, Symbols
from flowc.emit.syntax import Code, call, labelled, literal


class ResponsesModule(Module):
    def __init__(self, symbols: Symbols, *, defaults: bool) -> None:
        if defaults:
            summary = "flowc's own responses, where the project has none of that name."
            super().__init__(f"{DEFAULTS}.responses", summary)
        else:
            super().__init__("responses", "What the assistant can say.")
        self._symbols = symbols
        self._functions = Functions(symbols, self, symbols.response_names)
        responses = symbols.project.responses
        for name in sorted(name for name, it in responses.items() if it.is_default == defaults):
            variations = [self._variation(name, v) for v in responses[name].variations]
            value = call(self.use(RUNTIME, "Response"), name, *variations)
            assignment = labelled(f"{symbols.responses[name]} = ", value)
            self.block().write(assignment, 0, responses[name].name.span)

    def _variation(self, response: str, variation: ir.Variation) -> Code:
        text = [] if variation.text is None else [variation.text.text]
        translations = {k: text.text for k, text in variation.translations.items()}
        details = {
            "when": self._when(response, variation),
            "channel": variation.channel,
            "buttons": [self._button(b) for b in variation.buttons] or None,
            "image": variation.image and variation.image.text,
            "attachment": variation.attachment,
            "custom": variation.custom,
            "translations": translations or None,
            "jinja": variation.jinja or None,
            "rephrase": variation.rephrase,
            "rephrase_prompt": variation.rephrase_prompt and variation.rephrase_prompt.text,
        }
        if text and [*details.values()].count(None) == len(details):
            return literal(text[0])
        return call(self.use(RUNTIME, "Variation"), *text, **details)

    def _button(self, button: ir.Button) -> Code:
        texts = [part.text for part in (button.title, button.payload) if part]
        translations = {k: self._button(b) for k, b in button.translations.items()}
        return call(
            self.use(RUNTIME, "Button"),
            *texts,
            translations=translations or None,
            extra=button.extra or None,
        )

    def _when(self, response: str, variation: ir.Variation) -> Code | None:
        if (test := variation.test) is None:
            return None
        name = f"when_{response.removeprefix('utter_')}"
        span = (variation.condition.source if variation.condition else variation).span
        return self._functions.predicate(name, test, span)
