import pytest

from flowc_runtime.search.words import FlowSearch, words
from flowc_runtime.spec.short_answers import is_yes
from flowc_runtime.understanding.offline import NOTICE
from tests.runtime.models.bank import FLOWS, MODEL, said
from tests.support.projects import build

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    return build(tmp_path_factory.mktemp("bank"), FLOWS)


async def last_reply(assistant, *texts, **options):
    async with assistant.open(**options) as bot:
        return [await bot.send("ada", text) for text in texts][-1]


async def test_a_whole_flow_and_one_notice(bank, caplog):
    texts = "I'd like to send money", "Jo", "about 1,200.50", "Same Day!", "yes please"
    reply = await last_reply(bank, *texts)
    assert reply.messages[0].text == "Sent 1200.5 to Jo, same day: True."
    assert caplog.messages.count(NOTICE) == 1


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["what's my balance?"], "balance"),
        (["my card"], "clarification_options_rasa"),
        (["freezing my cards"], "card"),
        (["close for good"], "ask_rephrase"),  # its guard does not hold
        (["sing a song"], "ask_rephrase"),
        (["pay", "never mind"], "flow_cancelled_rasa"),
        (["pay", "Jo", "lots"], "float_slot_rejection"),
        (["pay", "Jo", "all my money"], "float_slot_rejection"),
        (["pay", "Jo", "check balance"], "balance"),
        (["pay", "Jo", "check balance", "yes"], "ask_amount"),
        (["pay", "Jo", "5", "by pigeon"], "categorical_slot_rejection"),
    ],
)
async def test_what_it_makes_of(bank, texts, expected):
    assert said(await last_reply(bank, *texts))[0] == expected


@pytest.mark.parametrize(
    ("text", "number"),
    [("€12.", 12), ("2,5", 2.5), ("-3", -3), ("just three", 3), ("1,000,000", 1e6)],
)
async def test_numbers(bank, text, number):
    assert (await last_reply(bank, "pay", "Jo", text)).slots.amount == number


async def test_offline_asks_no_model(tmp_path, model):
    reply = await last_reply(build(tmp_path, FLOWS + MODEL), "pay", offline=True)
    assert (said(reply), model.requests) == (["ask_payee"], [])


def test_forms_of_a_word_meet():
    assert words("Bookings replies stopped Café") == words("book reply stop cafe")
    assert words("checkBalance") == words("check_balance")
    search = FlowSearch({"pay": " ".join(words("给朋友转账")), "other": "x", "none": ""})
    assert [flow for flow, _ in search.rank("我想转账")] == ["pay"]


def test_a_yes_is_nothing_but_a_yes():
    assert all(map(is_yes, ["Yes.", "ok, go ahead", "yes please!", "Oui"]))
    others = ["", "please", "yes?", "yes, but 5", "yes no", "not ok", "yesterday", "ok 👎"]
    assert not any(map(is_yes, others))
