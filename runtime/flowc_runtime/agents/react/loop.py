"""One run of an agent: ask the model, run its tools, and ask again, until it is the user's turn."""

import logging
from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

from flowc_runtime.agents import AgentCall
from flowc_runtime.agents.custom.channel import OutputChannel
from flowc_runtime.agents.custom.hooks import apply_events, call_hook
from flowc_runtime.agents.custom.mcp import MCPBaseAgent, MCPOpenAgent
from flowc_runtime.agents.custom.schemas import (
    AgentInput,
    AgentOutput,
    AgentStatus,
    AgentToolContext,
    AgentToolResult,
)
from flowc_runtime.agents.react import confirming, prompt
from flowc_runtime.agents.react.acting import Actor, Ready
from flowc_runtime.agents.react.memory import Call, Memory, Round, cut, parse_arguments
from flowc_runtime.agents.react.toolbox import TASK_COMPLETED, Toolbox
from flowc_runtime.agents.react.tools import Completer, Tool
from flowc_runtime.engine.ports import AgentTurn
from flowc_runtime.errors import CallError
from flowc_runtime.events import BotEvent
from flowc_runtime.models import Completion, prompting
from flowc_runtime.spec.agents import ReActAgent

log = logging.getLogger("flowc")

_REFUSED = "The user did not allow this call, so it was not made."
_NOT_COMPLETED = "Error: not completed, because another call in this reply did not succeed."


