"""Plays random conversations at a random project, under the eye of the monitor.

The user mostly answers, but also corrects, digresses, cancels and writes before the reply has come.
The application sets slots, calls fail, turns are cut off, and a second build comes and goes.
"""

import asyncio
import itertools
import json
import random
import re
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

import flowc_runtime as rt
from flowc_runtime.models import Completion, ToolCall
from flowc_runtime.stores.memory import MemoryStore
from tests.support.monitor import Monitor, Violation
from tests.support.projects import build
from tests.support.random_projects import VALUES, YES_SLOTS, random_project

_PATTERN_QUESTIONS = {
    "utter_ask_continue_interrupted_flow_confirmation": "continue_interrupted_flow_confirmation",
    "utter_ask_interrupted_flow_to_continue": "interrupted_flow_to_continue",
    "utter_ask_confirm_correction": "confirm_correction",
}
_EXPECTED_ERRORS = "the bank is down|a turn was cut off|is a flow looping"
_AS_A_MODEL_WRITES = {
    "SetSlot": "set slot",
    "StartFlow": "start flow",
    "CancelFlow": "cancel flow",
    "ChitChat": "offtopic reply",
    "SkipQuestion": "skip question",
    "RepeatLastBotMessages": "repeat message",
    "ContinueAgent": "continue agent",
    "RestartAgent": "restart agent",
    "Clarify": "disambiguate flows",
}


@dataclass(frozen=True)
class Move:
    """A message, or the application's `set_slots`. A command is its name and its arguments."""

    commands: tuple
    via: str = "commands"  # or "model", "payload", "application", "/restart", "/session_start"
    build: int = 0
    replica: int = 0
    # "overlapped": the next move is made during this one's first call. "cut": it dies there.
    timing: str = ""
    luck: int = 0  # seeds what the bank and the agents do

    def __str__(self):
        commands = [f"{name}({', '.join(map(str, rest))})" for name, *rest in self.commands]
        notes = [self.via, self.timing, self.build and "new build", self.replica and "replica"]
        return f"{' '.join(commands)}  [{', '.join(filter(None, notes))}]"


@dataclass
class _Turn:
    move: Move
    calls: list = field(default_factory=list)
    calling: asyncio.Event = field(default_factory=asyncio.Event)
    go_on: asyncio.Event = field(default_factory=asyncio.Event)

    def __post_init__(self):
        self.random = random.Random(self.move.luck)

    async def call(self):
        if self.move.timing:
            self.calling.set()
            await self.go_on.wait()


_turn = ContextVar("turn")


class _Outside:
    """The bank, the actions and the model."""

    def __init__(self, payments):
        self.payments = payments

    async def effect(self, name, values):
        turn = _turn.get()
        if name in self.payments:
            turn.calls.append((name, values))
        await turn.call()
        if turn.random.random() < 0.02:
            raise rt.CallError("the bank is down")
        return turn.random.choice(VALUES["price"])

    def action(self, name):
        read = self.payments[name].values if name in self.payments else ()

        async def run(turn):
            price = await self.effect(name, {slot: turn.slots[slot] for slot in read})
            if name == "look_up_price":
                turn.slots["price"] = price

        return run

    async def call(self, tool, arguments, **options):
        return {"content": [], "structuredContent": {"price": await self.effect(tool, arguments)}}

    async def list_tools(self):
        return [{"name": name, "inputSchema": {"type": "object"}} for name in self.payments]

    async def close(self):
        pass

    async def complete(self, messages, tools=()):
        turn = _turn.get()
        await turn.call()
        if not tools:
            lines = [(_AS_A_MODEL_WRITES[name], *rest) for name, *rest in turn.move.commands]
            return Completion("\n".join(" ".join(map(_word, line)) for line in lines))
        # An agent pays once, what its prompt says. It may ask something before or after.
        if turn.random.random() < 0.3:
            return Completion("AGENT")
        if any(message["role"] == "tool" for message in messages):
            return Completion("", [ToolCall("2", "task_completed", '{"message": "Done."}')])
        _, name, *pairs = messages[0]["content"].splitlines()[0].split()
        arguments = dict(pair.split("=") for pair in pairs)
        return Completion("", [ToolCall("1", name, json.dumps(arguments))])


