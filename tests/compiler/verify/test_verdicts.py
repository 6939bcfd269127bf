"""Projects whose verdict is known, most of them beside a twin that differs in one step."""

import pytest

from flowc.verify import verify
from tests.compiler.verify.bank import (
    CONFIRMED,
    LIMIT,
    SCREENED,
    VERIFIED,
    branch,
    sets,
    write_bank,
)
from tests.runtime.consent.paying import STEPS, flow, steps
from tests.support.projects import resolved

ASKED = ("payee", "limited", "confirm")
PAY = flow(*ASKED, "tool")
GUARDED = PAY | {"if": "slots.verified"}
KEPT = {"persisted_slots": ["verified"]}
LOG_IN = flow("note", sets(verified=True), **KEPT)
LOG_OUT = flow(sets(verified=False), "utter_hours", **KEPT)
CHECK_IN = flow("note", "screen", "utter_hours")
OUT = {"if": "not slots.verified"}
OWN_AMOUNT = {"amount": {"type": "float", "mappings": [{"type": "controlled"}]}}
BY_ACTION = {"before": "pay_by_action"}
SDK = """
from rasa_sdk import Action
from rasa_sdk.events import *
class Raise(Action):
    def name(self):
        return "raise_amount"
    def run(self, dispatcher, tracker, domain):
        return [%s]
"""


def rejecting(slot, condition):
    return {"collect": slot, "rejections": [{"if": condition, "utter": "utter_limit"}]}


def case(verdict, keys, **project):
    return verdict, keys, project


def checked(condition, *words):
    return branch(condition, steps(*words))


