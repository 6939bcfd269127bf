"""The domain: slots, responses, actions and sessions."""

from typing import Annotated, ClassVar

from pydantic import Field

from flowc.diagnostics.codes.loading import INVALID_VALUE, UNSUPPORTED, WRONG_SHAPE
from flowc.ir import SLOT_TYPES
from flowc.load.context import Context
from flowc.load.fields import (
    SCALAR,
    Data,
    Flag,
    Number,
    Str,
    Strs,
    StrsByName,
    choose,
    list_of,
    mapping,
    one_of,
    read_by,
    ref,
    text,
)
from flowc.load.keys import taken_as
from flowc.load.model import Definitions, Items, Model
from flowc.load.nodes import Mapping, Node, Sequence, Text, is_null
from flowc.load.steps import Rejection


def _read_slot_type(node: Node, context: Context) -> Text:
    name = text(node, context)
    if "." not in name:
        return choose(name, context, "a type of slot", tuple(SLOT_TYPES))
    message = "flowc does not run custom slot classes, so this slot holds any value"
    context.report(UNSUPPORTED.at(name.span, message))
    return name.replaced("any")


def _read_value(node: Node, context: Context) -> Text:
    return node if isinstance(node, Text) else text(node, context)


class MappingCondition(Model):
    active_flow: Str | None = Field(None, description="Only while this flow runs.")

    noun = "a mapping's condition"
    unused = ("active_loop", "requested_slot")


class SlotMapping(Model):
    """One way in which a slot may be filled."""

    type: Annotated[
        Text,
        one_of(
            "a type of mapping",
            *("from_llm", "controlled", "custom"),
            *("from_entity", "from_intent", "from_trigger_intent", "from_text"),
        ),
    ] = Field(description="`from_llm`: the model. `controlled`: actions, steps and buttons.")
    conditions: Items[MappingCondition] = Field([], description="When the mapping applies.")
    run_action_every_turn: Str | None = Field(
        None, description="An action to run after every message."
    )
    action: Str | None = Field(None, description="The older `run_action_every_turn`.")
    entity: Str | None = Field(None, description="The entity, for `from_entity`.")
    intent: Strs = Field([], description="Only after these intents.")
    not_intent: Strs = Field([], description="Never after these intents.")
    value: Data = Field(None, description="The value, for `from_intent`.")

    noun = "a slot mapping"
    unused = ("allow_nlu_correction", "coexistence_system", "role", "group")

    @classmethod
    def reshape(cls, node: Node, name: Text | None, context: Context) -> Node:
        if isinstance(node, Mapping) and "type" not in node:
            # `from_llm` is the default anyway, so it is safe to accept under any key.
            for key in (key for key in node.names() if node[key] == "from_llm"):
                return taken_as(node, key, "type", cls.noun, context)
        return node


class Validation(Model):
    rejections: Items[Rejection] = Field([], description="Values to refuse, in any flow.")
    refill_utter: Str | None = Field(None, description="The question to ask again.")

    noun = "`validation`"


class Slot(Model):
    """Something that a conversation remembers. `type` is None only if it is `broken`."""

    type: (
        Annotated[
            Text, read_by(_read_slot_type, {"anyOf": [{"enum": [*SLOT_TYPES]}, {"pattern": r"\."}]})
        ]
        | None
    ) = Field(None, description="The kind of value that the slot holds.")
    values: Items[Annotated[Text, read_by(_read_value, {})]] = Field(
        [], description="The choices of a categorical slot."
    )
    initial_value: Data = Field(None, description="The value before anything sets one.")
    mappings: Items[SlotMapping] = Field([], description="Who may fill it. Default: the model.")
    validation: Validation | None = Field(None, description="Checks on every new value.")
    shared_for_coexistence: Flag = Field(False, description="Keep it when routing is reset.")

    noun = "the slot"
    expected = ("type",)
    unused = ("influence_conversation", "min_value", "max_value", "value_reset_delay", "filled_by")
    guesses: ClassVar = {"default": "initial_value", "options": "values", "value": "initial_value"}

    @property
    def name(self) -> Text:
        assert self.written.name is not None
        return self.written.name


class ButtonTranslation(Model):
    title: Str | None = Field(None, description="The label in this language.")
    payload: Str | None = Field(None, description="The payload in this language.")

    noun = "a button's translation"


class Button(Model):
    title: Str = Field(description="The label.")
    payload: Str | None = Field(None, description="What pressing it sends.")
    translation: Definitions[ButtonTranslation] = Field({}, description="By language.")

    noun = "a button"
    open = True  # channels take keys of their own, such as `url`

    @classmethod
    def reshape(cls, node: Node, name: Text | None, context: Context) -> Node:
        if isinstance(node, Mapping) and "title" not in node:
            for key in (key for key in node.names() if key in ("text", "label")):
                return taken_as(node, key, "title", cls.noun, context)
        return node


