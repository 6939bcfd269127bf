import pytest
from starlette.responses import Response

from flowc_runtime import StartFlow
from tests.runtime.models.bank import FLOWS, MODEL, events
from tests.support.projects import build

pytestmark = pytest.mark.anyio

NLG = "nlg:\n  type: rephrase\n  llm: {model_group: main}\n"
WRITTEN = ["You have 12 crowns.", "What would you like to do next?"]


def texts(reply):
    return [message.text for message in reply.messages]


def shout(request):
    return request["messages"][0]["content"].split("\n")[-1].upper() + " {payee}"


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    return build(tmp_path_factory.mktemp("bank"), FLOWS + MODEL + NLG)


async def test_only_what_asks_for_it_is_rephrased(bank, model):
    model.script("start flow check_balance", shout, shout, "start flow pay")
    async with bank.open() as bot:
        reply = await bot.send("ada", "balance?")
        assert texts(await bot.send("ada", "pay")) == ["To whom?"]
    assert texts(reply) == [f"{text.upper()} {{payee}}" for text in WRITTEN]
    assert reply.messages[0].response == "utter_balance"
    assert [e["purpose"] for e in events(reply, "model")][1:] == ["rephrase"] * 2
    assert "USER: balance?" in model.prompts[1]
    assert "AI: YOU HAVE 12 CROWNS." in model.prompts[3]


@pytest.mark.parametrize("failure", [Response(status_code=500), " "])
async def test_the_written_text_is_the_fallback(bank, model, failure):
    model.script("start flow check_balance", otherwise=failure)
    async with bank.open() as bot:
        assert texts(await bot.send("ada", "balance?")) == WRITTEN


async def test_given_commands_no_model_is_asked(bank, model):
    async with bank.open() as bot:
        reply = await bot.send("ada", commands=[StartFlow("check_balance")])
    assert (texts(reply), model.requests) == (WRITTEN, [])


async def test_rephrase_all_with_the_projects_prompt(tmp_path, model):
    settings = NLG + "  rephrase_all: true\n  prompt: p.jinja2\n"
    prompt = "{{ language }}|{{ history }}|{{ current_input }}\n{{ suggested_response }}"
    model.script("start flow pay", shout, "start flow freeze_card", otherwise=shout)
    async with build(tmp_path, FLOWS + MODEL + settings, {"p.jinja2": prompt}).open() as bot:
        assert texts(await bot.send("ada", "pay")) == ["TO WHOM? {payee}"]
        assert texts(await bot.send("ada", "freeze"))[0] == "Done."
    assert model.prompts[3].startswith("en|USER: pay\nAI: TO WHOM? {payee}|USER: freeze\n")
