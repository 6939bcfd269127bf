from rasa.agents.protocol.a2a.a2a_agent import A2AAgent


class OtherLibraries(A2AAgent):
    async def process_input(self, input):
        input.slots = [slot for slot in input.slots if slot.name == "title"]
        return input
