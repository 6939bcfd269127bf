"""Each assertion and plain step, where it holds and where it does not."""

import json
import re

WASH = {"user": "wash", "commands": ["StartFlow(wash)"]}
FILLED = {"user": "2", "commands": ["start flow wash", "set slot shirts 2"]}
WHOLE = {
    "user": "all",
    "commands": ["StartFlow(wash)", "SetSlot(shirts, 2)", "SetSlot(street, 12)"],
}
REJECTED = {"user": "99", "commands": ["StartFlow(wash)", "SetSlot(shirts, 99)"]}
CANCEL = [WASH, {"user": "stop", "commands": ["CancelFlow()"]}]
UNCLEAR = {"user": "hm", "commands": ["Clarify(wash, pickup)"]}
ONE = {"title": "One", "payload": "/SetSlots(shirts=1)"}
FIVE = {"title": "Five"}


def slot(name, *value):
    return [{"name": name} | ({"value": value[0]} if value else {})]


def flows(operator, *ids):
    return {"operator": operator, "flow_ids": ids}


# (steps, assertion, a value for which it holds, one for which it does not)
ASSERTIONS = [
    (WASH, "flow_started", "wash", "pickup"),
    (WASH, "flow_started", flows("any", "pickup", "wash"), flows("any", "pickup")),
    (WASH, "flow_started", flows("all", "wash"), flows("all", "wash", "pickup")),
    (WHOLE, "flow_completed", {"flow_id": "wash"}, {"flow_id": "pickup"}),
    (
        CANCEL,
        "flow_cancelled",
        {"flow_id": "wash", "flow_step_id": "collect_shirts"},
        {"flow_id": "wash", "flow_step_id": "ask_street"},
    ),
    (UNCLEAR, "pattern_clarification_contains", ["wash shirts"], ["wash"]),
    (
        UNCLEAR,
        "pattern_clarification_contains",
        flows("any", "wash", "advice"),
        flows("all", "wash", "advice"),
    ),
    (FILLED, "slot_was_set", slot("shirts"), slot("street")),
    (FILLED, "slot_was_set", slot("shirts", 2.0), slot("shirts", "2")),
    (FILLED, "slot_was_set", slot("shirts", 2), slot("shirts", None)),
    (WHOLE, "slot_was_set", slot("street", "12"), slot("street", 12)),
    (WHOLE, "slot_was_set", slot("street", None), slot("price", True)),
    (FILLED, "slot_was_not_set", slot("street"), slot("shirts")),
    (FILLED, "slot_was_not_set", slot("shirts", 3), slot("shirts", 2)),
    (REJECTED, "slot_was_not_set", slot("shirts"), slot("shirts", None)),
    (WHOLE, "action_executed", "work_out_price", "utter_free"),
    (WASH, "action_executed", "utter_ask_shirts", "work_out_price"),
    (WASH, "bot_uttered", {"text_matches": "m.ny"}, {"text_matches": "^many"}),
    (WASH, "bot_uttered", {"buttons": [ONE, FIVE]}, {"buttons": [FIVE, ONE]}),
    (
        WHOLE,
        "bot_uttered",
        {"utter_name": "utter_price", "text_matches": "6 euros"},
        {"utter_name": "utter_price", "text_matches": "next"},
    ),
    (WASH, "bot_did_not_utter", {"utter_name": "utter_free"}, {"text_matches": "shirts"}),
]
PLAIN_STEPS = [
    (WHOLE, "bot", "That is 6 euros.", "That is 6"),
    (WASH, "utter", "utter_ask_shirts", "utter_ask_street"),
    (WHOLE, "action", "work_out_price", "utter_free"),
    (FILLED, "slot_was_set", ["shirts"], ["shirts", "street"]),
    (FILLED, "slot_was_set", [{"shirts": 2}], [{"shirts": 3}]),
    (FILLED, "slot_was_not_set", ["street", {"shirts": 3}], ["shirts"]),
    ([WASH, FILLED], "utter", "utter_ask_street", "utter_ask_shirts"),
]


def verdicts(flowc_test, cases):
    """Whether each of `cases`, a list of steps by name, passes."""
    written = [{"test_case": name, "steps": steps} for name, steps in cases.items()]
    outcome = flowc_test(json.dumps({"test_cases": written}, indent=1))
    assert outcome.err == ""
    found = re.findall(r"^(PASS|FAIL) (.*?)  ", outcome.out, re.MULTILINE)
    return {name: verdict == "PASS" for verdict, name in found}


def check_table(flowc_test, table, last_steps):
    cases, expected = {}, {}
    for number, (steps, key, *values) in enumerate(table):
        *earlier, last = steps if isinstance(steps, list) else [steps]
        for holds, value in zip((True, False), values, strict=True):
            name = f"{number} {key} {holds}"
            cases[name] = [*earlier, *last_steps(last, {key: value})]
            expected[name] = holds
    assert verdicts(flowc_test, cases) == expected


def test_assertions(flowc_test):
    check_table(flowc_test, ASSERTIONS, lambda user, a: [user | {"assertions": [a]}])


def test_plain_steps(flowc_test):
    check_table(flowc_test, PLAIN_STEPS, lambda user, step: [user, step])


def test_order_counts_only_where_it_is_asked_for(flowc_test):
    started, priced = {"flow_started": "wash"}, {"action_executed": "work_out_price"}

    def case(ordered, *assertions):
        return [WHOLE | {"assertions": assertions, "assertion_order_enabled": ordered}]

    cases = {
        "in order": case(True, started, priced),
        "out of order": case(True, priced, started),
        "twice": case(True, started, started),
        "any order": case(False, priced, started),
    }
    assert [*verdicts(flowc_test, cases).values()] == [True, False, False, True]


def test_assertions_override_the_plain_steps_of_their_turn(flowc_test):
    steps = [WASH | {"assertions": [{"flow_started": "wash"}]}, {"utter": "utter_free"}]
    assert verdicts(flowc_test, {"case": steps}) == {"case": True}


def test_a_judged_assertion_is_skipped_and_hides_no_failure(flowc_test):
    outcome = flowc_test("""
        test_cases:
          - test_case: judged
            steps:
              - user: /StartFlow(wash)
                assertions:
                  - generative_response_is_relevant: {threshold: 0.9}
          - test_case: also wrong
            steps:
              - user: /StartFlow(wash)
                assertions:
                  - generative_response_is_grounded: {threshold: 0.9}
                  - flow_started: pickup
    """)
    assert "SKIP judged" in outcome.out
    assert "0 passed, 1 failed, 1 skipped" in outcome.out
