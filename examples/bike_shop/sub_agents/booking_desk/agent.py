"""The booking desk: it sees one slot, and has a tool of its own beside the shop's."""

from typing import Any

from flowc_runtime import AgentInput, AgentToolResult, MCPOpenAgent

CANCELLATION_FEE = 5


class BookingDesk(MCPOpenAgent):
    async def process_input(self, input: AgentInput) -> AgentInput:
        input.slots = [slot for slot in input.slots if slot.name == "reference"]
        return input

    def get_custom_tool_definitions(self) -> list[dict[str, Any]]:
        return [
            {
                "type": "function",
                "function": {
                    "name": "work_out_refund",
                    "description": "What cancelling a booking of this price would refund.",
                    "parameters": {
                        "type": "object",
                        "properties": {"price": {"type": "number"}},
                        "required": ["price"],
                    },
                },
                "tool_executor": self.work_out_refund,
            }
        ]

    async def work_out_refund(self, arguments: dict[str, Any]) -> AgentToolResult:
        refund = max(arguments["price"] - CANCELLATION_FEE, 0)
        return AgentToolResult(tool_name="work_out_refund", result=f"€{refund:g}")