class Table:
    """Two builds of one project, each with its replicas, all on one store."""

    def __init__(self, projects, bots):
        self.projects, self.bots = projects, bots
        self.ids = itertools.count()
        self.turns = self.payments = 0

    async def play(self, rng, length):
        """Plays one conversation. Returns None, or its violation and its moves."""
        conversation, moves = _Conversation(self), []
        user = _User(self.projects[0], rng, len(self.bots[0]))
        try:
            while len(moves) < length:
                moves.append(first := user.move(conversation.last))
                if first.timing == "overlapped":
                    moves.append(replace(user.move(conversation.last), timing=""))
                await conversation.make(*moves[-2 if first.timing == "overlapped" else -1 :])
        except Violation as violation:
            return violation, moves
        finally:
            self.turns += len(moves)
            self.payments += len(conversation.monitor.paid)
            await conversation.end()
        return None

    async def replay(self, moves):
        """The violation, if there is one, and the transcript."""
        conversation, moves = _Conversation(self), list(moves)
        try:
            while moves:
                count = 2 if moves[0].timing == "overlapped" else 1
                await conversation.make(*moves[:count])
                del moves[:count]
        except Violation as violation:
            return violation, conversation.transcript
        finally:
            await conversation.end()
        return None, conversation.transcript

    async def report(self, violation, moves):
        """The shortest conversation found with this kind of violation, and its flows."""
        for _ in range(3):
            for at in reversed(range(len(moves))):
                for simpler in _simpler(moves, at):
                    found, _ = await self.replay(simpler)
                    if found and found.kind == violation.kind:
                        moves = simpler
                        break
        found, transcript = await self.replay(moves)
        builds = sorted({move.build for move in moves})
        flows = [self.projects[build].outline(_started(moves)) for build in builds]
        return "\n".join([str(found or violation), *transcript, "\n-- new build --\n".join(flows)])


def _started(moves):
    return [c[1] for move in moves for c in move.commands if c[0] == "StartFlow"]


def _simpler(moves, at):
    move, before, after = moves[at], moves[:at], moves[at + 1 :]
    yield before + after
    for drop in range(len(move.commands) if len(move.commands) > 1 else 0):
        commands = move.commands[:drop] + move.commands[drop + 1 :]
        yield [*before, replace(move, commands=commands), *after]
    plain = {"timing": "", "build": 0, "replica": 0}
    if move.via in ("model", "payload"):
        plain["via"] = "commands"
    for name, value in plain.items():
        if getattr(move, name) != value and not (name == "via" and "verified" in str(move)):
            yield [*before, replace(move, **{name: value}), *after]


@asynccontextmanager
async def open_table(seed, folder):
    """One seed in five has two replicas of each build, on one SQLite file."""
    first = random_project(seed)
    projects = [first, first.edited(seed)]
    store, replicas = (f"sqlite:///{folder}/bank.db", 2) if seed % 5 == 4 else (MemoryStore(), 1)
    outside = _Outside(first.payments)
    actions = {name: outside.action(name) for name in ("log", "look_up_price", *first.payments)}
    options = {"store": store, "model": outside, "tools": {"bank": outside}, "actions": actions}
    async with AsyncExitStack() as stack:
        bots = []
        for number, project in enumerate(projects):
            assistant = build(folder / str(number), files=project.files)
            opening = [assistant.open(**options) for _ in range(replicas)]
            bots.append([await stack.enter_async_context(each) for each in opening])
        yield Table(projects, bots)


