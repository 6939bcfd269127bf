"""`config.yml`: the languages, and how messages become commands."""

import re
from typing import Annotated, ClassVar

from pydantic import Field

from flowc.load.context import Context
from flowc.load.endpoints import Llm
from flowc.load.fields import Flag, Integer, Number, Str, Strs, Template, read_by
from flowc.load.model import Items, Model
from flowc.load.nodes import Mapping, Node, Text


class Component(Model):
    name: Str = Field(description="The component's class.")

    noun = "a component"
    open = True


class FlowRetrieval(Model):
    active: Flag = Field(True, description="Offer the model only the likeliest flows.")
    num_flows: Integer | None = Field(None, description="How many to offer.")
    embeddings: Llm | None = Field(None, description="The model that finds flows by meaning.")
    turns_to_embed: Integer = Field(1, description="Earlier exchanges that count too.")
    should_embed_slots: Flag = Field(True, description="Embed the slots' descriptions too.")

    noun = "`flow_retrieval`"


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


class VectorStore(Model):
    type: Str | None = Field(None, description="`faiss` for a folder, or a class's dotted path.")
    source: Str | None = Field(None, description="The folder of `.txt` files. Default: `docs`.")
    threshold: Number = Field(0.0, description="The least similarity, for a class.")

    noun = "`vector_store`"
    ignored: ClassVar = {"embeddings": "`embeddings` belongs beside `vector_store`, not in it"}


class SearchPolicy(Component):
    vector_store: VectorStore | None = Field(None, description="What is searched.")
    llm: Llm | None = Field(None, description="The model that answers.")
    embeddings: Llm | None = Field(None, description="The model that finds passages by meaning.")
    prompt_template: Template | None = Field(None, description="A Jinja2 file: the prompt.")
    prompt: Template | None = Field(None, description="The older `prompt_template`.")
    use_generative_llm: Flag = Field(
        True, description="If false, the best answer is sent as it is."
    )
    citation_enabled: Flag = Field(False, description="List an answer's sources.")
    check_relevancy: Flag = Field(False, description="Let the model find no answer.")
    max_messages_in_query: Integer = Field(
        2, description="The latest messages that are searched for."
    )
    max_history: Integer | None = Field(None, description="Messages shown to the model.")
    include_date_time: Flag = Field(True, description="Tell the model the time.")
    timezone: Str | None = Field(None, description="An IANA name. Default: `UTC`.")

    unused = ("priority",)

    @property
    def store_type(self) -> Text | None:
        return self.vector_store.type if self.vector_store else None

    @property
    def retriever(self) -> Text | None:
        return self.store_type if "." in (self.store_type or "") else None

    @property
    def outside_store(self) -> bool:
        return (self.store_type or "").lower() in ("qdrant", "milvus")


def _read_component(node: Node, context: Context) -> Component:
    name = node.get("name") if isinstance(node, Mapping) else None
    if isinstance(name, Text) and re.fullmatch(
        r"(rasa(_plus)?\..*\.)?EnterpriseSearchPolicy", name
    ):
        return SearchPolicy.read(node, context)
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
    def search_policy(self) -> SearchPolicy | None:
        return next((c for c in self.policies if isinstance(c, SearchPolicy)), None)

    @property
    def command_generator(self) -> CommandGenerator | None:
        return next((c for c in self.pipeline if isinstance(c, CommandGenerator)), None)
