"""Responses and prompts."""

from flowc.diagnostics import Code

UNKNOWN_PLACEHOLDER = Code(
    "unknown-placeholder",
    "warning",
    "Placeholder that nothing fills",
    "`{name}` in a response stands for a slot, or for a value that a custom action "
    "passes. Anything else reaches the user as it is written, braces and all. For "
    "literal braces, write `{{` and `}}`.",
)
JINJA_NOT_ENABLED = Code(
    "jinja-not-enabled",
    "warning",
    "Jinja in a plain response",
    "A variation is a Jinja2 template only with `metadata: {template: jinja}`. "
    "Without it, the user reads the template's source.",
)
INVALID_TEMPLATE = Code(
    "invalid-template",
    "error",
    "Invalid template",
    "The response or prompt is not a Jinja2 template that can be rendered, so it "
    "would fail each time that it is used. An unknown filter is only a warning, as "
    "it may stand in a part that is never reached.",
)
UNKNOWN_VARIABLE = Code(
    "unknown-variable",
    "warning",
    "Unknown template variable",
    "The template is not given a variable of this name, so it prints as nothing, and "
    "reading a field of it fails. If that is meant, test it with `is defined` or "
    "give it a `default`.",
)
INVALID_PAYLOAD = Code(
    "invalid-payload",
    "warning",
    "Button that will not work",
    "The payload looks like `/SetSlots(name=value)`, `/StartFlow(id)` or `/intent`, "
    "but pressing the button would not do what it says. The keywords are "
    "case-sensitive, a payload sets at most ten slots, and a value with `,` or "
    "brackets needs double quotes.",
)
IMPOSSIBLE_BUTTON = Code(
    "impossible-button",
    "warning",
    "Button with a value that its slot refuses",
    "A button's value is converted to the slot's type, like a user's answer. This "
    "one cannot be, so whoever presses the button is told that it is invalid.",
)
INVALID_LANGUAGE = Code(
    "invalid-language",
    "warning",
    "Invalid or undeclared language",
    "`language` and `additional_languages` in config.yml are distinct BCP 47 codes, "
    "such as `en` or `pt-BR`. A `translation` is chosen by that exact code.",
)
MISSING_TRANSLATION = Code(
    "missing-translation",
    "warning",
    "Missing translation",
    "A response with no `translation` for one of the `additional_languages` is sent "
    "in the default language.",
)
