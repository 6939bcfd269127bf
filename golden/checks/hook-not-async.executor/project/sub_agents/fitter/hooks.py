from flowc_runtime import AgentToolResult, MCPOpenAgent


class Fitter(MCPOpenAgent):
    def get_custom_tool_definitions(self):
        return [{"function": {"name": "guess"}, "tool_executor": self.guess}]

    def guess(self, arguments):
        return AgentToolResult(tool_name="guess", result="40")
