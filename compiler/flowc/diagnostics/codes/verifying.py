"""Verdicts of `flowc verify`."""

from flowc.diagnostics import Code

GUARANTEE_BROKEN = Code(
    "guarantee-broken",
    "error",
    "Broken guarantee",
    "`flowc verify` has found a conversation that breaks a guarantee, and has run it on the "
    "compiled package. In production the step is stopped, and the user gets an error. "
    "`flowc verify --write DIR` saves the conversation as a test.",
)
GUARANTEE_VACUOUS = Code(
    "guarantee-vacuous",
    "error",
    "Guarantee that never applies",
    "`flowc verify` has shown that no conversation reaches a guarantee's `before`. Either the "
    "flow cannot start, or `assume` lacks a slot that the application sets.",
)
GUARANTEE_UNKNOWN = Code(
    "guarantee-unknown",
    "error",
    "Guarantee neither proved nor broken",
    "`flowc verify` has found no proof of a guarantee, and no conversation that breaks it. "
    "The message says what stood in the way. The guarantee is enforced all the same.",
)
DEAD_END = Code(
    "dead-end",
    "error",
    "Conversation that goes wrong by itself",
    "`flowc verify` has found a conversation that gets an internal error or no reply although "
    "nothing outside failed, or a question that no answer satisfies.",
)
