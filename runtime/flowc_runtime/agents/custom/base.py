"""The hooks that every kind of agent has, and those of an A2A agent."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from flowc_runtime.agents.custom.channel import OutputChannel
from flowc_runtime.agents.custom.schemas import AgentInput, AgentOutput

Work = Callable[[AgentInput], Awaitable[AgentOutput]]

# One instance serves every conversation, so `super().run(...)` finds its turn here.
current_work: ContextVar[Work] = ContextVar("current_work")


class BaseAgent:
    """One instance is made for each agent, and shared by all conversations."""

    _name: str
    _description: str

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Takes anything, as classes written for Rasa pass its arguments on."""

    async def process_input(self, input: AgentInput, /) -> AgentInput:
        """Choose what the agent may know. It is told nothing else."""
        return input

    async def run(
        self,
        input: AgentInput,
        output_channel: OutputChannel | None = None,
        cancellation_token: object = None,
    ) -> AgentOutput:
        """Let the agent work until it is done or needs the user."""
        return await current_work.get()(input)

    async def process_output(self, output: AgentOutput, /) -> AgentOutput:
        """Change the agent's message, or add events such as `SlotSet`."""
        return output


class A2AAgent(BaseAgent):
    """The base of a class that stands between a flow and an external agent."""

    async def process_agent_output(self, output: AgentOutput, /) -> AgentOutput:
        """The newer name of `process_output`. Of a class with both, only this one runs."""
        return await self.process_output(output)
