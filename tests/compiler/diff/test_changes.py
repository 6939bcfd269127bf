import json
import shutil

import pytest

from flowc.cli import main
from tests.support.example import EXAMPLE
from tests.support.payments import BANK, LOCK
from tests.support.shared import ROOT

LENDER = ROOT / "tests/e2e/projects/lender"
NOTE = "      - collect: note\n"
EURO = "      - set_slots:\n          - currency: EUR\n"
PAID = "      - action: utter_paid\n"
HOURS = "  hours:\n"
SURE = BANK[BANK.index("          - if: not slots.sure") : BANK.index("      - id: send")]
STOP = "[{action: utter_stopped, next: END}]"


def summary(report):
    return [(change["kind"], change["message"]) for change in report["changes"]]


def test_a_bound_comes_with_a_shortest_conversation_and_both_answers(diff):
    (change,) = diff(("amount > 100", "amount >= 100"))["changes"]
    assert change == {
        "kind": "behaviour",
        "flow": "pay",
        "file": "data/flows.yml",
        "line": 17,
        "message": "an amount of 100 is now refused",
        "conversation": [
            {"set_slots": {"verified": True}},
            {"user": "pay", "commands": ["StartFlow(pay)"]},
            {"user": "Ada", "commands": ["SetSlot(payee, Ada)"]},
            {"user": "100", "commands": ["SetSlot(amount, 100)"]},
        ],
        "stubs": change["stubs"],
        "old": [{"bot": "Any note?"}],
        "new": [{"bot": "That is too much."}, {"bot": "How much?"}],
    }


def test_each_of_three_causes_gets_its_own_entry(diff, tmp_path):
    saved = tmp_path / "new/tests/changes.yml"
    edits = ("    if: slots.verified\n", ""), ("EUR", "USD"), (NOTE, "")
    report = diff(*edits, flags=["--write", str(saved)])
    assert summary(report) == [
        ("behaviour", "the flow has lost its guard"),
        ("behaviour", "the flow now asks for `sure` where the old one asks for `note`"),
        ("behaviour", 'the flow now sets `currency` to "USD", not "EUR"'),
    ]
    assert report["stranded"] == [{"flow": "pay", "step": "collect_note", "conversations": None}]
    assert main(["test", str(tmp_path / "new")]) == 0
    assert main(["test", str(tmp_path / "old"), "--tests", str(saved)]) == 1


def test_a_slot_that_is_set_otherwise_is_followed_to_where_it_shows(diff):
    (change,) = diff(("EUR", "USD"))["changes"]
    sent = [side[0]["arguments"]["currency"] for side in (change["old"], change["new"])]
    assert sent == ["EUR", "USD"]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ((PAID, PAID * 2), "now says `utter_paid` where the old one ends"),
        ((PAID, ""), "now ends where the old one says"),
        ((NOTE, ""), "where the old one asks for `note`"),
        ((NOTE, NOTE + "      - action: screen_payee\n"), "now runs `screen_payee`"),
        (("if: not slots.sure", "if: slots.sure"), "when `sure` is true, the flow now says"),
        (('"high"', '"severe"'), 'when `risk` is "'),
        (("amount > 100", "amount > 100.5"), "is now accepted"),
        (("to, slot: payee", "to, slot: note"), "`to` is now sent from `note`, not `payee`"),
        (("        ask_before_filling: true\n", ""), "`ask_before_filling` is now false"),
        ((NOTE, NOTE + "        force_slot_filling: true\n"), "`force_slot_filling` is now true"),
        ((NOTE, NOTE + "        reset_after_flow_ends: false\n"), "`note` is now kept"),
        ((NOTE, NOTE + "        utter: utter_hours\n"), "`utter` is now `utter_hours`"),
        (("if: slots.verified", "if: not slots.verified"), "the flow's guard is now"),
        ((HOURS, HOURS + "    run_pattern_completed: false\n"), "`run_pattern_completed`"),
        (
            (HOURS, "  new:\n    description: x\n    steps: [action: utter_paid]\n" + HOURS),
            "is new",
        ),
        (
            (
                HOURS,
                "  pattern_completed:\n    description: x\n    steps: [action: utter_hours]\n"
                + HOURS,
            ),
            "says `utter_hours`",
        ),
        (("note: {type: text}", "note: {type: text, initial_value: rent}"), "`initial_value`"),
        ((HOURS, "  opening_hours:\n"), "the flow `opening_hours` was `hours`"),
        (("note: {type: text}", "note: {type: float}"), "`type` is now `float`"),
        (
            (
                "[{text: Nine to five.}]",
                "[{text: Nine to five.}, {text: Always., condition: slots.verified}]",
            ),
            "chooses among",
        ),
        (
            ("actions:", "session_config: {session_expiration_time: 5}\nactions:"),
            "`session_expiration_time` is now 5",
        ),
        (
            ("actions:", "session_config: {carry_over_slots_to_new_session: false}\nactions:"),
            "`carry_over_slots_to_new_session`",
        ),
    ],
)
def test_one_cause_gives_one_entry(diff, edit, words):
    (change,) = diff(edit)["changes"]
    assert (change["kind"], words in change["message"]) == ("behaviour", True), change
    assert change["conversation"] and change["old"] != change["new"]


