"""Confirmations."""

from flowc.diagnostics import Code

CONFIRMATION_SKIPPED = Code(
    "confirmation-skipped",
    "warning",
    "Confirmation that a model may answer",
    'A `collect` is skipped if its slot already has a value. From "yes, pay Ann", a model '
    "may fill a yes/no before the user has seen the question, and the call behind it then "
    "runs unconfirmed. With `ask_before_filling: true` the question is always asked. Where "
    "the call is a custom action or an agent, whose effects flowc cannot see, the slot's "
    "name or the question has to say that it is a confirmation, or `unrepeatable-actions` "
    "name the action.",
)
CONFIRMATION_BYPASSED = Code(
    "confirmation-bypassed",
    "warning",
    "Agent that can bypass a confirmation",
    "A flow asks the user before it calls this tool, but a ReAct agent is offered the same "
    "tool and may call it unasked. Name the tool under `confirm` or `deny` in "
    "`[tool.flowc.agents.NAME]`, or leave it out with `exclude_tools`.",
)
