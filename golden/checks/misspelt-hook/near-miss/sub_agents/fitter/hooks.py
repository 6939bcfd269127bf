from rasa.agents.protocol.a2a.a2a_agent import A2AAgent


class Fitter(A2AAgent):
    async def process_input(self, input):
        return input