@pytest.mark.parametrize(
    "edits",
    [
        [(SURE, f"          - {{if: slots.sure, then: send}}\n          - else: {STOP}\n")],
        [("not slots.sure", "slots.sure = false")],
        [("slots.amount > 100", "not slots.amount <= 100")],
        [("slots.amount > 100", "100 < slots.amount or slots.amount > 200")],
        [("if: slots.verified", "if: slots.verified is true")],
        [("how_much", "ask_amount"), (NOTE, "      - {id: note, collect: note}\n")],
        [
            (
                NOTE,
                NOTE + "      - {noop: true, next: on}\n      - {id: on, noop: true, next: euro}\n",
            ),
            (EURO, "      - id: euro\n        set_slots: [currency: EUR]\n"),
        ],
        [(EURO, EURO.replace("EUR", "X") + EURO)],
        [("utter_paid", "utter_done")],
        [
            (NOTE + EURO, "      - call: rest\n"),
            (HOURS, f"  rest:\n    description: x\n    if: false\n    steps:\n{NOTE}{EURO}{HOURS}"),
        ],
        [
            (
                "{param: to, slot: payee}\n            - {param: sum, slot: amount}",
                "{param: sum, slot: amount}\n            - {param: to, slot: payee}",
            )
        ],
        [("  note: {type: text}\n", "  note: {type: text} # a memo\n  spare: {type: text}\n")],
    ],
)
def test_a_rewrite_that_behaves_the_same_is_no_change(diff, edits):
    report = diff(*edits)
    assert (summary(report), report["skips"]) == ([], [])


def test_a_condition_with_a_placeholder_may_be_negated_too(diff):
    choice = """[{if: "slots.{{context.collect}} is null", then: ask}, {else: END}]"""
    negated = """[{if: "not (slots.{{context.collect}} is null)", then: END}, {else: ask}]"""
    pattern = f"""  pattern_collect_information:
    description: ask
    steps:
      - {{id: start, action: action_run_slot_rejections, next: {choice}}}
      - {{id: ask, action: "{{{{context.utter}}}}"}}
      - {{action: action_listen, next: start}}
"""
    assert summary(diff((choice, negated), old=[(HOURS, pattern + HOURS)])) == []


@pytest.mark.parametrize(
    ("values", "words"), [("a, b", 'no longer has "c"'), ("a, b, c, d", 'now has "d"')]
)
def test_a_category_that_comes_or_goes_is_tried(diff, values, words):
    before = [("note: {type: text}", "note: {type: categorical, values: [a, b, c]}")]
    report = diff(("a, b, c", values), old=before)
    assert summary(report) == [("behaviour", f"in the slot `note`, `values` {words}")]


