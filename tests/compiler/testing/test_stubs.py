import json

import pytest

WASH = "{user: go, commands: [StartFlow(wash), 'SetSlot(shirts, 2)', 'SetSlot(street, a)']}"


def pickup(bags):
    return f"user: go\n        commands: [StartFlow(pickup), 'SetSlot(shirts, {bags})']"


def test_stubbed_actions_need_no_module(flowc_test):
    outcome = flowc_test(
        f"""
        stub_custom_actions:
          special::work_out_price:
            - events: [{{event: slot, name: price, value: 1}}]
            - error: the till is shut
          work_out_price:
            events: [{{event: slot, name: price, value: 7}}]
            responses: [{{response: utter_free}}]
        test_cases:
          - test_case: usual
            steps: [{WASH}, bot: That is 7 euros., utter: utter_free]
          - test_case: special
            steps:
              - {WASH}
              - bot: That is 1 euros.
              - {WASH}
              - utter: utter_internal_error_rasa
              - {WASH}
              - utter: utter_internal_error_rasa
        """,
        files={"actions/__init__.py": "import nothing_of_the_kind"},
    )
    assert (outcome.status, outcome.err) == (0, "")


@pytest.mark.parametrize(
    ("key", "step", "name"),
    [
        ("stub_custom_actions", WASH, "the action `work_out_price`"),
        ("stub_mcp_tools", pickup(2), "the tool `book_van`"),
        ("stub_agents", "user: /StartFlow(advice)", "the agent `stain_expert`"),
    ],
)
def test_once_a_kind_is_stubbed_no_real_one_is_reached(flowc_test, key, step, name):
    outcome = flowc_test(f"{key}: {{}}\ntest_cases:\n  - test_case: a\n    steps:\n      - {step}")
    assert outcome.status == 1
    assert f"tests/cases.yml:5: {name} has no stub in `{key}`" in outcome.out


def test_a_tools_stub_answers_as_its_server_would(flowc_test):
    outcome = flowc_test(f"""
stub_mcp_tools:
  depot.book_van:
    - structuredContent: {{ticket: T1}}
    - {{isError: true, content: no van is free}}
test_cases:
  - test_case: books, then finds no van
    steps:
      - {pickup(2)}
        assertions:
          - tool_called: {{name: book_van, arguments: {{bags: 2}}}}
          - bot_uttered: {{text_matches: ticket is T1}}
      - {pickup(2)}
      - utter: utter_internal_error_rasa
  - test_case: breaks the input schema
    steps:
      - {pickup(10)}
      - utter: utter_tool_input_rejection
  - test_case: other arguments
    steps:
      - {pickup(2)}
        assertions:
          - tool_called: {{name: book_van, arguments: {{bags: 3}}}}
    """)
    assert "2 passed, 1 failed" in outcome.out
    assert "FAIL other arguments" in outcome.out


def test_a_call_that_breaks_the_input_schema_gets_an_error_from_the_stub(flowc_test):
    # The user's answer would be asked for again, so an action supplies the value.
    flow = """
        flows:
          bulk:
            description: book a van for what the till counts
            steps:
              - action: work_out_price
              - call: book_van
                mcp_server: depot
                mapping:
                  input: [{param: bags, slot: price}]
                  output: [{slot: member, value: result.isError}]
    """
    outcome = flowc_test(
        """
        stub_mcp_tools: {book_van: {structuredContent: {ticket: T1}}}
        stub_custom_actions:
          fits::work_out_price: {events: [{event: slot, name: price, value: 9}]}
          breaks::work_out_price: {events: [{event: slot, name: price, value: 10}]}
        test_cases:
          - test_case: fits
            steps:
              - user: /StartFlow(bulk)
                assertions: [{slot_was_set: [{name: member, value: false}]}]
          - test_case: breaks
            steps:
              - user: /StartFlow(bulk)
                assertions: [{slot_was_set: [{name: member, value: true}]}]
        """,
        files={"data/bulk.yml": flow},
    )
    assert outcome.status == 0, outcome
    assert "2 passed" in outcome.out


