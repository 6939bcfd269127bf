"""Stand-ins for actions, MCP servers and agents, made from a case's stubs."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, cycle
from typing import Any, TypeVar

from flowc import ir
from flowc.testing.cases import Stubs
from flowc.testing.files import ActionStub, AgentStub, ToolStub
from flowc_runtime import CallError, Turn
from flowc_runtime.actions import ActionResult
from flowc_runtime.agents import AgentCall, AgentResult
from flowc_runtime.spec.environment import REFERENCE
from flowc_runtime.spec.values import plain, whole

T = TypeVar("T")
# Fails the case, whatever its assertions say, and gives an error to raise.
Complain = Callable[[str], CallError]


def stand_ins(stubs: Stubs, project: ir.Project, complain: Complain) -> dict[str, Any]:
    """Arguments for `Assistant.open`. Once a kind is stubbed, no real one is reached."""
    options: dict[str, Any] = {}
    if stubs.actions is not None:
        options["actions"] = {
            name: _Action(name, stubs.actions.get(name, ()), complain)
            for name in (*project.actions, *stubs.actions)
        }
    if stubs.tools is not None:
        options["tools"] = {
            name: _Server(name, stubs.tools, project, complain) for name in project.servers
        }
    if stubs.agents is not None:
        options["agents"] = {
            name: _Agent(name, stubs.agents.get(name, ()), complain) for name in project.agents
        }
    return options


class _Action:
    def __init__(self, name: str, replies: Sequence[ActionStub], complain: Complain) -> None:
        self._name = name
        self._replies = _in_turn(replies)
        self._complain = complain

    async def __call__(self, turn: Turn[Any]) -> ActionResult:
        if (stub := next(self._replies, None)) is None:
            raise self._complain(f"the action `{self._name}` has no stub in `stub_custom_actions`")
        if stub.error is not None:
            await turn.apply((), plain(stub.responses))
            raise CallError(f"the action {self._name} failed: {stub.error}")
        return ActionResult(plain(stub.events), plain(stub.responses))


def _in_turn(replies: Sequence[T]) -> Iterator[T]:
    """The last reply repeats."""
    return chain(replies, cycle(replies[-1:]))


class _Server:
    def __init__(
        self,
        name: str,
        stubs: Mapping[str, Sequence[ToolStub]],
        project: ir.Project,
        complain: Complain,
    ) -> None:
        others = tuple(f"{server}." for server in project.servers)
        self._stubs = {
            key: _in_turn(results) for key, results in stubs.items() if not key.startswith(others)
        } | {
            key[len(name) + 1 :]: _in_turn(results)
            for key, results in stubs.items()
            if key.startswith(f"{name}.")
        }
        self._locked = project.lock.servers.get(name)
        self._complain = complain

    async def call(self, tool: str, arguments: Mapping[str, Any], **_: Any) -> dict[str, Any]:
        if self._locked and tool in self._locked:
            sent = {name: whole(value) for name, value in arguments.items()}
            if problem := misfit(self._locked[tool].entry["inputSchema"], sent):
                return _result(f"invalid arguments: {problem}", None, failed=True)
        if (stub := next(self._stubs.get(tool, iter(())), None)) is None:
            raise self._complain(f"the tool `{tool}` has no stub in `stub_mcp_tools`")
        if stub.error is not None:
            raise CallError(str(stub.error))
        return _result(plain(stub.content), plain(stub.structured), stub.is_error)

    async def list_tools(self) -> list[dict[str, Any]]:
        if self._locked is None:
            return [{"name": t, "inputSchema": {"type": "object"}} for t in self._stubs]
        return [{**tool.entry, "name": name} for name, tool in self._locked.items()]

    async def close(self) -> None:
        pass


def _result(content: Any, structured: Any, failed: bool) -> dict[str, Any]:
    """As a server sends it: structured data comes as text too."""
    if content is None:
        content = [] if structured is None else structured
    if not isinstance(content, list):
        text = content if isinstance(content, str) else json.dumps(content)
        content = [{"type": "text", "text": text}]
    result = {"content": content, "isError": failed}
    return result if structured is None else result | {"structuredContent": structured}


class _Agent:
    def __init__(self, name: str, replies: Sequence[AgentStub], complain: Complain) -> None:
        self._name = name
        self._replies = _in_turn(replies)
        self._next = next(self._replies, None)
        self._complain = complain

    async def run(self, turn: Turn[Any], call: AgentCall) -> AgentResult:
        if (stub := self._next) is None:
            raise self._complain(f"the agent `{self._name}` has no stub in `stub_agents`")
        if call.cause == "resume" and call.last_question and not stub.resumed:
            return AgentResult("input_required", call.last_question)
        self._next = next(self._replies)
        message = None if stub.message is None else str(stub.message)
        await turn.apply((), plain(stub.responses))
        for event in plain(stub.events):
            await self._act(turn, event)
        for name, value in (stub.slots or {}).items():
            turn.slots[str(name)] = plain(value)
        if stub.status == "failed":
            raise CallError(message or f"the agent {self._name} failed, as stubbed")
        if stub.status == "input_required":
            return AgentResult("input_required", message, plain(stub.buttons))
        if stub.status == "working":
            return AgentResult("working", message)
        if call.exit_if is not None and not call.exit_if(turn):
            raise self._complain(
                f"the stub of `{self._name}` completes, but `exit_if` does not hold;"
                " give it the `slots` that the real agent would set"
            )
        return AgentResult("completed", message, plain(stub.buttons))

    async def _act(self, turn: Turn[Any], event: Mapping[str, Any]) -> None:
        if event.get("event") != "tool":
            await turn.apply([event])
            return
        servers = turn.program.endpoints.mcp_servers
        named = [it for it in servers if event.get("server") in (it.name, None)]
        if len(named) != 1 or not isinstance(event.get("name"), str):
            raise self._complain(
                f"a `tool` event in the stub of `{self._name}` needs a `name`, and the `server`"
            )
        with suppress(CallError):  # an agent goes on after a tool has failed
            arguments = event.get("arguments") or {}
            await turn.send_to_tool(named[0], event["name"], arguments, repeatable=False)

    async def cancel(self, memory: dict[str, Any]) -> None:
        pass


def misfit(schema: Any, data: Any) -> str | None:
    """Why `data` breaks `schema`. A schema that cannot be applied objects to nothing."""
    from jsonschema import Draft202012Validator, SchemaError, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    validator = validators.validator_for(schema, Draft202012Validator)
    try:
        validator.check_schema(schema)
        # An empty registry, so that no `$ref` is fetched.
        errors = validator(schema, registry=Registry()).iter_errors(data)
        error = exceptions.best_match(errors)
    except (SchemaError, Unresolvable, RecursionError):
        return None
    if error is None:
        return None
    place = error.json_path.removeprefix("$").removeprefix(".")
    return f"at `{place}`, {error.message}" if place else str(error.message)


@contextmanager
def unset_variables(project: ir.Project) -> Iterator[None]:
    """Inside, each `${VAR}` of a call's `_meta` has some value: no stub looks at it."""
    metas = json.dumps([plain(dict(server.config.meta)) for server in project.servers.values()])
    names = {name for name in re.findall(REFERENCE, metas) if name not in os.environ}
    names = {name for name in names if name.isidentifier()}
    os.environ.update(dict.fromkeys(names, "stub"))
    try:
        yield
    finally:
        for name in names:
            os.environ.pop(name, None)
