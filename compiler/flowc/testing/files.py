"""The models of a test file."""

from typing import Annotated, Any, ClassVar, TypeVar, get_args

from pydantic import BeforeValidator, Field

from flowc.diagnostics.codes.loading import DUPLICATE_KEY, INVALID_VALUE
from flowc.load import fields
from flowc.load.context import Context, Unusable
from flowc.load.endpoints import Llm
from flowc.load.fields import Data, Flag, Str, Strs, Table, one_of, read_by
from flowc.load.model import Definitions, Items, Model
from flowc.load.nodes import Node, Sequence, Text, is_null, mapping_at, plain, sequence_at
from flowc.testing.assertions import PLAIN_STEPS, items, read_assertion, read_exactly
from flowc.testing.conversation import Meanwhile
from flowc.testing.expectations import Expectation
from flowc_runtime import Command
from flowc_runtime.spec.command_syntax import parse_command

T = TypeVar("T")
Values = dict[Text, Any]
_STATUSES = ("completed", "input_required", "working", "failed")


def _commands(node: Node, context: Context) -> list[tuple[Text, Command]]:
    commands = []
    for text in (fields.text(item, context) for item in items(node)):
        if (command := parse_command(text)) is None:
            help = "write one a line, such as `StartFlow(pay)` or `set slot amount 5`"
            if "(" in text and ")" not in text:
                help = "close its bracket; inside `[ ]`, put quotes around a command with a comma"
            context.report(INVALID_VALUE.at(text.span, "this is not a command", help=help))
            raise Unusable
        commands.append((text, command))
    return commands


def _named_values(node: Node, context: Context) -> dict[Text, Values]:
    """Fixtures or metadata: `[{name: values}]`, the values a mapping or a list of them."""
    named: dict[Text, Values] = {}
    for entry in (fields.mapping(item, context) for item in items(node)):
        for name in entry.names():
            if name in named:
                message = f"this file defines `{name}` twice"
                context.report(DUPLICATE_KEY.at(name.span, message, severity="error"))
            parts = [] if is_null(entry[name]) else items(entry[name])
            named[name] = {
                key: value
                for part in parts
                for key, value in plain(fields.mapping(part, context)).items()
            }
    return named


def _as_list(entry: tuple[Text, Node]) -> Node:
    """A stub is one reply, or a list of them for one call after another."""
    name, node = entry
    if is_null(node):
        node = mapping_at(name.source, name.start, name.end)
    if isinstance(node, Sequence):
        return node
    replies = sequence_at(node.source, node.start, node.end)
    replies.append(node)
    return replies


NamedValues = Annotated[dict[Text, Values], read_by(_named_values, {})]
Replies = Annotated[Items[T], BeforeValidator(_as_list)]


class Step(Model):
    user: Annotated[Text | None, read_by(fields.text, fields.SCALAR)] = None
    commands: Annotated[list[tuple[Text, Command]] | None, read_by(_commands, {})] = None
    metadata: Str | None = None
    assertions: Items[Annotated[Any, read_by(read_assertion, {})]] = Field([])
    assertion_order_enabled: Flag = False
    exactly: Annotated[Any, read_by(read_exactly, {})] = None
    channel: Str | None = None
    set_slots: Table | None = None
    meanwhile: Annotated[Text | None, one_of("what may happen", *get_args(Meanwhile))] = None

    noun = "a step"
    unused = tuple(PLAIN_STEPS)  # read by `plain_checks`
    guesses: ClassVar = {"assert": "assertions", "response": "utter", "text": "bot"}

    def plain_checks(self, context: Context) -> list[Expectation]:
        node = self.written.node
        return [
            expectation
            for key, read in PLAIN_STEPS.items()
            if key in node
            for expectation in read(node[key], context)
        ]


class ActionStub(Model):
    events: Items[Table] = Field([])
    responses: Items[Table] = Field([])
    error: Str | None = None

    noun = "an action's stub"


class ToolStub(Model):
    structured: Data = Field(None, alias="structuredContent")
    content: Data = None
    is_error: Flag = Field(False, alias="isError")
    error: Str | None = None

    noun = "a tool's stub"
    guesses: ClassVar = {"text": "content", "result": "structuredContent"}


class AgentStub(Model):
    status: Annotated[Text | None, one_of("a status", *_STATUSES)] = None
    message: Str | None = None
    resumed: Flag = False
    buttons: Items[Table] = Field([])
    slots: Table | None = None
    responses: Items[Table] = Field([])
    events: Items[Table] = Field([])

    noun = "an agent's stub"
    guesses: ClassVar = {"text": "message"}


class WithStubs(Model):
    stub_custom_actions: Definitions[Replies[ActionStub]] | None = None
    stub_mcp_tools: Definitions[Replies[ToolStub]] | None = None
    stub_agents: Definitions[Replies[AgentStub]] | None = None


class Case(WithStubs):
    test_case: Str
    steps: Items[Step]
    fixtures: Strs = Field([])
    guarantees: Strs | None = None
    metadata: Str | None = None

    noun = "a test case"
    unused = ("description",)
    guesses: ClassVar = {"name": "test_case"}


class LlmJudge(Model):
    llm: Llm | None = None
    embeddings: Llm | None = None

    noun = "`llm_judge`"


class CaseFile(WithStubs):
    test_cases: Items[Case] = Field([])
    fixtures: NamedValues = Field({})
    metadata: NamedValues = Field({})
    llm_judge: LlmJudge | None = None

    noun = "a test file"
    unused = ("version",)