@pytest.mark.parametrize(
    ("stubs", "complaint"),
    [
        ("stub_mcp_tools: {book_vans: {content: a}}", "did you mean `book_van`?"),
        ("stub_mcp_tools: {depo.book_van: {content: a}}", "mean `depot.book_van`?"),
        ("stub_mcp_tools: {book_van: {content: a}}", "no `structuredContent`"),
        (
            "stub_mcp_tools: {book_van: {structuredContent: {ticket: 7}}}",
            "at `ticket`, 7 is not of type 'string'",
        ),
        ("stub_agents: {stain_exprt: {}}", "did you mean `stain_expert`?"),
        ("stub_agents: {stain_expert: {slots: {stian: a}}}", "did you mean `stain`?"),
        ("stub_agents: {stain_expert: {status: done}}", "`done` is not a status"),
        ("stub_agents: {stain_expert: done}", "should be a mapping"),
    ],
)
def test_stubs_are_checked_against_the_project_and_the_lock(flowc_test, stubs, complaint):
    outcome = flowc_test(f"{stubs}\ntest_cases: [{{test_case: a, steps: [user: /a]}}]")
    assert outcome.status == 1
    assert complaint in outcome.err


def test_an_agents_stub_holds_a_conversation(flowc_test):
    outcome = flowc_test("""
        stub_agents:
          stain_expert:
            - {status: input_required, message: "What colour?"}
            - {slots: {stain: wine}}
          too soon::stain_expert: {message: Done.}
          breaks::stain_expert: {status: failed}
        test_cases:
          - test_case: finds out
            steps:
              - user: /StartFlow(advice)
              - bot: What colour?
              - user: red
                commands: []
                assertions:
                  - slot_was_set: [{name: stain, value: wine}]
                  - flow_completed: {flow_id: advice}
          - test_case: breaks
            steps: [user: /StartFlow(advice), utter: utter_internal_error_rasa]
          - test_case: too soon
            steps: [user: /StartFlow(advice)]
    """)
    assert "2 passed, 1 failed" in outcome.out
    assert "completes, but `exit_if` does not hold" in outcome.out


def test_a_resumed_agent_asks_again_unless_its_stub_says_otherwise(flowc_test):
    steps = """
              - user: /StartFlow(advice)
              - user: /StartFlow(wash)
              - user: /SetSlots(shirts=30, street=Elm)
              - user: /SetSlots(continue_interrupted_flow_confirmation=true)"""
    outcome = flowc_test(f"""
        stub_agents:
          again::stain_expert:
            - {{status: input_required, message: Colour}}
            - {{status: input_required, message: Size}}
          anew::stain_expert:
            - {{status: input_required, message: Colour}}
            - {{status: input_required, message: Size, resumed: true}}
        test_cases:
          - test_case: again
            steps:{steps}
              - bot: Colour
          - test_case: anew
            steps:{steps}
              - bot: Size
    """)
    assert "2 passed in" in outcome.out


def test_structured_content_may_be_an_array(flowc_test, laundry):
    lock = json.loads((laundry / "flowc.lock").read_text())
    lock["mcp_servers"]["depot"]["tools"]["book_van"]["outputSchema"] = {"type": "array"}
    flows = (laundry / "data/flows.yml").read_text().replace("Content.ticket", "Content.0")
    cases = """
        stub_mcp_tools: {book_van: {structuredContent: [T7]}}
        test_cases:
          - test_case: van
            steps:
              - {user: a van, commands: [StartFlow(pickup), "SetSlot(shirts, 2)"]}
              - bot: Your ticket is T7.
    """
    outcome = flowc_test(cases, files={"flowc.lock": json.dumps(lock), "data/flows.yml": flows})
    assert outcome.status == 0, outcome