def test_an_agent_that_loses_its_exit_condition_may_finish_sooner(diff):
    exit_if = ", exit_if: [slots.note is not null]"
    before = [(NOTE, f"      - {{call: teller{exit_if}}}\n")]
    report = diff((exit_if, ""), old=before, old_files={AGENT: TELLER})
    assert summary(report) == [
        ("behaviour", "where the flow hands over to `teller`, `exit_if` has changed")
    ]


def test_a_step_cannot_leave_the_only_flow_in_which_its_slot_may_be_filled(diff):
    only = "note: {type: text, mappings: [{type: from_llm, conditions: [active_flow: rest]}]}"
    rest = f"  rest:\n    description: x\n    if: false\n    steps:\n{NOTE}"
    before = [("note: {type: text}", only), (NOTE, "      - call: rest\n"), (HOURS, rest + HOURS)]
    assert summary(diff(("      - call: rest\n", NOTE), old=before))


def test_a_change_in_a_flow_that_two_call_is_one_entry(diff):
    rest = f"  rest:\n    description: x\n    if: false\n    steps:\n{NOTE}"
    call = "      - call: rest\n"
    before = [(NOTE, call), (HOURS, rest + HOURS), ("      - action: utter_hours\n", call)]
    report = diff(("if: false\n", "if: false\n    persisted_slots: [note]\n"), old=before)
    assert summary(report) == [("behaviour", "`note` is now kept when the flow ends")]
    assert report["changes"][0]["flow"] == "rest"


def test_a_model_that_several_use_is_one_entry(tmp_path, capsys):
    endpoints = shutil.copytree(EXAMPLE, tmp_path / "new") / "endpoints.yml"
    endpoints.write_text(endpoints.read_text().replace("model: ", "model: other-"))
    assert main(["diff", str(EXAMPLE), str(tmp_path / "new")]) == 0
    assert capsys.readouterr().out == (
        "understanding: the model group `main` has changed\n\n1 change: 1 understanding.\n"
    )


def test_an_edit_to_a_dead_step_is_no_change(diff):
    dead = "          - {if: slots.sure = false, then: [{action: utter_hours, next: END}]}\n"
    before = [("          - else: send\n", dead + "          - else: send\n")]
    assert summary(diff(("[{action: utter_hours,", "[{action: utter_paid,"), old=before)) == []


def test_null_tells_a_flipped_comparison_from_a_negation(diff):
    before = [('slots.risk = "high"', "slots.amount > 5")]
    (change,) = diff(("slots.amount > 5", "not slots.amount <= 5"), old=before)["changes"]
    assert "when `amount` is null" in change["message"]


def test_a_change_that_nothing_shows_is_unknown_and_never_unchanged(diff):
    hard = """'slots.note matches "^(?=.*x)(?=.*y).{9}$"'"""
    rule = f"        rejections: [{{if: {hard}, utter: utter_too_much}}]\n"
    ((kind, message),) = summary(diff((NOTE, NOTE + rule)))
    assert (kind, "no conversation was found" in message) == ("unknown", True)


def hours(*variations):
    listed = ", ".join(f"{{text: {text}, {when}}}" for text, when in variations)
    return "[{text: Nine to five.}]", f"[{{text: Nine to five.}}, {listed}]"


MEMBER, RISKY = "condition: slots.verified", "condition: slots.risk = 'high'"


@pytest.mark.parametrize(
    ("variations", "kinds"),
    [
        ([("Never.", RISKY), ("Always.", MEMBER)], []),
        ([("Always.", RISKY), ("Never.", MEMBER)], ["behaviour"]),
        ([("All day.", MEMBER), ("Never.", RISKY)], ["wording"]),
        ([("Always.", MEMBER), ("Never.", RISKY), ("9-5", "channel: sms")], ["behaviour"]),
    ],
)
def test_a_variation_goes_with_its_condition(diff, variations, kinds):
    before = hours(("Always.", MEMBER), ("Never.", RISKY))
    report = diff((before[1], hours(*variations)[1]), old=[before])
    assert [kind for kind, _ in summary(report)] == kinds


