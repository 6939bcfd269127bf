"""Flows, and the files under `data/` that hold them."""

from typing import Annotated, ClassVar

from pydantic import Field

from flowc.load.context import Context
from flowc.load.domain import Responses
from flowc.load.fields import SCALAR, Flag, Number, Str, Strs, mapping, read_by, ref, text
from flowc.load.model import Definitions, Items, Model
from flowc.load.nodes import Mapping, Node, Text, is_null, text_at
from flowc.load.steps import DIGRESSIONS, Steps
from flowc_runtime.spec.patterns import is_pattern


class Intent(Model):
    name: Str = Field(description="The intent.")
    confidence_threshold: Number | None = Field(None, description="Not used by flowc.")

    noun = "an intent"


def _read_intent(node: Node, context: Context) -> Text:
    return Intent.read(node, context).name if isinstance(node, Mapping) else text(node, context)


class Trigger(Model):
    intent: Annotated[Text, read_by(_read_intent, {"anyOf": [SCALAR, ref("Intent")]})] = Field(
        description="An intent that starts the flow, as in the payload `/intent`."
    )

    noun = "a trigger"


def _read_names(node: Node, context: Context) -> dict[Text, Text]:
    languages = mapping(node, context)
    codes = [code for code in languages.names() if not is_null(languages[code])]
    names = {code: mapping(languages[code], context).get("name") for code in codes}
    return {code: text(name, context) for code, name in names.items() if name is not None}


class Flow(Model):
    """One task that the assistant can carry out."""

    description: Str | None = Field(
        None, description="What the flow is for. The model reads this to choose it."
    )
    steps: Steps = Field([], description="What the flow does, in order.")
    name: Str | None = Field(None, description="What users see the flow called.")
    guard: Str | None = Field(
        None, alias="if", description="A condition that must hold for the flow to start."
    )
    always_include_in_prompt: Flag = Field(
        False, description="Offer the flow to the model whatever retrieval finds."
    )
    nlu_trigger: Items[Trigger] = Field([], description="Intents that start the flow.")
    persisted_slots: Strs = Field([], description="Slots that outlive the flow.")
    run_pattern_completed: Flag = Field(True, description="Offer more help when the flow ends.")
    translation: Annotated[dict[Text, Text], read_by(_read_names, {"type": "object"})] = Field(
        {}, description="The flow's `name` in other languages."
    )

    noun = "the flow"
    expected = ("description", "steps")
    unused = ("file_path",)
    ignored: ClassVar = DIGRESSIONS
    guesses: ClassVar = {"guard": "if", "condition": "if"}

    @property
    def id(self) -> Text:
        assert self.written.name is not None
        return self.written.name

    @classmethod
    def reshape(cls, node: Node, name: Text | None, context: Context) -> Node:
        # No model ever chooses a pattern, so it can do without a description.
        if (
            is_pattern(name or "")
            and isinstance(node, Mapping)
            and is_null(node.get("description"))
        ):
            key, empty = (
                text_at(value, node.source, node.start, node.start, '"')
                for value in ("description", "")
            )
            return node.replaced_with(key, empty)
        return node


class DataFile(Model):
    """One file under `data/`."""

    flows: Definitions[Flow] = Field({}, description="The flows, by id.")
    responses: Responses = Field({}, description="Responses, as in the domain.")

    noun = "a data file"
    unused = ("version", "nlu", "stories", "rules")
    guesses: ClassVar = {"patterns": "flows"}
