"""`config.yml`: the languages, and how messages become commands."""

import re
from typing import Annotated, ClassVar

from pydantic import Field

from flowc.load.context import Context
from flowc.load.endpoints import Llm
from flowc.load.fields import Flag, Integer, Str, Strs, Template, read_by
from flowc.load.model import Items, Model
from flowc.load.nodes import Mapping, Node, Text


class Component(Model):
    name: Str = Field(description="The component's class.")

    noun = "a component"
    open = True


class FlowRetrieval(Model):
    active: Flag = Field(True, description="Offer the model only the likeliest flows.")
    num_flows: Integer | None = Field(None, description="How many to offer.")

    noun = "`flow_retrieval`"
    ignored: ClassVar = dict.fromkeys(
        ("embeddings", "turns_to_embed", "should_embed_slots"),
        "flows are found by the words of their names and descriptions",
    )


class UserInput(Model):
    max_characters: Integer | None = Field(None, description="The longest message.")

    noun = "`user_input`"


class CommandGenerator(Component):
    llm: Llm | None = Field(None, description="The model that reads messages.")
    prompt_template: Template | None = Field(None, description="A Jinja2 file: the prompt.")
    prompt: Template | None = Field(None, description="The older `prompt_template`.")
    flow_retrieval: FlowRetrieval | None = Field(None, description="Which flows to offer.")
    user_input: UserInput | None = Field(None, description="Limits on messages.")

    unused = ("minimize_num_calls",)  # with no classifier, there is no call to save
    ignored: ClassVar = {"prompt_templates": "one prompt reads each message, `prompt_template`"}


def _read_component(node: Node, context: Context) -> Component:
    name = node.get("name") if isinstance(node, Mapping) else None
    generates = isinstance(name, Text) and re.search("(?i)command_?generator", name)
    return (CommandGenerator if generates else Component).read(node, context)


Components = Items[Annotated[Component, read_by(_read_component, {"type": "object"})]]


class Config(Model):
    language: Str | None = Field(None, description="The default language.")
    additional_languages: Strs = Field([], description="Other languages.")
    assistant_id: Str | None = Field(None, description="The assistant's name.")
    pipeline: Components = Field([], description="How messages are understood.")
    policies: Components = Field([], description="How the next action is chosen.")

    noun = "the config file"
    unused = ("recipe", "version")
    ignored: ClassVar = dict.fromkeys(
        ("importers", "spaces"), "only `data/` and the domain are read"
    )

    @property
    def command_generator(self) -> CommandGenerator | None:
        return next((c for c in self.pipeline if isinstance(c, CommandGenerator)), None)
