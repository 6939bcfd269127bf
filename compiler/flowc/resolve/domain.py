"""Resolves slots and responses."""

from collections.abc import Iterator
from typing import Any, cast

from flowc import ir
from flowc.diagnostics.codes.loading import MISSING_KEY
from flowc.load import Text, domain
from flowc.load.nodes import is_null
from flowc.resolve.expressions import condition, rejections
from flowc.resolve.questions import question
from flowc.resolve.scope import Scope, data, string, text_of
from flowc_runtime.spec import builtin_names
from flowc_runtime.spec.slots import SlotType

_FROM_MESSAGES = ("from_entity", "from_intent", "from_text")


def resolve_slot(scope: Scope, name: ir.Name, slot: domain.Slot) -> ir.Slot:
    kind = cast(SlotType, str(slot.type or "any"))
    values = {data(v.value): v.span for v in slot.values if v.value is not None}
    if kind == "categorical" and not values and not slot.broken:
        message = f"`{name.text}` is categorical but has no `values`, so it takes any"
        help = "list them under `values:`, or use `type: text`"
        scope.report(MISSING_KEY.at(slot.at("type"), message, help=help, severity="warning"))
    if kind == "categorical" and (not values or "values" in slot.broken):
        kind = "any"
    if kind != "categorical":
        values = {}
    # A mapping that applies only inside a form never applies.
    mappings = [
        (mapping, flows)
        for mapping in slot.mappings
        if (flows := _active_flows(scope, mapping)) is not None
    ]
    by_model = [flows for mapping, flows in mappings if mapping.type == "from_llm"]
    model: bool | tuple[str, ...] = not slot.mappings or () in by_model
    if by_model and not model:
        model = tuple(dict.fromkeys(flow for flows in by_model for flow in flows))
    return ir.Slot(
        name=name,
        type=kind,
        values=tuple(values),
        value_spans=tuple(values.values()),
        initial=data(slot.initial_value),
        initial_span=slot.at("initial_value") if slot.has("initial_value") else None,
        model=model,
        mappings=tuple(
            ir.IntentMapping(
                str(mapping.type),
                string(mapping.entity),
                tuple(map(str, mapping.intent)),
                tuple(map(str, mapping.not_intent)),
                data(mapping.value),
                flows,
            )
            for mapping, flows in mappings
            if mapping.type in _FROM_MESSAGES
        ),
        every_turn=tuple(dict.fromkeys(_every_turn(scope, slot))),
        validation=_validation(scope, name, slot.validation),
        shared=slot.shared_for_coexistence,
        builtin=name.text in scope.loaded.defaults.slots,
    )


def _active_flows(scope: Scope, mapping: domain.SlotMapping) -> tuple[str, ...] | None:
    """The flows in which a mapping applies: none for everywhere, None for nowhere."""
    outside_forms = [c for c in mapping.conditions if not _names_a_form(c)]
    flows = [
        scope.use("flow", c.active_flow, "warning").text for c in outside_forms if c.active_flow
    ]
    if mapping.conditions and not outside_forms:
        return None
    return tuple(flows) if len(flows) == len(outside_forms) else ()


def _names_a_form(written: domain.MappingCondition) -> bool:
    return not is_null(written.written.node.get("active_loop")) and not written.active_flow


def _every_turn(scope: Scope, slot: domain.Slot) -> Iterator[str]:
    for mapping in slot.mappings:
        action = mapping.run_action_every_turn or mapping.action
        if action and action not in builtin_names.ACTIONS:
            # The older key was often a note of which action sets the slot.
            scope.use("action", action, None if mapping.run_action_every_turn else "warning")
        if action and action in scope.actions:
            yield str(action)


def _validation(
    scope: Scope, slot: ir.Name, written: domain.Validation | None
) -> ir.Validation | None:
    if written is None:
        return None
    asked = question(scope, slot, written.refill_utter)
    return ir.Validation(rejections(scope, written.rejections), *asked)


def resolve_variation(scope: Scope, written: domain.Variation) -> ir.Variation:
    test, metadata = written.condition, written.metadata
    attachment, custom = written.attachment, written.custom
    jinja = bool(metadata and (metadata.template or "").lower() == "jinja")
    prompt = metadata.rephrase_prompt if metadata else None

    def text(value: Text) -> ir.Text:
        return text_of(value, "template" if jinja else None)

    def optional(value: Text | None) -> ir.Text | None:
        return None if value is None else text(value)

    def button(written: domain.Button) -> ir.Button:
        title, payload, extra = text(written.title), optional(written.payload), data(written.extra)
        translations = {
            str(code): ir.Button(
                optional(t.title) or title, optional(t.payload) or payload, {}, extra
            )
            for code, t in written.translation.items()
        }
        return ir.Button(title, payload, translations, extra)

    return ir.Variation(
        span=written.span,
        text=optional(written.text),
        condition=condition(scope, test) if isinstance(test, Text) else None,
        # Unlike a condition in text, this form may name any slot, and then never holds.
        equals=tuple(
            ir.SlotEquals(
                scope.use("slot", each.name, "warning"), data(each.value), each.at("value")
            )
            for each in (test if isinstance(test, list) else ())
            if each.name is not None
        ),
        channel=string(written.channel),
        buttons=tuple(map(button, written.buttons)),
        image=optional(written.image),
        attachment=data(attachment),
        custom=data(custom),
        embedded=tuple(map(text, _texts([attachment, custom]))) if attachment or custom else (),
        translations={str(k): text(v) for k, v in written.translation.items()},
        jinja=jinja,
        rephrase=metadata.rephrase if metadata else None,
        rephrase_prompt=None if prompt is None else text_of(prompt, "template"),
    )


def _texts(value: Any) -> Iterator[Text]:
    if isinstance(value, Text):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