class SlotEquals(Model):
    """The older form of a response's condition."""

    name: Str = Field(description="The slot.")
    value: Data = Field(None, description="The value that it must have.")

    noun = "a condition"
    unused = ("type",)


def _read_condition(node: Node, context: Context) -> Text | list[SlotEquals]:
    if isinstance(node, Sequence):
        return [SlotEquals.read(item, context) for item in node]
    return text(node, context)


class Metadata(Model):
    template: Str | None = Field(None, description="`jinja` makes the text a template.")
    rephrase: Flag | None = Field(None, description="Whether a model rewords the text.")
    rephrase_prompt: Str | None = Field(None, description="The prompt for rewording.")

    noun = "`metadata`"
    open = True


class Variation(Model):
    """One way of giving a response."""

    text: Str | None = Field(None, description="The words. `{slot}` is filled in.")
    buttons: Items[Button] = Field([], description="Replies to offer.")
    image: Str | None = Field(None, description="An image's URL.")
    attachment: Data = Field(None, description="Passed to the channel.")
    custom: Data = Field(None, description="Any JSON, passed to the channel.")
    channel: Str | None = Field(None, description="Only for this channel.")
    condition: (
        Annotated[
            Text | list[SlotEquals],
            read_by(_read_condition, {"anyOf": [SCALAR, list_of(ref("SlotEquals"))]}),
        ]
        | None
    ) = Field(None, description="Only when this holds.")
    translation: StrsByName = Field({}, description="The text in other languages.")
    metadata: Metadata | None = Field(None, description="Templating and rewording.")

    noun = "a response"
    unused = ("id", "allow_interruptions")
    ignored: ClassVar = {
        "quick_replies": "they are not sent, as `buttons` would be",
        "elements": "they are not sent, as they would be under `custom`",
    }
    guesses: ClassVar = {"if": "condition", "message": "text"}


def _read_responses(node: Node, context: Context) -> dict[Text, list[Variation]]:
    responses: dict[Text, list[Variation]] = {}
    for name in (entries := mapping(node, context)).names():
        variations = responses[name] = []
        written = entries[name]
        if not isinstance(written, Sequence):
            help = "start each variation with `- text:`"
            context.wrong_shape(written, "a list of variations", name, help)
            continue
        if not written:
            message = f"`{name}` needs at least one variation"
            context.report(INVALID_VALUE.at(name.span, message))
        for item in written:
            if isinstance(item, Mapping):
                variations.append(Variation.read(item, context))
            else:
                context.wrong_shape(item, "a variation", help="write `- text: ...`")
    return responses


def _read_name(node: Node, context: Context) -> Text:
    """A name, alone or with options that flowc has no use for."""
    if isinstance(node, Mapping) and node:
        return node.names()[0]
    return text(node, context)


Names = Items[
    Annotated[Text, read_by(_read_name, {"type": ["string", "number", "boolean", "object"]})]
]
Responses = Annotated[
    dict[Text, list[Variation]],
    read_by(_read_responses, {"type": "object", "additionalProperties": list_of(ref("Variation"))}),
]


class SessionConfig(Model):
    session_expiration_time: Number = Field(
        60, description="Minutes of silence that end a session; 0 for never."
    )
    carry_over_slots_to_new_session: Flag = Field(
        True, description="Keep the slots when a new session starts."
    )
    start_session_after_expiry: Flag = Field(
        True, description="Start a new session at the first message after expiry."
    )

    noun = "`session_config`"


class DomainFile(Model):
    """`domain.yml`, or one file under `domain/`."""

    slots: Definitions[Slot] = Field({}, description="What conversations remember.")
    responses: Responses = Field({}, description="What the assistant can say.")
    actions: Names = Field([], description="The custom actions.")
    intents: Names = Field([], description="Intents that payloads can name.")
    entities: Names = Field([], description="Entities that payloads can carry.")
    forms: Data = Field(None, description="Not supported: use flows.")
    session_config: SessionConfig | None = Field(None, description="When sessions end.")

    noun = "a domain file"
    unused = ("version", "config", "e2e_actions")
    guesses: ClassVar = {"templates": "responses"}

    @classmethod
    def reshape(cls, node: Node, name: Text | None, context: Context) -> Node:
        """Without the responses that stand among the slots, which are one mistake."""
        slots = node.get("slots") if isinstance(node, Mapping) else None
        if not isinstance(node, Mapping) or not isinstance(slots, Mapping):
            return node
        strays = {
            key: slots[key]
            for key in slots.names()
            if (key.startswith("utter_") and isinstance(slots[key], Sequence))
            or (key == "responses" and is_null(slots[key]))
        }
        if not any(strays.values()):
            return node
        first = next(iter(strays))
        help = "start the responses with a line `responses:`, not indented"
        context.report(WRONG_SHAPE.at(first.span, f"`{first}` stands among the slots", help=help))
        context.hide(slots.replaced(dict(strays.items())))
        kept = slots.replaced({key: slot for key, slot in slots.items() if key not in strays})
        return node.replaced({**node, "slots": kept})
