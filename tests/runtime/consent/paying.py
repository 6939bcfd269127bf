"""Projects that pay, written in a few words, and one user's conversation with them."""

import asyncio
import itertools
import json

import pytest
import yaml

from flowc_runtime import SetSlot, StartFlow
from tests.support.projects import build

DOMAIN = """
slots:
  payee: {type: text}
  amount: {type: float}
  note: {type: text}
  email: {type: text}
  more: {type: text}
  ok: {type: bool}
  verified: {type: bool}
  is_admin: {type: bool, mappings: [{type: controlled}]}
actions: [pay_by_action, log, raise_amount]
responses:
  utter_ask_payee: [{text: "To whom?"}]
  utter_ask_amount: [{text: "How much?"}]
  utter_ask_note: [{text: "Note?"}]
  utter_ask_email: [{text: "Email?"}]
  utter_ask_more: [{text: "More?"}]
  utter_ask_ok:
    - text: "Send {amount} to {payee}?"
      buttons: [{title: "Yes", payload: /SetSlots(ok=true)}]
  utter_limit: [{text: Too much.}]
  utter_sent: [{text: Sent.}]
  utter_hours: [{text: Nine to five.}]
"""
ENDPOINTS = """
mcp_servers: [{name: bank, url: "https://bank.example/mcp"}]
model_groups:
  - {id: main, models: [{provider: self-hosted, model: m, api_base: "https://m.example/v1"}]}
"""
CONFIG = "pipeline: [{name: CompactLLMCommandGenerator, llm: {model_group: main}}]"
AGENT = """
agent: {name: teller, description: Pays.}
configuration: {llm: {model_group: main}}
connections: {mcp_servers: [{name: bank, include_tools: [send_money, quote]}]}
"""
# None of these asks anything, so a test's conversation is the same with them.
OWN_PATTERNS = """
pattern_collect_information:
  description: ask for a slot
  steps:
    - id: check
      action: action_run_slot_rejections
      next: [{if: "slots.{{context.collect}} is not null", then: END}, {else: ask}]
    - {id: ask, action: "{{context.utter}}"}
    - {action: action_listen, next: check}
pattern_correction:
  description: change an answer
  steps: [{action: action_correct_flow_slot}]
pattern_code_change:
  description: apologise, and leave the stack alone
  steps: [{action: utter_inform_code_change}]
"""


def _tool(name, inputs, outputs=None):
    mapping = {
        "input": [{"param": param, "slot": slot} for param, slot in inputs.items()],
        "output": [
            {"slot": slot, "value": f"result.structuredContent.{field}"}
            for slot, field in (outputs or {}).items()
        ],
    }
    return {"call": name, "mcp_server": "bank", "mapping": mapping}


# Words for steps. Any other word is a slot to collect, a response or an action.
STEPS = {
    "limited": {
        "collect": "amount",
        "rejections": [{"if": "slots.amount > 100", "utter": "utter_limit"}],
    },
    "confirm": {"collect": "ok", "ask_before_filling": True},
    "tool": _tool("send_money", {"payee": "payee", "amount": "amount"}),
    "action": {"action": "pay_by_action"},
    "agent": {"call": "teller"},
    "quote": _tool("quote", {}, {"amount": "price"}),
    "cancel_order": _tool("cancel_order", {"order": "amount"}),
    "screen": _tool("screen", {}, {"verified": "clear"}),
}


def steps(*words):
    """After `confirm`, the rest runs only on a yes. A dict is a step as it is written."""
    written = []
    for at, word in enumerate(words):
        if isinstance(word, dict):
            written.append(dict(word))
        elif word in STEPS:
            written.append(dict(STEPS[word]))
        else:
            said = word.startswith("utter_") or word in ("log", "raise_amount")
            written.append({"action" if said else "collect": word})
        if word == "confirm":
            rest = steps(*words[at + 1 :]) or "END"
            written[-1]["next"] = [{"if": "slots.ok", "then": rest}, {"else": "END"}]
            break
    if written and "link" not in written[-1]:
        written[-1].setdefault("next", "END")
    return written


def flow(*words, **options):
    return {"description": "do something for the user", "steps": steps(*words), **options}


YES = SetSlot("ok", True)
QUESTION = "Send 50 to ann?"
in_every_setting = pytest.mark.parametrize("setting", ["defaults", "own patterns", "two replicas"])


class Chat:
    """Calling it sends a text, or commands, and returns the reply's texts."""

    def __init__(self, bank, folder, setting, closing):
        self.bank, self.folder, self.setting, self.closing = bank, folder, setting, closing
        self.builds = itertools.count()

    async def deploy(
        self, *, slots=(), responses=(), settings="", endpoints="", url=None, files=(), **flows
    ):
        domain = yaml.safe_load(DOMAIN)
        domain["slots"].update(slots)
        domain["responses"].update(responses)
        if self.setting == "own patterns":
            flows = yaml.safe_load(OWN_PATTERNS) | flows
        files = dict(files) | {
            "data/flows.yml": json.dumps({"flows": flows}),
            "domain.yml": json.dumps(domain),
            "endpoints.yml": ENDPOINTS + endpoints,
            "config.yml": CONFIG,
            "flowc.lock": self.bank.lock,
            "pyproject.toml": f"[tool.flowc]\n{settings}",
        }
        if "teller" in files["data/flows.yml"]:
            files["sub_agents/teller/config.yml"] = AGENT
        assistant = build(self.folder / str(next(self.builds)), files=files)
        options = {
            "store": f"sqlite:///{self.folder}/bank.db",
            "addresses": {"bank": url or self.bank.url, "main": self.bank.model.url},
            "actions": {"pay_by_action": self._pay, "log": _log, "raise_amount": _raise_amount},
        }
        replicas = range(2 if self.setting == "two replicas" else 1)
        enter = self.closing.enter_async_context
        self.bots = itertools.cycle([await enter(assistant.open(**options)) for _ in replicas])

    async def _pay(self, turn):
        self.bank.paid.append((turn.slots.payee, turn.slots.amount))

    async def __call__(self, *said):
        text, commands = (said[0], None) if said and isinstance(said[0], str) else ("", said)
        self.reply = await next(self.bots).send("ada", text, commands=commands)
        return [message.text for message in self.reply.messages]

    async def start(self):
        """Starts `pay` with ann and 50."""
        return await self(StartFlow("pay"), SetSlot("payee", "ann"), SetSlot("amount", 50))

    async def through_model(self, *lines):
        self.bank.model.script("\n".join(lines))
        return await self("some words")

    async def overlapping(self, slow, *second):
        """Sends `second` while the model works on its reply `slow`. Returns both replies."""
        asked, go_on, loop = asyncio.Event(), [], asyncio.get_running_loop()

        async def answer(request):
            loop.call_soon_threadsafe(asked.set)
            while not go_on:
                await asyncio.sleep(0.002)
            return slow

        self.bank.model.script(answer, otherwise="set slot ok true")
        first = asyncio.create_task(self("some words"))
        await asked.wait()
        later = asyncio.create_task(self(*second))
        await asyncio.sleep(0)
        go_on.append(True)
        return await first, await later


async def _log(turn):
    turn.say_text("Logged.")


async def _raise_amount(turn):
    turn.slots.amount = 900
