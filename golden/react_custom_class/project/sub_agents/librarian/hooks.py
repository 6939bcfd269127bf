from rasa.agents.protocol.mcp.mcp_open_agent import MCPOpenAgent


class Librarian(MCPOpenAgent):
    async def process_input(self, input):
        input.slots = []
        return input
