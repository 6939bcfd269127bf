"""The explorer plays a compiled package, and what it played can be saved as a passing test."""

from itertools import islice

import pytest

from flowc.cli import main
from flowc.explore.machine import Machine, quiet
from flowc.explore.moves import Moves
from flowc.explore.outcomes import Outcomes
from flowc.explore.samples import matching
from flowc.explore.search import search
from flowc.explore.values import Values
from flowc.testing.conversation import Conversation
from flowc.testing.writing import write_tests
from tests.support.projects import build, resolved

SHOP = """
    slots:
      amount: {type: float}
      code: {type: text}
      status: {type: text, mappings: [{type: controlled}]}
    responses:
      utter_ask_amount: [{text: How much?}]
      utter_ask_code: [{text: Your code?}]
      utter_no: [{text: No.}]
      utter_paid: [{text: Paid.}]
      utter_held: [{text: Held.}]
    mcp_servers: [{name: bank, url: "https://bank.example/mcp"}]
    flows:
      pay:
        description: pay
        steps:
          - collect: amount
            rejections: [{if: slots.amount > 100, utter: utter_no}]
          - collect: code
            rejections: [{if: 'not slots.code matches "^[A-Z]{2}-[0-9]+$"', utter: utter_no}]
          - call: send
            mcp_server: bank
            mapping:
              input: [{param: sum, slot: amount}]
              output: [{slot: status, value: "result.structuredContent.rows[0].status"}]
            next:
              - if: slots.status = "held"
                then: [{action: utter_held, next: END}]
              - else: [{action: utter_paid, next: END}]
"""


@pytest.fixture
def machine(tmp_path):
    program = build(tmp_path, SHOP).program
    project = resolved(tmp_path / "project")
    with quiet():
        yield Machine(project, program, Outcomes(project, Values(project)))


def everything(machine):
    moves = Moves(machine, ["pay"])
    nodes = list(islice(search(machine, lambda n: ((1, m) for m in moves.ordinary(n.state))), 999))
    assert len(nodes) < 999, "the search should close"
    return nodes


def test_every_response_is_reached_by_a_shortest_conversation(machine):
    lengths = {}
    for node in everything(machine):
        for event in node.played.events:
            if event["event"] == "bot":
                lengths.setdefault(event["response"], len(node.turns))
    wanted = {"utter_no": 2, "utter_paid": 3, "utter_held": 3, "utter_internal_error_rasa": 3}
    assert wanted.items() <= lengths.items()


def test_both_sides_of_a_boundary_are_tried(machine):
    assert {100, 101} <= set(machine.outcomes.values.answers("amount"))


def test_what_was_played_passes_as_an_exact_test(machine, tmp_path):
    cases = [Conversation(f"case {n}", node.turns) for n, node in enumerate(everything(machine))]
    (tmp_path / "cases.yml").write_text(write_tests(cases, machine.project))
    assert main(["test", str(tmp_path / "project"), "--tests", str(tmp_path / "cases.yml")]) == 0


@pytest.mark.parametrize("pattern", [r"^\d{4}$", r"(?i)^(yes|y)$", r"^[^@\s]+@\w+\.[a-z]{2,}$"])
def test_a_pattern_gets_an_example(pattern):
    assert matching(pattern)
