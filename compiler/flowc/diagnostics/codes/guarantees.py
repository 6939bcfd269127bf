"""Guarantees."""

from flowc.diagnostics import Code

UNKNOWN_SUBJECT = Code(
    "unknown-guarantee-subject",
    "error",
    "Guarantee about nothing",
    "`before` and `after` name a tool (or `server.tool`), a custom action, a sub-agent or a "
    "response. A guarantee about any other name would protect nothing.",
)
INVALID_GUARANTEE = Code(
    "invalid-guarantee",
    "error",
    "Guarantee that cannot work",
    "A guarantee needs `requires`, `after` or `confirmed`. Only a tool has `arguments`, and "
    "`confirmed.by` is a slot that a `collect` step asks for and that can be true.",
)
VALUE_NOT_SHOWN = Code(
    "value-not-shown",
    "warning",
    "Confirmed value that the question does not show",
    "The guarantee holds a slot to the value that it had when the question was asked, but the "
    "question does not show that slot, so the user agrees to it unseen.",
)
VALUE_NOT_CONFIRMED = Code(
    "value-not-confirmed",
    "warning",
    "Sent value that a guarantee leaves out",
    "The tool is sent a value that the user gave, and `confirmed.values` does not list it. "
    "It may then change after the yes without breaking the guarantee.",
)