class _Conversation:
    def __init__(self, table):
        self.table, self.id = table, str(next(table.ids))
        self.monitor = Monitor()
        self.last = None  # the latest message that the user has seen
        self.transcript = []

    async def make(self, move, meanwhile=None):
        first = self._begin(move)
        _, turn, task = first
        if move.timing:
            calling = asyncio.create_task(turn.calling.wait())
            await asyncio.wait([task, calling], return_when=asyncio.FIRST_COMPLETED)
            calling.cancel()
        if move.timing == "cut":
            task.cancel()
        second = None
        if meanwhile and not task.done():
            second = self._begin(replace(meanwhile, timing=""))
            await asyncio.sleep(0)  # it has been received
        turn.go_on.set()
        try:
            await self._finish(*first)
        finally:
            if second:
                await asyncio.wait([second[2]])
        if meanwhile:
            await self._finish(*(second or self._begin(replace(meanwhile, timing=""))))

    async def end(self):
        await self.table.bots[0][0].delete(self.id)

    def _begin(self, move):
        agreed = {c[1] for c in move.commands if c[0] == "SetSlot" and c[2] is True}
        changes_flow = any(name in ("StartFlow", "CancelFlow") for name, *_ in move.commands)
        turn = _Turn(move)
        meant = self.monitor.meant(sorted(agreed), changes_flow)
        return meant, turn, asyncio.create_task(self._send(turn))

    async def _send(self, turn):
        _turn.set(turn)
        move = turn.move
        bot = self.table.bots[move.build][move.replica]
        slots = {c[1]: c[2] for c in move.commands if c[0] == "SetSlot"}
        match move.via:
            case "application":
                return await bot.set_slots(self.id, slots)
            case "commands":
                commands = [getattr(rt, name)(*rest) for name, *rest in move.commands]
                return await bot.send(self.id, "words", commands=commands)
            case "model":
                text = f"words {move.luck}"
            case "payload" if slots:
                text = f"/SetSlots({', '.join(f'{k}={_word(v)}' for k, v in slots.items())})"
            case "payload":
                text = f"/StartFlow({move.commands[0][1]})"
            case _:
                text = move.via
        return await bot.send(self.id, text)

    async def _finish(self, meant, turn, task):
        move = turn.move
        await asyncio.wait([task])
        self.transcript.append(f"> {move}")
        if not task.cancelled() and task.exception():
            raise Violation("raised", repr(task.exception()))
        messages = [] if task.cancelled() else task.result().messages
        texts = [message.text for message in messages]
        for event in () if task.cancelled() else task.result().events:
            if event["event"] == "error" and not re.search(_EXPECTED_ERRORS, event["message"]):
                raise Violation("internal error", event["message"])
        self.transcript += [f"    * {name} {values}" for name, values in turn.calls]
        self.transcript += [f"    {text}" for text in texts]
        due = not task.cancelled() and move.via in ("commands", "model", "payload")
        self.last = messages[-1] if messages else self.last
        project = self.table.projects[move.build]
        repeats = ("RepeatLastBotMessages",) in move.commands
        self.monitor.turn(project, meant, turn.calls, texts if texts or due else None, repeats)


class _User:
    def __init__(self, project, rng, replicas):
        self.project, self.rng, self.replicas = project, rng, replicas
        self.build = 0
        self.unruly = rng.choice([0.15, 0.35, 0.6])
        self.redeploys = rng.choice([0, 0, 0.05, 0.2])

    def move(self, last):
        rng = self.rng
        self.build ^= rng.random() < self.redeploys
        commands = [self.stray() if rng.random() < self.unruly else self.answer(last)]
        while rng.random() < self.unruly * 0.7:
            commands.insert(rng.randint(0, len(commands)), self.stray())
        via = rng.choices(["commands", "model", "payload"], [5, 3, 2])[0]
        names = [name for name, *_ in commands]
        if via == "payload" and names != ["StartFlow"] and set(names) != {"SetSlot"}:
            via = "commands"
        roll = rng.random()
        if roll < 0.04:
            via, commands = "application", [self.value(rng.choice(["amount", "price", "payee"]))]
        elif roll < 0.045:
            via, commands = rng.choice(["/restart", "/session_start"]), []
        elif roll < 0.06:
            via, commands = "model", [("SetSlot", "verified", True), ("StartFlow", "vault")]
        timing = rng.choices(["", "overlapped", "cut"], [85, 13, 2])[0]
        replica = rng.randrange(self.replicas)
        return Move(tuple(commands), via, self.build, replica, timing, rng.getrandbits(24))

    def answer(self, last):
        match last.text.split() if last else []:
            case ["ASK", slot] | ["CONFIRM", _, slot, *_]:
                return self.value(slot)
            case ["AGENT"]:
                return ("ContinueAgent",)
        if slot := _PATTERN_QUESTIONS.get(last and last.response):
            return self.value(slot)
        return ("StartFlow", self.rng.choice(self.project.startable))

    def value(self, slot):
        if slot == "interrupted_flow_to_continue":
            return ("SetSlot", slot, self.rng.choice(self.project.startable))
        return ("SetSlot", slot, self.rng.choice(VALUES.get(slot, [True] * 5 + [False])))

    def stray(self):
        rng, roll = self.rng, self.rng.random()
        if roll < 0.3:
            return ("StartFlow", rng.choice(self.project.startable))
        if roll < 0.62:
            return self.value(rng.choice(["amount", "amount", *VALUES]))
        if roll < 0.8:
            return self.value(rng.choice([*YES_SLOTS, "ok"]))
        if roll < 0.83:
            return ("SetSlot", rng.choice([*VALUES, *YES_SLOTS]), None)
        if roll < 0.89:
            return ("CancelFlow",)
        if roll < 0.92 and self.project.agents:
            return ("RestartAgent", rng.choice(self.project.agents))
        if roll < 0.94:
            return ("Clarify", *rng.sample(self.project.startable, 2))
        return (rng.choice(["ChitChat", "SkipQuestion", "RepeatLastBotMessages", "ContinueAgent"]),)


def _word(value):
    return value if isinstance(value, str) else json.dumps(value)
