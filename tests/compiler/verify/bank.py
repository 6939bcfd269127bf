"""Small projects that pay, with one guarantee each."""

import json

import yaml

from tests.runtime.consent.paying import AGENT, CONFIG, DOMAIN, ENDPOINTS
from tests.support.projects import write_project

CONFIRMED = {"confirmed": {"by": "ok", "values": ["payee", "amount"]}}
LIMIT = {"requires": "arguments.amount <= 100"}
VERIFIED = {"requires": "slots.verified"}
SCREENED = {"after": "screen"}

_NUMBER, _TEXT = {"type": "number"}, {"type": "string"}
_QUIET = "async def log(turn): ...\nasync def pay_by_action(turn): ...\n"
_RAISING = "async def raise_amount(turn):\n    turn.slots.amount = 900\n"


def _object(**fields):
    return {"type": "object", "properties": fields, "required": list(fields)}


def _reading(**fields):
    hints = {"readOnlyHint": True}
    return {"inputSchema": _object(), "outputSchema": _object(**fields), "annotations": hints}


def branch(condition, then, otherwise="END"):
    """A step that goes on to `then`, which is a list of steps or an id."""
    return {"noop": True, "next": [{"if": condition, "then": then}, {"else": otherwise}]}


def sets(**values):
    return {"set_slots": [{name: value} for name, value in values.items()]}


def write_bank(
    root,
    keys,
    *,
    assume=None,
    slots=(),
    responses=(),
    domain=(),
    python=_RAISING,
    settings="",
    price=_NUMBER,
    **flows,
):
    """The guarantee is named `safe`, and is about `send_money` unless its `keys` say otherwise."""
    whole = yaml.safe_load(DOMAIN) | dict(domain)
    whole["slots"].update(slots)
    whole["responses"].update(responses)
    tools = {
        "send_money": {"inputSchema": _object(payee=_TEXT, amount=_NUMBER)},
        "quote": _reading(price=price),
        "screen": _reading(clear={"type": "boolean"}),
    }
    guarantees = {"guarantees": {"safe": {"before": "send_money"} | keys} if keys else {}}
    files = {
        "data/flows.yml": yaml.safe_dump(json.loads(json.dumps({"flows": flows}))),
        "domain.yml": json.dumps(whole),
        "endpoints.yml": ENDPOINTS + "action_endpoint: {actions_module: actions}\n",
        "config.yml": CONFIG,
        "flowc.lock": json.dumps(
            {"version": 1, "agents": {}, "mcp_servers": {"bank": {"tools": tools}}}
        ),
        "pyproject.toml": f"[tool.flowc]\n{settings}",
        "actions.py": _QUIET + python,
        "guarantees.yml": yaml.safe_dump(guarantees | ({"assume": assume} if assume else {})),
    }
    if "teller" in files["data/flows.yml"]:
        files["sub_agents/teller/config.yml"] = AGENT
    return write_project(root, files=files)