def test_a_value_of_another_type_tells_two_tests_of_a_boolean_apart(diff):
    tested = "      - {set_slots: [verified: maybe]}\n" + NOTE
    tested += "        next: [{if: slots.verified, then: END}, {else: euro}]\n"
    before = [(NOTE + EURO, tested + "      - {id: euro, set_slots: [currency: EUR]}\n")]
    report = diff(("{if: slots.verified,", "{if: slots.verified = true,"), old=before)
    assert [kind for kind, _ in summary(report)] == ["behaviour"]


def test_a_rewrite_in_a_choice_of_many_conditions_is_no_change(tmp_path, capsys):
    new = shutil.copytree(LENDER, tmp_path / "new") / "data/flows.yml"
    written = "slots.score >= 700 and slots.income > 3000 and"
    rewritten = "not (not slots.income > 3000 or not slots.score >= 700) and"
    new.write_text(new.read_text().replace(written, rewritten))
    assert main(["diff", str(LENDER), str(tmp_path / "new")]) == 0
    assert capsys.readouterr().out == "No change.\n"


def test_changes_deep_in_a_long_form_each_get_their_conversation(tmp_path, capsys):
    new = shutil.copytree(LENDER, tmp_path / "new") / "data/flows.yml"
    text = new.read_text().replace("amount > 10000", "amount > 12000").replace("9.9", "10.9")
    text = text.replace("collect: complaint", "action: utter_declined")
    # After this question the two builds would be a turn apart.
    new.write_text(
        text.replace("- collect: dependants", "- collect: dependants\n      - collect: code")
    )
    assert main(["diff", str(LENDER), str(tmp_path / "new"), "--format", "json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [(it["kind"], it["line"]) for it in report["changes"]] == [
        ("behaviour", line) for line in (29, 35, 85, 148)
    ]
    assert "`amount` is 1" in report["changes"][0]["message"]
    assert [it["step"] for it in report["stranded"]] == ["collect_complaint"]


AGENT = "sub_agents/teller/config.yml"
TELLER = """
    agent: {name: teller, description: Helps.}
    connections: {mcp_servers: [{name: bank, exclude_tools: [send_money]}]}
"""
ACTIONS = "async def screen_payee(turn):\n    turn.slots.risk = 'low'\n"
OWN_PYTHON = [('{url: "http://127.0.0.1:9/webhook"}', "{actions_module: screening}")]


@pytest.mark.parametrize(
    ("edits", "files", "expected"),
    [
        (
            [("How much?", "What sum?")],
            {},
            [("wording", "`utter_ask_amount` has changed in its text")],
        ),
        ([("send money", "pay")], {}, [("understanding", "the flow's description has changed")]),
        (
            [(NOTE, NOTE + "        description: why\n")],
            {},
            [("understanding", "the description of `note` has changed")],
        ),
        (
            [("type: http}", 'type: http, token: "${s3cret}"}')],
            {},
            [("access", "the server `bank` has another auth")],
        ),
        (
            [],
            {"flowc.lock": LOCK.replace('"memo"', '"urgent": {}, "memo"')},
            [("access", "bank.send_money: parameter `urgent` is new; used at data/flows.yml:31")],
        ),
        (
            [],
            {AGENT: TELLER.replace("Helps", "Pays")},
            [("understanding", "the `description` of the agent `teller` has changed")],
        ),
        (
            [],
            {AGENT: TELLER.replace(", exclude_tools: [send_money]", "")},
            [("access", "the agent `teller` no longer excludes `bank.send_money`")],
        ),
        ([], {"screening.py": f"# a comment\n{ACTIONS}"}, []),
        (
            [],
            {"screening.py": ACTIONS.replace("low", "high")},
            [
                (
                    "unknown",
                    "the Python in this file, which `pay` runs, has changed, and flowc does not run it",
                )
            ],
        ),
    ],
)
def test_the_other_kinds(diff, edits, files, expected):
    report = diff(
        *edits, old=OWN_PYTHON, old_files={AGENT: TELLER, "screening.py": ACTIONS}, files=files
    )
    assert summary(report) == expected
    assert "s3cret" not in str(report)
