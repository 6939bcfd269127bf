import requests
from rasa.agents.protocol.a2a.a2a_agent import A2AAgent


class Fitter(A2AAgent):
    async def process_input(self, input):
        input.metadata["stock"] = self.stock()
        return input

    def stock(self):
        return requests.get("https://shop.example/stock").json()
