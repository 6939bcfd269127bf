import asyncio
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import pytest
from starlette.responses import JSONResponse, Response

from flowc_runtime import CallError, ConfigError, ModelConfig, ModelGroup
from flowc_runtime.models import ToolCall, client
from flowc_runtime.models.access import reach
from tests.support.scripted_model import call
from tests.support.servers import Server

pytestmark = pytest.mark.anyio

HELLO = [{"role": "user", "content": "hello"}]
SMALL, SPARE = ModelConfig("openai", "small"), ModelConfig("openai", "spare")


async def complete(*models, retries=None, tools=()):
    async with AsyncExitStack() as closing:
        group = client.open_model(ModelGroup("main", models, retries), {}, closing)
        return await group.complete(HELLO, tools)


def reached(*models):
    """Nothing is sent."""
    return reach(ModelGroup("main", models), {})


@pytest.fixture
def pauses(monkeypatch):
    taken = []

    async def sleep(seconds):
        taken.append(seconds)

    stand_in = SimpleNamespace(sleep=sleep)
    monkeypatch.setattr("flowc_runtime.net.retries.asyncio", stand_in)
    return taken


@pytest.mark.parametrize(
    ("provider", "variable", "base"),
    [
        ("openai", "OPENAI_API_KEY", "https://api.openai.com/v1"),
        ("anthropic", "ANTHROPIC_API_KEY", "https://api.anthropic.com/v1"),
        ("mistral", "MISTRAL_API_KEY", "https://api.mistral.ai/v1"),
        ("groq", "GROQ_API_KEY", "https://api.groq.com/openai/v1"),
        ("gemini", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com/v1beta/openai"),
    ],
)
def test_a_hosted_provider_needs_its_usual_key(provider, variable, base, monkeypatch):
    config = ModelConfig(provider, f"{provider}/big")
    problem = f"the environment variable {variable} is not set; the model group `main` needs it"
    assert reached(config) == ([], [problem])
    monkeypatch.setenv(variable, "k\n")
    [access], _ = reached(config)
    assert (access.model, access.url) == ("big", f"{base}/chat/completions")
    assert access.headers == {"Authorization": "Bearer k"}


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        (ModelConfig("bedrock", "m"), "needs an `api_base`"),
        (ModelConfig("self-hosted", "m", "nowhere"), "not an http"),
        (ModelConfig("ollama"), "has no `model`"),
        (ModelConfig("ollama", "m", api_key="${NOT_SET_HERE}"), "NOT_SET_HERE"),
        (ModelConfig("ollama", "m", api_key="clé"), "not plain ASCII"),
        (ModelConfig("ollama", "m", timeout="soon"), "to be a number"),
    ],
)
async def test_a_model_that_cannot_be_called_says_why(config, problem):
    with pytest.raises(ConfigError, match=problem):
        await complete(config)


def test_an_undefined_group():
    assert reached() == ([], ["the model group `main` is not defined in endpoints.yml"])


@pytest.mark.parametrize(
    ("provider", "version", "target", "header"),
    [
        ("azure", "2024-10-21", "/openai/deployments/d/chat/completions?api-version=2024-10-21", "api-key"),
        ("azure", None, "/openai/v1/chat/completions", "api-key"),
        ("ollama", None, "/v1/chat/completions", "authorization"),
        ("self-hosted", None, "/chat/completions", "authorization"),
    ],
)  # fmt: skip
async def test_addresses(model, provider, version, target, header):
    model.script("hi")
    await complete(ModelConfig(provider, None, model.server.url + "/", "k", "d", version))
    assert model.http[0].url == model.server.url + target
    assert model.http[0].headers[header].endswith("k")


async def test_openai_key_stays_away_from_other_providers(model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    model.script("hi")
    await complete(ModelConfig("self-hosted", "m", model.url))
    assert "authorization" not in model.http[0].headers


async def test_a_variable_overrides_the_address(model, monkeypatch):
    monkeypatch.setenv("FLOWC_MODEL_MAIN_URL", model.url + "/other")
    model.script("hi")
    await complete(ModelConfig("groq", "m", "${NOT_SET_HERE}"))
    assert model.http[0].url.path == "/v1/other/chat/completions"


async def test_the_request_and_the_reply(model, monkeypatch):
    monkeypatch.setenv("HEAT", "0.5")
    parameters = {"temperature": "${HEAT}", "cache": {"no-cache": True}, "top_p": 1}
    tools = [{"type": "function", "function": {"name": "f"}}]
    model.script(["<think>hm</think> One moment.", call("f", a=1)])
    reply = await complete(SMALL._replace(parameters=parameters), tools=tools)
    assert model.requests == [
        {"model": "small", "messages": HELLO, "tools": tools, "temperature": 0.5, "top_p": 1}
    ]  # fmt: skip
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("One moment.", 11, 3)
    assert [each[1:3] for each in reply.tool_calls] == [("f", '{"a": 1}')]


async def test_the_shapes_of_other_servers(model):
    message = {
        "content": [{"type": "thinking"}, {"type": "text", "text": "hi"}],
        "tool_calls": [{"function": {"name": "f", "arguments": {}}, "extra_content": 1}],
    }
    model.script(JSONResponse({"choices": [{"message": message}], "usage": None}))
    assert await complete(SMALL) == ("hi", [ToolCall("", "f", "", 1)], "small", 0, 0)


async def test_backoff_grows_and_honours_retry_after(model, pauses):
    soon = format_datetime(datetime.now(UTC) + timedelta(seconds=19), usegmt=True)
    model.script(
        Response(status_code=500),
        Response(status_code=503, headers={"Retry-After": "rubbish"}),
        Response(status_code=429, headers={"Retry-After": "7"}),
        Response(status_code=429, headers={"Retry-After": soon}),
        "hi",
    )
    assert (await complete(SMALL, retries=4)).text == "hi"
    assert 0 < pauses[0] < pauses[1] < 1
    assert pauses[2] == 7
    assert 7 < pauses[3] <= 19


async def never(_):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    "failures",
    [
        [Response(status_code=500)] * 3,
        [Response(status_code=429, headers={"Retry-After": "3600"})],
        [Response(status_code=401)],
        [Response(status_code=302, headers={"Location": "/elsewhere"})],
        [Response("<html>")],
        [JSONResponse({"choices": []})],
        [Response(b" " * (client.MAX_REPLY_BYTES + 1))],
    ],
)
async def test_the_next_model_takes_over(model, failures):
    model.script(*failures, "hi")
    assert (await complete(SMALL, SPARE)).text == "hi"
    assert [r["model"] for r in model.requests] == ["small"] * len(failures) + ["spare"]


async def test_a_slow_model_and_a_dead_one(model):
    model.script(otherwise=never)
    with Server(model.server._factory(None)) as dead:
        dead.stop()
        with pytest.raises(CallError, match=r"within 0\.05 s; .*cannot be reached"):
            await complete(SMALL._replace(timeout=0.05), SPARE._replace(api_base=dead.url))
    model.server.restart()  # to be rid of the request that never ends


async def test_an_error_never_shows_the_key(model):
    model.script(Response("wrong key sk-123", 401))
    with pytest.raises(CallError, match=r"HTTP 401 wrong key \*\*\*$"):
        await complete(SMALL._replace(api_key="sk-123"))