CASES = {
    # confirmed
    "a plain confirmation": case("proved", CONFIRMED, pay=PAY),
    "a question between the yes and the call": case(
        "proved", CONFIRMED, pay=flow(*ASKED, "note", "tool")
    ),
    "another flow borrows the amount": case(
        "proved", CONFIRMED, pay=flow(*ASKED, "note", "tool"), other=flow(sets(amount=900), "email")
    ),
    "another flow keeps its amount": case(
        "proved",
        CONFIRMED,
        pay=flow(*ASKED, "note", "tool"),
        other=flow("amount", "email", persisted_slots=["amount"]),
    ),
    "another flow asks the same question": case(
        "proved", CONFIRMED, pay=flow(*ASKED, "note", "tool"), other=flow(*ASKED, "email")
    ),
    "a called flow asks": case(
        "proved",
        CONFIRMED,
        pay=flow("payee", "amount", {"call": "ask"}, checked("slots.ok", "tool")),
        ask=flow(STEPS["confirm"], **{"if": False}),
    ),
    "a called flow pays": case(
        "proved",
        CONFIRMED,
        pay=flow(*ASKED, {"call": "send"}),
        send=flow("tool", **{"if": False}),
    ),
    "the called flow can also be started": case(
        "broken",
        CONFIRMED,
        pay=flow(*ASKED, {"call": "send"}),
        send=flow("payee", "amount", "tool"),
    ),
    "a linked flow pays": case(
        "proved",
        CONFIRMED,
        pay=flow(*ASKED, {"link": "send"}, persisted_slots=["payee", "amount"]),
        send=flow("tool", **{"if": False}),
    ),
    "the answer is not tested": case(
        "broken", CONFIRMED, pay=flow("payee", "amount", STEPS["confirm"], "tool")
    ),
    "only a no stops it": case(
        "proved",
        CONFIRMED,
        pay=flow("payee", "amount", STEPS["confirm"], checked("not slots.ok = false", "tool")),
    ),
    "a no is rejected": case(
        "proved",
        CONFIRMED,
        pay=flow(
            "payee",
            "amount",
            rejecting("ok", "not slots.ok") | {"ask_before_filling": True},
            "tool",
        ),
    ),
    "the amount is asked after the yes": case(
        "broken", CONFIRMED, pay=flow("payee", "confirm", "amount", "tool")
    ),
    "a quote after the yes": case("broken", CONFIRMED, pay=flow(*ASKED, "quote", "tool")),
    "a quote before the question": case(
        "proved", CONFIRMED, pay=flow("payee", "quote", "confirm", "tool"), slots=OWN_AMOUNT
    ),
    "an action changes the amount": case(
        "broken", CONFIRMED, pay=flow(*ASKED, "raise_amount", "tool")
    ),
    "an action changes nothing": case("proved", CONFIRMED, pay=flow(*ASKED, "log", "tool")),
    "an action with no source, and an assumption": case(
        "proved",
        CONFIRMED,
        pay=flow(*ASKED, "raise_amount", "tool"),
        python="",
        assume={"action_sets": {"raise_amount": ["note"]}},
    ),
    "an assumption that lists the amount": case(
        "broken",
        CONFIRMED,
        pay=flow(*ASKED, "raise_amount", "tool"),
        python="",
        assume={"action_sets": {"raise_amount": ["amount"]}},
    ),
    "the flow says yes itself": case(
        "broken",
        CONFIRMED,
        pay=flow("payee", "amount", STEPS["confirm"], sets(ok=True), checked("slots.ok", "tool")),
    ),
    "two calls on one yes": case("broken", CONFIRMED, pay=flow(*ASKED, "tool", "tool")),
    "a loop that asks again": case(
        "proved",
        CONFIRMED,
        pay=flow(
            {"id": "top", "collect": "payee"},
            "amount",
            "confirm",
            "tool",
            sets(payee=None, amount=None) | {"next": "top"},
        ),
    ),
    "a no leads back to the amount": case(
        "proved",
        CONFIRMED,
        pay=flow(
            "payee",
            {"id": "top", "collect": "amount"},
            STEPS["confirm"],
            branch("slots.ok", steps("tool"), [sets(amount=None) | {"next": "top"}]),
        ),
    ),
    "the question hides a value": case(
        "proved",
        CONFIRMED,
        pay=flow(*ASKED, "note", "tool"),
        responses={"utter_ask_ok": [{"text": "Sure?"}]},
    ),
    "the application changes the amount": case(
        "proved",
        CONFIRMED,
        pay=flow(*ASKED, "note", "tool"),
        assume={"application_sets": ["amount"]},
    ),
    "the application answers": case(
        "broken",
        CONFIRMED,
        pay=flow("payee", "amount", {"collect": "ok"}, checked("slots.ok", "tool")),
        assume={"application_sets": ["ok"]},
    ),
    "an action, and a correction after it": case(
        "proved", CONFIRMED | BY_ACTION, pay=flow(*ASKED, "action", "email")
    ),
    "a follow-up pays": case(
        "broken",
        CONFIRMED | BY_ACTION,
        pay=flow(*ASKED, "action"),
        other=flow("raise_amount"),
        python=SDK % 'FollowupAction("pay_by_action")',
    ),
    "an agent that must ask": case(
        "proved",
        CONFIRMED,
        pay=PAY,
        other=flow("agent"),
        settings='[tool.flowc.agents.teller]\nconfirm = ["send_money"]',
    ),
    "a flow's yes does not serve its agent": case("broken", CONFIRMED, pay=flow(*ASKED, "agent")),
    "an agent behind a yes": case(
        "proved", CONFIRMED | {"before": "teller"}, pay=flow(*ASKED, "agent", "email")
    ),
    "a response behind a yes": case(
        "proved", CONFIRMED | {"before": "utter_sent"}, pay=flow(*ASKED, "utter_sent")
    ),
    "a correction says the response again": case(
        "proved", CONFIRMED | {"before": "utter_sent"}, pay=flow(*ASKED, "utter_sent", "email")
    ),
    # requires
    "a rejection": case("proved", LIMIT, pay=flow("payee", "limited", "note", "tool")),
    "a limit that is off by one": case("broken", {"requires": "arguments.amount < 100"}, pay=PAY),
    "a gap between whole numbers": case(
        "broken", LIMIT, pay=flow("payee", rejecting("amount", "slots.amount >= 101"), "tool")
    ),
    "a negative amount": case("broken", {"requires": "arguments.amount > 0"}, pay=PAY),
    "a branch": case(
        "proved", LIMIT, pay=flow("payee", "amount", checked("slots.amount <= 100", "note", "tool"))
    ),
    "a rule of the slot's own": case(
        "proved",
        LIMIT,
        pay=flow("payee", "amount", "note", "tool"),
        slots={
            "amount": {
                "type": "float",
                "validation": {"rejections": STEPS["limited"]["rejections"]},
            }
        },
    ),
    "a second flow has no limit": case(
        "broken", LIMIT, pay=PAY, other=flow("payee", "amount", "tool")
    ),
    "a tool's schema bounds the price": case(
        "proved",
        LIMIT,
        pay=flow("payee", "quote", "tool"),
        slots=OWN_AMOUNT,
        price={"type": "number", "maximum": 100},
    ),
    "a tool's schema does not": case(
        "broken",
        LIMIT,
        pay=flow("payee", "quote", "tool"),
        slots=OWN_AMOUNT,
        price={"type": "number", "maximum": 100.5},
    ),
    "an agent picks the amount": case("broken", LIMIT, pay=PAY, other=flow("agent")),
    "an agent that fills the slot has the tool too": case(
        "broken",
        LIMIT,
        pay=flow("payee", STEPS["agent"] | {"exit_if": ["slots.amount <= 100"]}, "tool"),
    ),
    "a guard": case("proved", VERIFIED, pay=GUARDED, log_in=LOG_IN),
    "a guard, and a way to log out": case(
        "broken", VERIFIED, pay=GUARDED, log_in=LOG_IN, log_out=LOG_OUT
    ),
    "a branch at the step, and a way to log out": case(
        "proved",
        VERIFIED,
        pay=flow(*ASKED, checked("slots.verified", "tool")),
        log_in=LOG_IN,
        log_out=LOG_OUT,
    ),
    "a second login can fail": case("broken", VERIFIED, pay=GUARDED, log_in=CHECK_IN),
    "only the logged out may log in": case("proved", VERIFIED, pay=GUARDED, log_in=CHECK_IN | OUT),
    "one of two logins is left half-way": case(
        "broken", VERIFIED, pay=GUARDED, log_in=CHECK_IN | OUT, by_pin=LOG_IN | OUT
    ),
    "a call gets past the login's own guard": case(
        "broken", VERIFIED, pay=GUARDED, log_in=CHECK_IN | OUT, menu=flow({"call": "log_in"})
    ),
    "a login that waits after its check": case(
        "broken", VERIFIED, pay=GUARDED, log_in=flow("screen", "note", "screen") | OUT
    ),
    "a call ignores the guard": case(
        "broken", VERIFIED, pay=GUARDED, log_in=LOG_IN, menu=flow({"call": "pay"})
    ),
    "a trigger ignores the guard": case(
        "broken",
        VERIFIED,
        pay=GUARDED | {"nlu_trigger": [{"intent": "pay_now"}]},
        log_in=LOG_IN,
        domain={"intents": ["pay_now"]},
    ),
    "a link behind the same guard": case(
        "proved",
        VERIFIED,
        pay=GUARDED,
        log_in=LOG_IN,
        menu=flow("email", {"link": "pay"}, **{"if": "slots.verified"}),
    ),
    "logging in by a call": case(
        "proved",
        VERIFIED,
        pay=flow({"call": "log_in"}, *ASKED, "tool"),
        log_in=flow("note", sets(verified=True)),
    ),
    "an action resets every slot": case(
        "broken",
        VERIFIED,
        pay=GUARDED,
        log_in=LOG_IN,
        other=flow("raise_amount"),
        python=SDK % "AllSlotsReset()",
    ),
    "nothing opens the guard": case("vacuous", VERIFIED, pay=GUARDED),
    "a branch that is never taken": case(
        "vacuous", VERIFIED, pay=flow("payee", "limited", checked("slots.amount > 100", "tool"))
    ),
    "a higher limit for the verified": case(
        "proved",
        {"requires": "slots.verified or arguments.amount <= 100"},
        pay=flow("payee", "amount", checked("slots.amount <= 100 or slots.verified", "tool")),
        log_in=LOG_IN,
        log_out=LOG_OUT,
    ),
    "two slots compared": case(
        "proved",
        {"requires": "arguments.amount <= slots.balance"},
        pay=flow("payee", "amount", checked("slots.amount <= slots.balance", "confirm", "tool")),
        slots={"balance": {"type": "float", "initial_value": 70}},
    ),
    "the other slot changes meanwhile": case(
        "broken",
        {"requires": "arguments.amount <= slots.balance"},
        pay=flow("payee", "amount", checked("slots.amount <= slots.balance", "confirm", "tool")),
        slots={"balance": {"type": "float", "initial_value": 70}},
        assume={"application_sets": ["balance"]},
    ),
    "a pattern": case(
        "proved",
        {"requires": 'arguments.payee matches "^[A-Z]{2}[0-9]+$"'},
        pay=flow(
            rejecting("payee", 'not (slots.payee matches "^[A-Z]{2}[0-9]+$")'), "amount", "tool"
        ),
    ),
    "a pattern that is not tested": case(
        "broken", {"requires": 'arguments.payee matches "^[A-Z]{2}[0-9]+$"'}, pay=PAY
    ),
    "a looser pattern": case(
        "broken",
        {"requires": 'arguments.payee matches "^[A-Z]{2}[0-9]+$"'},
        pay=flow(rejecting("payee", 'not (slots.payee matches "^[A-Z]{2}")'), "amount", "tool"),
    ),
    "a barred payee": case(
        "proved",
        {"requires": 'slots.payee != "eve"'},
        pay=flow(rejecting("payee", '{"eve" "bob"} contains slots.payee'), "amount", "tool"),
    ),
    "a categorical slot": case(
        "proved",
        {"requires": 'slots.payee = "ann" or slots.payee = "bob"'},
        pay=PAY,
        slots={"payee": {"type": "categorical", "values": ["ann", "bob"]}},
    ),
    "a flag that stands for the limit": case(
        "proved",
        LIMIT,
        pay=flow(
            "payee",
            "amount",
            sets(is_admin=False),
            branch("slots.amount <= 100", [sets(is_admin=True) | {"next": "on"}], "on"),
            checked("slots.is_admin", "tool") | {"id": "on"},
        ),
    ),
    # after
    "a check on the only way": case("proved", SCREENED, pay=flow("screen", *ASKED, "tool")),
    "a check that comes too late": case("broken", SCREENED, pay=flow(*ASKED, "tool", "screen")),
    "a check in a called flow": case(
        "proved", SCREENED, pay=flow({"call": "check"}, *ASKED, "tool"), check=flow("screen")
    ),
    "a check before a link": case(
        "proved", SCREENED, check=flow("screen", {"link": "pay"}), pay=PAY | {"if": False}
    ),
    "a slot that outlives the session": case(
        "broken", SCREENED, pay=GUARDED, check=flow("screen", "utter_hours")
    ),
    "a slot that does not": case(
        "proved",
        SCREENED,
        pay=GUARDED,
        check=flow("screen", "utter_hours"),
        domain={
            "session_config": {
                "session_expiration_time": 60,
                "carry_over_slots_to_new_session": False,
            }
        },
    ),
    "a check whose failure is handled": case(
        "broken",
        SCREENED,
        pay=flow(
            STEPS["screen"]
            | {
                "mapping": {
                    "input": [],
                    "output": [{"slot": "verified", "value": "result.isError"}],
                }
            },
            *ASKED,
            "tool",
        ),
    ),
    "a warning that is always said": case(
        "proved", {"after": "utter_hours"}, pay=flow("utter_hours", *ASKED, "tool")
    ),
    "a question that may be skipped": case("broken", {"after": "utter_ask_payee"}, pay=PAY),
    "a question that may not": case("proved", {"after": "utter_ask_ok"}, pay=PAY),
    "an agent that has finished": case(
        "proved", BY_ACTION | {"after": "teller"}, pay=flow("agent", "action")
    ),
    "an agent need not call its tool": case(
        "broken", BY_ACTION | {"after": "quote"}, pay=flow("agent", "action")
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(name, tmp_path):
    verdict, keys, project = CASES[name]
    [result] = verify(resolved(write_bank(tmp_path, keys, **project)), findings=False).guarantees
    assert result.verdict == verdict, result.reason


def balance(value):
    return {"balance": {"type": "float", "initial_value": value}}


WITHIN = flow(
    rejecting("amount", "slots.amount <= 0 or slots.amount > slots.balance"), "utter_sent"
)
QUOTED = {"pay": flow("payee", "quote", "note", "tool"), "slots": OWN_AMOUNT}
DEAD_ENDS = {
    "nothing is within the balance": ("hopeless_question", {"pay": WITHIN, "slots": balance(0)}),
    "something is": (None, {"pay": WITHIN, "slots": balance(0.5)}),
    "the application fills the balance": (
        None,
        {"pay": WITHIN, "slots": balance(0), "assume": {"application_sets": ["balance"]}},
    ),
    "a tool hands null to another": (
        "internal_error",
        QUOTED | {"price": {"type": ["number", "null"]}},
    ),
    "it never returns null": (None, QUOTED),
    "another flow clears what is to be sent": (
        "internal_error",
        QUOTED | {"other": flow(sets(amount=None), "utter_hours", persisted_slots=["amount"])},
    ),
}


@pytest.mark.parametrize("name", DEAD_ENDS)
def test_dead_end(name, tmp_path):
    kind, project = DEAD_ENDS[name]
    findings = verify(resolved(write_bank(tmp_path, None, **project))).findings
    assert [each.name for each in findings] == ([f"{kind}_in_pay"] if kind else [])
