"""The base classes of ReAct agents."""

from typing import Any

from flowc_runtime.agents.custom.base import BaseAgent, current_work
from flowc_runtime.agents.custom.channel import OutputChannel
from flowc_runtime.agents.custom.hooks import call_hook
from flowc_runtime.agents.custom.schemas import AgentInput, AgentOutput, AgentToolResult


class MCPBaseAgent(BaseAgent):
    async def run(
        self,
        input: AgentInput,
        output_channel: OutputChannel | None = None,
        cancellation_token: object = None,
    ) -> AgentOutput:
        output: AgentOutput = await call_hook(self.send_message, input, output_channel)
        return output

    async def send_message(
        self, agent_input: AgentInput, output_channel: OutputChannel | None = None
    ) -> AgentOutput:
        """Ask the model and run its tools, until it is done or needs the user."""
        return await current_work.get()(agent_input)

    def get_custom_tool_definitions(self) -> list[dict[str, Any]]:
        """OpenAI function definitions, each with an async `tool_executor`."""
        return []

    async def process_tool_output(
        self,
        current_iteration_tool_results: dict[str, AgentToolResult],
        cumulative_tool_results: dict[str, AgentToolResult],
        output_channel: OutputChannel | None = None,
    ) -> list[Any]:
        """Events, such as `SlotSet`, to apply after an iteration's tools have run."""
        return []


class MCPTaskAgent(MCPBaseAgent):
    """An agent that is called with `exit_if`, and ends when those conditions hold."""


class MCPOpenAgent(MCPBaseAgent):
    """An agent that decides for itself when it is done."""

    @staticmethod
    def get_task_completed_tool() -> dict[str, Any]:
        """The tool that ends the agent. It must keep its name."""
        message = {"type": "string", "description": "Your last words to the user."}
        return {
            "type": "function",
            "function": {
                "name": "task_completed",
                "description": "Call this once the user's request is fully dealt with.",
                "parameters": {
                    "type": "object",
                    "properties": {"message": message},
                    "required": ["message"],
                    "additionalProperties": False,
                },
            },
        }

    @staticmethod
    def get_system_message_for_empty_content_at_task_completion() -> dict[str, Any]:
        """What the model is told when it has ended with nothing to say."""
        return {
            "role": "system",
            "content": "The task is over. Tell the user the outcome in a sentence or two.",
        }
