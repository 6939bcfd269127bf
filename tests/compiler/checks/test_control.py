import pytest

from tests.support.tea_room import analysed, codes, flow

CHOICE = "- {collect: milk, next: [{if: slots.milk, then: a}, {else: b}]}\n"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (
            CHOICE + "- {id: a, action: utter_no}\n- {id: b, action: action_restart}",
            ["branch-falls-through"],
        ),
        (
            CHOICE
            + "- {id: b, action: action_restart}\n- action: utter_yes\n- {id: a, action: utter_no}",
            ["branch-falls-through"],
        ),
        (CHOICE + "- {id: a, collect: cups}\n- action: utter_yes\n- {id: b, action: utter_no}", []),
        (CHOICE + "- {id: a, action: action_restart}\n- {id: b, action: utter_no}", []),
        ("- link: pattern_search\n- collect: cups\n- collect: milk", ["unreachable-step"]),
        (
            "- {noop: true, next: END}\n- {id: a, collect: cups, next: END}\n- {collect: milk, next: a}",
            ["unreachable-step"],
        ),
        ("- noop: true", ["missing-next"]),
        ("- link: pattern_correction", ["misplaced-link"]),
        ("- action: utter_no\n- link: tea", ["endless-loop"]),
        ("- collect: cups\n- link: tea", []),
        ("- {id: a, collect: cups, next: a}", ["endless-loop"]),
        (
            "- collect: milk\n- {id: a, noop: true, next: [{if: slots.milk, then: a}, {else: END}]}",
            ["endless-loop"],
        ),
        # It sets a slot, but not the one that it tests.
        (
            "- collect: milk\n- {id: a, set_slots: [{cups: 1}], next: [{if: slots.milk, then: a}, {else: END}]}",
            ["endless-loop"],
        ),
        # The question changes what the branch tests.
        (
            "- {id: a, noop: true, next: [{if: slots.cups, then: END}, {else: b}]}\n- {id: b, collect: cups, next: a}",
            [],
        ),
        # The slot is cleared on the way back.
        (
            CHOICE.replace("{collect", "{id: top, collect").replace("else: b", "else: END")
            + "- {id: a, set_slots: [{milk: null}], next: top}",
            [],
        ),
        # Only a misspelt value lets an answer reach this `else`.
        (
            "- {id: a, collect: blend, next: [{if: slots.blend = 'asam', then: END}, {if: slots.blend = 'sencha', then: END}, {else: a}]}",
            ["impossible-value"],
        ),
        # No answer reaches this `else`.
        (
            "- {id: a, collect: milk, next: [{if: slots.milk, then: END}, {if: slots.milk = false, then: END}, {else: a}]}",
            [],
        ),
    ],
)
def test_one_flow(tmp_path, steps, expected):
    assert codes(analysed(tmp_path, flow("tea", steps))) == expected


def test_only_the_head_of_a_chain_that_nothing_starts_is_reported(tmp_path):
    [found] = analysed(
        tmp_path,
        flow("head", "- call: tail", guard=False),
        flow("tail", "- collect: cups", guard=False),
    ).diagnostics
    assert "`head`" in found.message


def test_flows_that_only_start_each_other_are_reported_once(tmp_path):
    flows = (flow(a, f"- collect: cups\n- link: {b}", guard=False) for a, b in ("ab", "ba"))
    assert codes(analysed(tmp_path, *flows)) == ["flow-never-starts"]


@pytest.mark.parametrize(
    ("called", "expected"), [("- action: utter_no", ["endless-loop"]), ("- collect: cups", [])]
)
def test_a_loop_waits_only_if_the_flow_that_it_calls_does(tmp_path, called, expected):
    flows = flow("tea", "- {id: a, call: pour, next: a}"), flow("pour", called, guard=False)
    assert codes(analysed(tmp_path, *flows)) == expected
