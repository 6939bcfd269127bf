"""Finds what asks for a slot."""

from flowc import ir
from flowc.diagnostics import Note
from flowc.diagnostics.codes.names import MISSING_QUESTION
from flowc.diagnostics.suggest import suggest
from flowc.load import Text
from flowc.resolve.scope import Scope

_PREFIXES = ("utter_ask_", "action_ask_")


def question(scope: Scope, slot: ir.Name, utter: Text | None) -> tuple[str | None, str | None]:
    """The response and the custom action that ask for `slot`, where they exist."""
    response, action = (prefix + slot.text for prefix in _PREFIXES)
    if utter and utter in scope.actions:
        return None, scope.use("action", utter).text
    if utter:
        can_do_without = action in scope.actions or _starts_filled(scope, slot)
        response = scope.use("response", utter, "warning" if can_do_without else None).text
    return (
        response if response in scope.responses else None,
        action if action in scope.actions else None,
    )


def require_question(scope: Scope, slot: ir.Name) -> None:
    """Reports that nothing asks for `slot`."""
    response, action = (prefix + slot.text for prefix in _PREFIXES)
    hidden = scope.loaded.hidden
    if slot.text not in scope.slots or response in hidden or action in hidden:
        return
    message = f"nothing asks for `{slot.text}`"
    help = f"define the response `{response}`, or list an action `{action}`"
    notes: tuple[Note, ...] = ()
    if stray := _stray_question(scope, response, action):
        meant = response if stray.text in scope.responses else action
        help = f"did you mean `{meant}` where the domain has `{stray.text}`?"
        notes = (Note(stray.span, "defined here"),)
    if optional := _starts_filled(scope, slot):
        message += ", so the assistant waits in silence if the slot is ever cleared"
    scope.report(
        MISSING_QUESTION.at(
            slot.span, message, help=help, notes=notes, severity="warning" if optional else None
        )
    )


def _starts_filled(scope: Scope, slot: ir.Name) -> bool:
    written = scope.slots.get(slot.text)
    return written is not None and (
        written.initial_value is not None or "initial_value" in written.broken
    )


def _stray_question(scope: Scope, response: str, action: str) -> ir.Name | None:
    """A definition that is nearly one of those names, and is no other slot's question."""
    kinds: dict[ir.Kind, tuple[str, list[str]]] = {
        "response": (response, list(scope.responses)),
        "action": (action, list(scope.actions)),
    }
    for kind, (wanted, names) in kinds.items():
        unclaimed = (n for n in names if n.partition("_ask_")[2] not in scope.slots)
        if (near := suggest(wanted, unclaimed)) and near.confident:
            return scope.defined(kind, near.name)
    return None
