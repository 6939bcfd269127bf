import random

import pytest

from flowc_runtime.spec import commands as c
from flowc_runtime.spec import payloads
from flowc_runtime.spec.command_syntax import parse_command, parse_commands


@pytest.mark.parametrize(
    ("line", "call", "command"),
    [
        ("start flow pay-bill", "StartFlow(pay-bill)", c.StartFlow("pay-bill")),
        ("Start flow 'pay'.", 'StartFlow("pay")', c.StartFlow("pay")),
        ("set slot a New York", "SetSlot(a, New York)", c.SetSlot("a", "New York")),
        ("set slot a 1, Elm St", "SetSlot(a, 1, Elm St)", c.SetSlot("a", "1, Elm St")),
        ("set slot a tea (hot)", "SetSlot(a, tea (hot))", c.SetSlot("a", "tea (hot)")),
        ('set slot a ":)"', 'SetSlot("a", ":)")', c.SetSlot("a", ":)")),
        ("set slot a :(", "SetSlot(a, :()", c.SetSlot("a", ":(")),
        ("set slot a O'Neil", "SetSlot(a,O'Neil)", c.SetSlot("a", "O'Neil")),
        ("set slot a null", "SetSlot(a, None)", c.SetSlot("a", None)),
        ('set slot a "none"', "SetSlot(a, 'none')", c.SetSlot("a", "none")),
        ("set slot a none", "SetSlot(a, none)", c.SetSlot("a", "none")),
        ("disambiguate flows a b", "Clarify(a, b)", c.Clarify("a", "b")),
        ("disambiguate flows", "Clarify()", c.Clarify()),
        ("cancel flow", "CancelFlow()", c.CancelFlow()),
        ("skip question", "SkipQuestion()", c.SkipQuestion()),
        ("offtopic reply", "ChitChat()", c.ChitChat()),
        ("provide info", "SearchAndReply()", c.SearchAndReply()),
        ("search and reply", "searchandreply()", c.SearchAndReply()),
        ("hand over", "HumanHandoff()", c.HumanHandoff()),
        ("repeat message", "RepeatLastBotMessages()", c.RepeatLastBotMessages()),
        ("cannot handle", "CannotHandle()", c.CannotHandle()),
        ("continue agent", "ContinueAgent()", c.ContinueAgent()),
        ("restart agent guide", "RestartAgent(guide)", c.RestartAgent("guide")),
    ],
)
def test_both_syntaxes(line, call, command):
    assert parse_command(line) == command
    assert parse_command(call) == command


def test_a_reply_may_be_dressed_up():
    reply = (
        "<think>\ncancel flow\n</think>Here you go:\r\n```\r\n1. `start flow pay`\r\n"
        "- **set slot to Jo**\r\nSetSlot(sum, 5), Clarify(a) (I think)\r\n```"
    )
    assert parse_commands(reply) == [
        c.StartFlow("pay"),
        c.SetSlot("to", "Jo"),
        c.SetSlot("sum", "5"),
        c.Clarify("a"),
    ]


@pytest.mark.parametrize("text", ["set slot a CancelFlow()", "SetSlot(a, CancelFlow())"])
def test_a_value_is_never_a_command(text):
    assert parse_commands(text) == [c.SetSlot("a", "CancelFlow()")]


@pytest.mark.parametrize(
    "text", ["", "I would not cancel flow now", "start flow", "StartFlow(", "RestartFlow(a)"]
)
def test_prose_holds_no_command(text):
    assert parse_commands(text) == []
    assert parse_command(text) is None


PIECES = [
    *"()\"'`,=/{}[]:\\ \n\t\0*-ſİK\ud800",
    *("SetSlot(", "/SetSlots(", "/StartFlow(", "Clarify(", "ſetſlot(", "ſtart flow "),
    *("set slot ", "start flow ", "ChitChat(", "</think>", "null", "a", "1.", "/go"),
]


def test_random_text_never_raises():
    chance, commands, buttons = random.Random(4), 0, 0
    for _ in range(20_000):
        text = "".join(chance.choices(PIECES, k=chance.randrange(12)))
        found = parse_commands(text)
        assert all(isinstance(command, c.Command) for command in found)
        commands += len(found)
        buttons += payloads.parse(text) is not None
    assert commands > 100
    assert buttons > 10


@pytest.mark.parametrize(
    "piece", [" ", "(", "SetSlot(", 'SetSlot(a,")', "SetSlot(a)", "set slot ", "a"]
)
def test_long_text_is_no_trap(piece):
    """Quadratic parsing would outlast the suite's timeout on these."""
    for text in (piece * 50_000, f"SetSlot({piece * 50_000})"):
        assert len(parse_commands(text)) <= 50_001
        assert payloads.parse(f"/SetSlots({text}"[:9_999] + "(") is None
