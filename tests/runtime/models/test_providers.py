"""Where a key and a prompt go, and how each provider wants its request."""

import base64
import json
import re

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from flowc.analysis import analyse
from flowc.load import ProjectPaths
from flowc_runtime import CallError, ModelConfig
from flowc_runtime.models import client
from flowc_runtime.spec.config import DEFAULT_MODEL
from tests.runtime.models.bank import FLOWS, said
from tests.runtime.models.test_client import SMALL, complete, reached
from tests.support.projects import build
from tests.support.scripted_model import bad_request, call, completion
from tests.support.servers import Server
from tests.support.shared import ROOT

pytestmark = pytest.mark.anyio

TOOLS = [{"type": "function", "function": {"name": "f"}}]


def with_model(tmp_path, model, router=""):
    return build(
        tmp_path,
        f"{FLOWS}pipeline:\n  - {{name: CompactLLMCommandGenerator, llm: {{model_group: main}}}}\n"
        f"model_groups:\n  - {{id: main, models: [{{{model}}}], router: {{{router}}}}}\n",
    )


async def ask(assistant):
    async with assistant.open() as bot:
        return said(await bot.send("ada", "pay"))[0]


def test_all_that_is_shipped_names_the_default_model():
    files = [
        ROOT / "README.md",
        *ROOT.glob("docs/*.md"),
        *ROOT.glob("examples/*/endpoints.yml"),
        ROOT / "compiler/flowc/starter/project/endpoints.yml",
    ]
    named = {
        name for file in files for name in re.findall(r"model: (gpt-[\w.-]+)", file.read_text())
    }
    assert named == {DEFAULT_MODEL}


async def test_base_url_is_the_address(tmp_path, model):
    model.script("start flow pay")
    assistant = with_model(tmp_path, f'model: Qwen/Qwen3, base_url: "{model.url}/own"')
    assert await ask(assistant) == "ask_payee"
    assert model.http[0].url.path == "/v1/own/chat/completions"
    assert model.requests[0].keys() == {"model", "messages"}
    assert model.requests[0]["model"] == "Qwen/Qwen3"


