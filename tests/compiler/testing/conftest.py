import json
from textwrap import dedent
from typing import NamedTuple

import pytest

from flowc.cli import main
from tests.support.projects import write_project

LAUNDRY = """
slots:
  shirts: {type: float}
  street: {type: text}
  member: {type: bool, mappings: [{type: controlled}]}
  price: {type: float, mappings: [{type: controlled}]}
  ticket: {type: text, mappings: [{type: controlled}]}
  stain: {type: text}
responses:
  utter_ask_shirts:
    - text: How many shirts?
      buttons:
        - {title: One, payload: /SetSlots(shirts=1)}
        - {title: Five, payload: /SetSlots(shirts=5)}
  utter_ask_street: [{text: Which street?}]
  utter_too_many: [{text: That is too many.}]
  utter_price: [{text: "That is {price} euros."}]
  utter_free: [{text: Free for you.}]
  utter_ticket: [{text: "Your ticket is {ticket}."}]
actions: [work_out_price]
action_endpoint: {actions_module: actions}
mcp_servers:
  - {name: depot, url: "${DEPOT_URL}", type: http}
model_groups:
  - {id: main, models: [{provider: openai, model: m, api_base: "${LAUNDRY_MODEL}"}]}
pipeline:
  - {name: CompactLLMCommandGenerator, llm: {model_group: main}}
flows:
  wash:
    name: wash shirts
    description: have shirts washed
    steps:
      - collect: shirts
        rejections: [{if: slots.shirts > 50, utter: utter_too_many}]
      - id: ask_street
        collect: street
        next:
          - if: slots.member
            then: free
          - if: slots.shirts > 20
            then: free
          - else: pay
      - id: pay
        action: work_out_price
      - action: utter_price
        next: END
      - id: free
        action: utter_free
  pickup:
    name: book a pickup
    description: book a van
    steps:
      - collect: shirts
      - call: book_van
        mcp_server: depot
        mapping:
          input: [{param: bags, slot: shirts}]
          output: [{slot: ticket, value: result.structuredContent.ticket}]
      - action: utter_ticket
  advice:
    description: advise on a stain
    steps:
      - call: stain_expert
        exit_if: [slots.stain is not null]
"""
BOOK_VAN = {
    "inputSchema": {"type": "object", "properties": {"bags": {"type": "integer", "maximum": 9}}},
    "outputSchema": {
        "type": "object",
        "properties": {"ticket": {"type": "string"}},
        "required": ["ticket"],
    },
}
FILES = {
    "flowc.lock": json.dumps(
        {"version": 1, "agents": {}, "mcp_servers": {"depot": {"tools": {"book_van": BOOK_VAN}}}}
    ),
    "sub_agents/stain_expert/config.yml": """
        agent: {name: stain_expert, description: Finds out what a stain is.}
        configuration: {llm: {model_group: main}}
        connections: {mcp_servers: [{name: depot}]}
    """,
    "actions/__init__.py": """
        async def work_out_price(turn):
            turn.slots.price = turn.slots.shirts * turn.metadata.get("rate", 3)
    """,
}


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def laundry(tmp_path, monkeypatch):
    root = write_project(tmp_path / "laundry", LAUNDRY, FILES)
    monkeypatch.chdir(root)
    for variable in ("DEPOT_URL", "LAUNDRY_MODEL"):
        monkeypatch.delenv(variable, raising=False)
    return root


@pytest.fixture
def flowc_test(laundry, capsys):
    """Writes `tests/cases.yml` and any other `files`, then runs `flowc test`."""

    def run(cases=None, *arguments, files=None):
        texts = {"tests/cases.yml": dedent(cases)} if cases else {}
        write_project(laundry, files=texts | (files or {}))
        return Outcome(main(["test", *map(str, arguments)]), *capsys.readouterr())

    return run