class Loop:
    def __init__(
        self,
        turn: AgentTurn,
        call: AgentCall,
        spec: ReActAgent,
        agent: MCPBaseAgent,
        toolbox: Toolbox,
        models: prompting.Models,
        zone: tzinfo,
    ) -> None:
        self._turn, self._call, self._spec = turn, call, spec
        self._agent, self._toolbox, self._models, self._zone = agent, toolbox, models, zone
        self._memory = Memory(call.memory)
        self._heard = False  # a class may run the loop twice, but a message counts once
        self._results: list[dict[str, AgentToolResult]] = []
        self.permission: BotEvent | None = None  # the question that it has stopped at
        self.filler: str | None = None  # the last that the user was sent

    @property
    def conditions_hold(self) -> bool:
        """Whether a task-specific agent is done. Initial values alone do not settle that."""
        turn, call = self._turn, self._call
        return (
            call.exit_if is not None
            and self._memory.round is None
            and any(name in turn.stored for name in call.exit_slots)
            and call.exit_if(turn)
        )

    async def run(self, input: AgentInput) -> AgentOutput:
        turn, memory, self.permission = self._turn, self._memory, None
        if self.conditions_hold:
            return self._output(AgentStatus.COMPLETED)
        allowed = None if self._heard else self._hear(input)
        self._heard = True
        tools = await self._toolbox.tools(turn, self._call)
        offered = [
            {"type": "function", "function": tool.function | {"name": name}}
            for name, tool in tools.items()
        ]
        now = self._models.now(turn, self._zone) if self._spec.include_date_time else None
        system = prompt.system_message(self._spec, self._call, input, now)
        context = AgentToolContext(metadata=dict(input.metadata))
        actor = Actor(turn, self._spec.name, tools, self._toolbox.confirm, context)

        iterations = 0
        while True:
            if round := memory.round:
                waiting = await actor.act(round, allowed)
                closing = None if waiting else self._close(round, tools)
                await self._pass_on(actor.take_results())
                if waiting:
                    return self._ask_permission(waiting)
                if closing is not None:
                    summary = closing or await self._last_words(system)
                    return self._output(AgentStatus.COMPLETED, summary)
                if self.conditions_hold:
                    return self._output(AgentStatus.COMPLETED)
            if (iterations := iterations + 1) > self._spec.max_iterations:
                raise CallError(
                    f"the agent `{self._spec.name}` has not finished within its limit"
                    f" of {self._spec.max_iterations} iterations"
                )
            reply = await self._ask(system, tools=offered)
            if reply.tool_calls:
                await self._fill_the_wait(memory.open_round(reply), tools)
            elif reply.text.strip():
                memory.add_reply(reply)
                return self._output(AgentStatus.INPUT_REQUIRED, reply.text)

    def _hear(self, input: AgentInput) -> Call | None:
        """Take in the user's message. Returns the call that it allows, if any."""
        memory, said = self._memory, input.user_message or "(no text)"
        if (round := memory.round) and (asked := memory.question):
            memory.question = None  # before anything is saved: a yes is used once
            call = next(call for call in round["calls"] if "result" not in call)
            answer = confirming.answer(self._turn, self._call, asked)
            if answer == "no":
                reason = "" if said.startswith("/") else f" They said: {said}"
                call["result"], call["failed"] = cut(_REFUSED + reason), True
            return call if answer == "yes" else None
        if not memory.chat:
            for role, text in prompt.earlier_messages(input):
                memory.add(role, text)
            memory.add("user", said)
        elif self._call.cause == "message":
            memory.add("user", said)
        elif round is None and memory.chat[-1]["role"] == "assistant":
            memory.add("user", f"(I am back from another matter. My last message was: {said})")
        return None

    async def _ask(
        self, system: dict[str, Any], *last: dict[str, Any], tools: Sequence[dict[str, Any]] = ()
    ) -> Completion:
        spec, memory = self._spec, self._memory
        return await self._models.ask(
            self._turn,
            spec.model,
            "agent",
            [system, *memory.messages(), *last],
            tools,
            spec.name,
            formerly=lambda: [[system, *memory.messages(with_data=False), *last]],
        )

    async def _fill_the_wait(self, round: Round, tools: dict[str, Tool]) -> None:
        """Send the text beside the calls, unless the agent may be about to end."""
        called = [tools.get(call["name"]) for call in round["calls"]]
        if (
            self._spec.filler_messages
            and round["text"].strip()
            and any(tool and not tool.built_in for tool in called)
            and not any(isinstance(tool, Completer) for tool in called)
        ):
            self._turn.say_text(round["text"])
            self.filler = round["text"].strip()
            await self._turn.flush()

    def _close(self, round: Round, tools: dict[str, Tool]) -> str | None:
        """Move the round to the chat. If it ends the agent, gives its summary or ""."""
        calls, summary = round["calls"], None
        if isinstance(tools.get(TASK_COMPLETED), Completer):
            for call in calls:
                if call["name"] != TASK_COMPLETED or call.get("failed"):
                    continue
                # The summary was written before the results, and may no longer be true.
                if any(other.get("failed") for other in calls):
                    call["result"] = _NOT_COMPLETED
                else:
                    message = parse_arguments(call["arguments"]).get("message")
                    summary = str(message or round["text"]).strip()
        self._memory.close_round()
        return summary

    async def _pass_on(self, results: dict[str, AgentToolResult]) -> None:
        if results:
            self._results.append(results)
            so_far = {id: r for each in self._results for id, r in each.items()}
            events = await call_hook(
                self._agent.process_tool_output, dict(results), so_far, OutputChannel(self._turn)
            )
            await apply_events(self._turn, events)

    def _ask_permission(self, ready: Ready) -> AgentOutput:
        id, self.permission = confirming.question(
            self._turn, self._memory.next_number(), ready.call["name"], ready.arguments
        )
        text = self.permission["text"] or ""
        self._memory.question = {"id": id, "text": text}
        return self._output(AgentStatus.INPUT_REQUIRED, text)

    async def _last_words(self, system: dict[str, Any]) -> str | None:
        agent = self._agent if isinstance(self._agent, MCPOpenAgent) else MCPOpenAgent
        request = await call_hook(agent.get_system_message_for_empty_content_at_task_completion)
        try:
            return (await self._ask(system, request)).text or None
        except CallError as error:  # the work is done, and an error would say that it is not
            log.warning(
                "the agent `%s` ends without a word: %s",
                self._spec.name,
                error,
                extra={"conversation_id": self._turn.conversation_id},
            )
            return None

    def _output(self, status: AgentStatus, message: str | None = None) -> AgentOutput:
        return AgentOutput(
            id=self._spec.name,
            status=status,
            response_message=message,
            structured_results=[
                [{"name": r.tool_name, "result": r.result} for r in each.values()]
                for each in self._results
            ],
        )