async def test_a_prefix_names_the_provider(tmp_path, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-anthropic")
    monkeypatch.setenv("ANTHROPIC_API_BASE", f"{model.url}/anthropic")
    model.script("start flow pay")
    assert await ask(with_model(tmp_path, "model: anthropic/claude")) == "ask_payee"
    assert model.http[0].url.path == "/v1/anthropic/chat/completions"
    assert model.http[0].headers["authorization"] == "Bearer for-anthropic"
    assert model.requests[0]["model"] == "claude"


async def test_an_unknown_prefix_is_reported_and_sent_nowhere(tmp_path, model):
    assert await ask(with_model(tmp_path, "model: cohere/command")) == "internal_error_rasa"
    assert not model.requests
    [found] = [
        d
        for d in analyse(ProjectPaths(tmp_path / "project")).diagnostics
        if "provider" in d.message
    ]
    assert "`cohere`" in found.message


def test_a_package_that_was_compiled_with_openai_as_a_default(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "for-anthropic")
    [access], _ = reached(ModelConfig("openai", "anthropic/claude"))
    assert (access.url.split("/")[2], access.key) == ("api.anthropic.com", "for-anthropic")


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        (SMALL._replace(api_base="${EMPTY}"), "`api_base` of the model group `main` is empty"),
        (SMALL._replace(api_key="${EMPTY}"), "`api_key` of the model group `main` is empty"),
        (SMALL._replace(parameters={"api_url": "http://own"}), "belongs in `api_base`"),
        (SMALL._replace(parameters={"oauth": {"type": "certificate"}}), "type `certificate`"),
        (SMALL._replace(parameters={"oauth": {"token_url": "http://own"}}), "needs `client_id`"),
    ],
)
def test_nothing_goes_to_openai_on_a_guess(config, problem, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("EMPTY", "")
    usable, [found] = reached(config)
    assert not usable
    assert problem in found


async def test_no_secret_is_in_a_body(model, caplog):
    schema = {"json_schema": {"properties": {"password": {"type": "string"}}}}
    parameters = {
        "pwd": "s3cret",
        "credentials": {"user": "s3cret"},
        "vertex_credentials": "s3cret",
        "extra_body": {"proxy": {"api_key": "s3cret"}, "top_k": 1},
        "headers": {"X-Key": "s3cret"},
        "response_format": schema,
    }
    model.script("hi")
    await complete(SMALL._replace(parameters=parameters))
    assert model.requests[0].keys() == {"model", "messages", "top_k", "response_format"}
    assert model.http[0].headers["x-key"] == "s3cret"
    assert "`pwd` looks like a secret" in caplog.text


async def test_azure_signs_in_with_oauth(tmp_path, model, monkeypatch):
    monkeypatch.setenv("SECRET", "s3cret")
    asked = []

    async def token(request):
        asked.append((request.url.path, request.headers["authorization"], await request.body()))
        return JSONResponse({"access_token": "issued", "expires_in": 3600})

    model.script("start flow pay")
    with Server(Starlette(routes=[Route("/{path:path}", token, methods=["POST"])])) as entra:
        oauth = (
            "type: azure_entra_id_client_secret, tenant_id: t, client_id: app,"
            f' client_secret: "${{SECRET}}", scopes: [models], authority_host: "{entra.url}"'
        )
        written = f'provider: azure, deployment: d, api_base: "{model.url}", oauth: {{{oauth}}}'
        assert await ask(with_model(tmp_path, written)) == "ask_payee"
    [(path, basic, form)] = asked
    assert (path, base64.b64decode(basic[6:])) == ("/t/oauth2/v2.0/token", b"app:s3cret")
    assert b"scope=models" in form
    assert model.http[0].headers["authorization"] == "Bearer issued"
    assert model.requests[0].keys() == {"model", "messages"}


async def test_vllm_has_a_key_and_may_have_no_chat(tmp_path, model, monkeypatch):
    monkeypatch.setenv("HOSTED_VLLM_API_KEY", "for-vllm")
    model.script(JSONResponse({"choices": [{"text": "start flow pay", "finish_reason": "stop"}]}))
    written = f'provider: self-hosted, model: m, api_base: "{model.url}"'
    assistant = with_model(tmp_path, written, "use_chat_completions_endpoint: false")
    assert await ask(assistant) == "ask_payee"
    assert model.http[0].url.path == "/v1/completions"
    assert model.http[0].headers["authorization"] == "Bearer for-vllm"
    assert "send money" in model.requests[0]["prompt"]


@pytest.mark.parametrize(
    ("provider", "name", "given", "tools", "sent"),
    [
        ("openai", "gpt-4o", {"max_tokens": 9}, TOOLS, {"max_tokens": 9}),
        ("openai", "o3-mini", {"max_tokens": 9}, TOOLS, {"max_completion_tokens": 9}),
        ("openai", "gpt-5.1", {"max_tokens": 9}, (), {"max_completion_tokens": 9}),
        ("openai", DEFAULT_MODEL, {}, TOOLS, {"reasoning_effort": "none"}),
        ("openai", DEFAULT_MODEL, {}, (), {}),
        ("mistral", "m", {"max_completion_tokens": 9, "seed": 1}, (), {"max_tokens": 9, "random_seed": 1}),
    ],
)  # fmt: skip
async def test_parameters_go_by_the_table(model, provider, name, given, tools, sent):
    model.script("hi")
    await complete(ModelConfig(provider, name, model.url, parameters=given), tools=tools)
    [body] = model.requests
    assert {key: body[key] for key in body.keys() - {"model", "messages", "tools"}} == sent


async def test_a_deployment_is_known_by_what_it_refuses(model, caplog):
    def reasoner(body):
        if "max_tokens" in body:
            return bad_request("Unsupported: use 'max_completion_tokens'.", param="max_tokens")
        if "temperature" in body:
            return bad_request("Unsupported value: 'temperature' does not support 0.")
        if body["reasoning_effort"] != "none":
            return bad_request("Function tools with reasoning_effort are not supported.")
        return "hi"

    model.script(otherwise=reasoner)
    given = {"max_tokens": 9, "temperature": 0, "reasoning_effort": "low"}
    assert (await complete(SMALL._replace(parameters=given), tools=TOOLS)).text == "hi"
    assert model.requests[-1]["max_completion_tokens"] == 9
    assert "refuses `temperature`" in caplog.text
    assert "only with `reasoning_effort: none`" in caplog.text


@pytest.mark.parametrize(
    "failure",
    [
        bad_request("Failed to call a function.", code="tool_use_failed"),
        completion(finish_reason="function_call_filter: MALFORMED_FUNCTION_CALL"),
    ],
)
async def test_a_bad_tool_call_is_asked_for_again(model, failure):
    model.script(failure, call("f"))
    assert (await complete(SMALL, retries=0, tools=TOOLS)).tool_calls
    assert "was not valid" in model.prompts[1]

    model.script(otherwise=failure)
    with pytest.raises(CallError):
        await complete(SMALL, tools=TOOLS)
    assert len(model.requests) == client.MAX_BAD_CALLS + 1


@pytest.mark.parametrize(
    "complaint", ["Invalid schema for function 'odd': no.", "tools.1.custom.input_schema: no."]
)
async def test_one_odd_tool_does_not_take_the_others_down(model, caplog, complaint):
    odd = {"name": "odd", "parameters": {"properties": {"a b": {"type": "string"}}}}
    model.script(otherwise=lambda body: bad_request(complaint) if body["tools"][1:] else "hi")
    await complete(SMALL, tools=[*TOOLS, {"type": "function", "function": odd}])
    assert model.tools(1)["odd"]["parameters"] == {"type": "object", "properties": {}}
    assert json.dumps(odd["parameters"]) in model.tools(1)["odd"]["description"]
    assert list(model.tools(2)) == ["f"]
    assert "refuses the tool `odd`" in caplog.text
