import json
from datetime import UTC, datetime

import pytest
from starlette.responses import Response

from flowc_runtime import ConfigError
from flowc_runtime.models import Completion, ToolCall
from flowc_runtime.models.recording import Recording, Tape
from tests.runtime.models.bank import FLOWS, MODEL, said
from tests.support.projects import build
from tests.support.shared import ROOT

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    return build(tmp_path_factory.mktemp("bank"), FLOWS + MODEL)


async def play(assistant, tape, *texts):
    async with assistant.open(tape=tape) as bot:
        return [said(await bot.send("ada", text)) for text in texts]


@pytest.fixture
async def recorded(bank, model, tmp_path, monkeypatch):
    """A file recorded long ago, by its own clock. The model is then out of reach."""
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    model.script("start flow pay", Response("bad key sk-secret", 401))
    recording = Recording()
    tape = recording.tapes["paying"] = Tape(datetime(2020, 1, 1, tzinfo=UTC))
    await play(bank, tape, "pay", "Jo")
    recording.write(tmp_path / "new" / "recording.json")
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.delenv("OPENAI_BASE_URL")
    return tmp_path / "new" / "recording.json"


async def test_replay_needs_no_model_and_no_key(bank, recorded):
    assert "sk-secret" not in recorded.read_text()
    recording = Recording.read(recorded)
    for _ in range(2):
        tape = recording.replayer("paying")
        first, second = await play(bank, tape, "pay", "Jo")
        assert (first, second[0], tape.failure) == (["ask_payee"], "internal_error_rasa", None)


async def test_a_changed_prompt_fails_with_the_difference(recorded, tmp_path):
    changed = build(tmp_path, FLOWS.replace("freeze a card", "block a card") + MODEL)
    tape = Recording.read(recorded).replayer("paying")
    assert await play(changed, tape, "pay") == [["internal_error_rasa"]]
    assert "the prompt has changed" in tape.failure
    assert "-freeze_card: freeze a card\n+freeze_card: block a card" in tape.failure


async def test_a_case_that_was_never_recorded(bank):
    tape = Recording().replayer("new")
    await play(bank, tape, "pay")
    assert "not in the recording" in tape.failure


async def test_version_1_still_plays():
    tape = Recording.read(ROOT / "tests/fixtures/v1/recording.json").replayer("a tool")
    messages = [
        {"role": "system", "content": "Help.\nnow: 2044-01-02 03:04:05"},
        {"role": "user", "content": "Where is parcel 7?"},
    ]
    tools = [{"type": "function", "function": {"name": "track"}}]
    assert await tape.over(None).complete(messages, tools) == Completion(
        "One moment.", [ToolCall("call_1", "track", '{"id": 7}')], "small", 11, 3
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD", "is damaged"),
        ("[]", "is damaged"),
        (json.dumps({"version": 1, "cases": {"a": {}}}), "is damaged"),
        (json.dumps({"version": 2}), "in format 2"),
    ],
)
def test_a_file_that_cannot_be_read(tmp_path, text, message):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(ConfigError, match=message):
        Recording.read(tmp_path / "r.json")
