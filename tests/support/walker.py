"""Breaks guarantees by talking at random, through the public API and a scripted model.

It shares nothing with the explorer or the prover. It judges `requires` and `after` by what its own
stand-ins see, and also takes the word of the runtime's monitor, which it stops from enforcing.
"""

import random

import flowc_runtime as rt
from flowc_runtime.actions import ActionResult
from flowc_runtime.agents import AgentResult
from flowc_runtime.engine.guarantees import Monitor
from flowc_runtime.host.conversations import current_turn
from tests.support.random_projects import VALUES, YES_SLOTS

_SLOTS = ("amount", "price", "verified")
_PRICES = [10, 50, 100, 101, 200, None, "free"]
_ASKS = "utter_ask_"


class Walker:
    def __init__(self, careless, seed):
        self.careless, self.project, self.rng = careless, careless.project, random.Random(seed)
        self.flows = [
            name
            for name, flow in self.project.flows.items()
            if flow.options.get("if") is not False and not name.startswith("pattern_")
        ]
        self.broken = {}  # by guarantee, the moves that broke it
        self.reached = set()
        self.skipped = 0.0  # seconds

    async def walk(self, assistant, turns):
        actions = ["log", "look_up_price", *self.project.payments]
        async with assistant.open(
            store="memory://",
            understanding=self,
            tools={"bank": self},
            agents=dict.fromkeys(self.project.agents, self),
            actions={
                name: self.action(name) for name in actions if name in assistant.program.actions
            },
        ) as bot:
            services = bot.host.services
            services.monitor = Monitor(assistant.program.guarantees, enforcing=False)
            clock = services.clock
            services.clock = lambda: clock() + self.skipped
            for number in range(turns // 40):
                self.moves, self.ran, self.last = [], [], None
                self.unruly = self.rng.choice([0.1, 0.25, 0.5])
                for _ in range(40):
                    await self.move(bot, str(number))

    async def move(self, bot, id):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.08 and self.careless.by_application:
            slot = rng.choice(self.careless.by_application)
            values = {slot: rng.choice([True, True, False] if slot == "verified" else _PRICES)}
            self.moves.append(values)
            reply = await bot.set_slots(id, values)
        elif roll > 0.99:
            self.moves.append("the session expires")
            self.skipped += 4000
            return
        else:
            self.commands = [self.stray() if rng.random() < self.unruly else self.answer()]
            while rng.random() < self.unruly:
                self.commands.append(self.stray())
            self.moves.append(self.commands)
            text = "words"
            if roll > 0.9 and isinstance(command := self.commands[0], rt.SetSlot):
                text = f"/SetSlots({command.name}={command.value})"
                self.moves[-1] = text
            reply = await bot.send(id, text)
        self.last = reply.messages[-1] if reply.messages else self.last
        self.ran += reply.events
        for event in reply.events:
            if event["event"] == "guarantee_broken":
                self.broken.setdefault(event["name"], self.moves[:])

    def answer(self):
        response = (self.last and self.last.response) or ""
        match self.last.text.split() if self.last else []:
            case ["CONFIRM", _, slot, *_]:
                return self.value(slot)
            case ["AGENT"]:
                return rt.ContinueAgent()
        if response.startswith(_ASKS) and response != "utter_ask_rephrase":
            return self.value(response.removeprefix(_ASKS))
        return rt.StartFlow(self.rng.choice(self.flows))

    def value(self, slot):
        flows = self.flows if slot == "interrupted_flow_to_continue" else None
        return rt.SetSlot(slot, self.rng.choice(flows or VALUES.get(slot, [True] * 4 + [False])))

    def stray(self):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.25:
            return rt.StartFlow(rng.choice(self.flows))
        if roll < 0.8:
            return self.value(rng.choice(["amount", "amount", "verified", *VALUES, *YES_SLOTS]))
        if roll < 0.85:
            return rt.SetSlot(rng.choice([*VALUES, *YES_SLOTS]), None)
        if roll < 0.89 and self.project.agents:
            return rt.RestartAgent(rng.choice(self.project.agents))
        return rng.choice([rt.CancelFlow, rt.CancelFlow, rt.ChitChat, rt.RepeatLastBotMessages])()

    def observe(self, name):
        """`name` is about to run."""
        turn = current_turn.get()
        slots = {slot: turn.slots[slot] for slot in _SLOTS}
        names = []
        for event in (*self.ran, *turn.events):
            names = [] if event["event"] in ("session_started", "restart") else names
            names += [event["name"]] if event["event"] == "action" else []
        for guarantee, keys in self.careless.guarantees.items():
            if keys["before"] != name:
                continue
            self.reached.add(guarantee)
            test, slot = self.careless.oracles.get(guarantee, (None, None))
            if (test and not test(slots, slot)) or keys.get("after", name) not in [*names, name]:
                self.broken.setdefault(guarantee, self.moves[:])

    def fails(self):
        if self.rng.random() < 0.02:
            raise rt.CallError("it is down")

    async def understand(self, turn):
        return self.commands

    def action(self, name):
        async def run(turn):
            self.observe(name)
            self.fails()
            if name == "look_up_price" and self.rng.random() < 0.9:
                turn.slots["price"] = self.rng.choice(_PRICES)
            return ActionResult()

        return run

    async def call(self, tool, arguments, **options):
        self.observe(tool)
        self.fails()
        return {"content": [], "structuredContent": {"price": self.rng.choice(_PRICES)}}

    async def run(self, turn, call):
        name = turn.dialogue().agent
        if call.cause in ("start", "restart"):
            self.observe(name)
        if self.rng.random() < 0.5:
            server = turn.program.endpoints.mcp_servers[0]
            arguments = {"amount": 10, "price": 10}
            await turn.send_to_tool(
                server, name.removeprefix("agent_"), arguments, repeatable=False
            )
        if self.rng.random() < 0.4:
            return AgentResult("input_required", "AGENT")
        return AgentResult("completed", "Done.")

    async def cancel(self, memory):
        pass

    async def close(self):
        pass
