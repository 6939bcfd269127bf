"""A reply that is cut off or refused is a failed call."""

import pytest

from flowc_runtime import StartFlow
from flowc_runtime.models import Completion
from flowc_runtime.models.reasoning import without_reasoning
from tests.runtime.models.bank import FLOWS, MODEL, said
from tests.runtime.models.test_client import SMALL, SPARE, complete
from tests.runtime.models.test_rephrasing import NLG, WRITTEN, texts
from tests.support.projects import build
from tests.support.scripted_model import completion

pytestmark = pytest.mark.anyio

CUTS = {
    "finish_reason `length`": lambda text: completion(text, finish_reason="length"),
    "`content_filter`": lambda text: completion(text, finish_reason="content_filter"),
    "`model_length`": lambda text: completion(text, finish_reason="model_length"),
    "unclosed `<think>`": lambda text: completion(f"<think>Perhaps\n{text}"),
    "is a refusal": lambda text: completion(None, refusal=text),
    "a refusal": lambda text: completion([{"type": "refusal", "refusal": text}]),
}


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    return build(tmp_path_factory.mktemp("bank"), FLOWS + MODEL + NLG)


@pytest.mark.parametrize("cause", CUTS)
async def test_no_command_is_obeyed(bank, model, caplog, cause):
    model.script(CUTS[cause]("set slot payee Jo\nset slot amount 15"))
    async with bank.open() as bot:
        await bot.send("ada", commands=[StartFlow("pay")])
        reply = await bot.send("ada", "1500 to Jo")
    assert said(reply)[0] == "internal_error_rasa"
    assert (reply.slots.payee, reply.slots.amount) == (None, None)
    assert cause in caplog.text


@pytest.mark.parametrize("cause", CUTS)
async def test_a_response_keeps_its_written_text(bank, model, caplog, cause):
    model.script("start flow check_balance", otherwise=CUTS[cause]("You have 1"))
    async with bank.open() as bot:
        assert texts(await bot.send("ada", "balance?")) == WRITTEN
    assert cause in caplog.text


async def test_the_next_model_is_asked(model):
    model.script(completion("set", finish_reason="length"), "whole")
    assert (await complete(SMALL, SPARE)).text == "whole"


async def test_a_model_that_is_passed_in_is_held_to_the_rule(bank):
    class Thinker:
        async def complete(self, messages, tools=()):
            return Completion("<think>\nstart flow pay")

    async with bank.open(model=Thinker()) as bot:
        assert said(await bot.send("ada", "hello"))[0] == "internal_error_rasa"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a < b", ("a < b", False)),
        ("<think>x</think>a", ("a", False)),
        ("x</think>a", ("a", False)),
        ("a<thinking>x</thinking>b<thought>y</thought>c", ("abc", False)),
        ("[THINK]x[/THINK]a", ("a", False)),
        ("<|channel|>analysis<|message|>x<|end|><|channel|>final<|message|>a", ("a", False)),
        ("<think>x</think>a<think>y", ("a", True)),
    ],
)
def test_reasoning_is_taken_out(text, expected):
    assert without_reasoning(text) == expected
