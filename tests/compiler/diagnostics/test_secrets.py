"""No format prints a secret, and no generated file holds one."""

import pytest

from flowc.analysis import analyse
from flowc.cli import main
from flowc.emit import emit
from flowc.load import ProjectPaths
from tests.support.projects import write_project

SERVER = "mcp_servers:\n  - name: s\n    url: http://h.invalid/mcp\n    "
STORE = "tracker_store:\n  type: sql\n  "
ACTIONS = "action_endpoint:\n  url: http://h.invalid\n  "


def project(root, endpoints):
    return write_project(root, files={"domain.yml": "", "endpoints.yml": endpoints})


@pytest.mark.parametrize(
    "endpoints",
    [
        SERVER + "api_key: hunter2",
        SERVER + "api_key:\n      hunter2",
        SERVER + "api_key: |\n      hunter2\n      hunter2",
        SERVER + "api_key: >\n      hunter2: hunter2",
        SERVER + "api_key: [hunter2]",
        SERVER + "api_key: ${KEY:-hunter2}",
        SERVER + "api_kye: hunter2",
        SERVER + "apikey: hunter2",
        SERVER + "auth: hunter2",
        SERVER + "api_key hunter2\n    type: http",
        SERVER + "api_key:hunter2\n    type: http",
        SERVER + 'token: "hunter2',
        SERVER + 'token: "a"hunter2"',
        SERVER + "token: *hunter2",
        SERVER + "token: @hunter2",
        SERVER + "token: !hunter2!x",
        SERVER + "token: a\n      hunter2: b",
        SERVER + "token: hunter2\n    token: hunter2",
        SERVER + "token: ${T}\n    header_format: Bearer hunter2",
        SERVER + "colour: red  # the old token: hunter2",
        SERVER + "oauth: {client_id: a, client_secret: 'x, hunter2', token_ulr: u}",
        "mcp_servers: [{nmae: s, token: hunter2, url: u}]",
        "mcp_servers: [{name: s, url: u, api_key hunter2}]",
        "mcp_servers: [{name: s, url: u, api_key:hunter2}]",
        '{"mcp_servers": [{"name": "s", "url": "u", "token": "hunter2"}]}',
        "mcp_servers: [{name: s, ulr: 'https://me:hunter2@h.invalid'}]",
        "shared: &k hunter2\n" + SERVER + "token: *k",
        STORE + "password: hunter2",
        STORE + "password: a: hunter2",
        STORE + "password: hunter2\n bad: indent",
        STORE + "url: postgresql://me:a/b@hunter2@h.invalid/db",
        "mcp_servers:\n  - token: a\n      hunter2: b",
        "lock_store: {type: redis, password: hunter2}",
        "action_endpoint:\n  url: https://hunter2@h.invalid",
        "action_endpoint:\n  url: https://h.invalid/?a=1&api_key=hunter2",
        ACTIONS + "headers:\n    Authorization: Basic hunter2",
        ACTIONS + "headers: {X-Api-Key: hunter2}",
        ACTIONS + "basic_auth: {username: me, password: hunter2}",
    ],
)
def test_no_format_prints_a_secret(tmp_path, capsys, endpoints):
    root = str(project(tmp_path, endpoints))
    for format in ("text", "json", "github", "sarif"):
        assert main(["check", root, "--strict", "--format", format]) == 1
        assert "hunter2" not in "".join(capsys.readouterr())


def test_generated_code_reads_the_variable_that_the_warning_names(tmp_path):
    endpoints = (
        "action_endpoint:\n  url: https://me:hunter2@h.invalid/\n"
        "  headers: {Authorization: Bearer hunter2}\n" + STORE + "password: hunter2\n"
    )
    analysis = analyse(ProjectPaths(project(tmp_path, endpoints)))
    code = "".join(emit(analysis.project).values())
    assert "hunter2" not in code
    variables = [
        "FLOWC_ACTION_ENDPOINT_URL_PASSWORD",
        "FLOWC_ACTION_ENDPOINT_HEADERS_AUTHORIZATION",
        "FLOWC_TRACKER_STORE_PASSWORD",
    ]
    for variable, warning in zip(variables, analysis.diagnostics, strict=True):
        assert variable in warning.message
        assert f"${{{variable}}}" in code


def test_what_only_looks_like_a_secret_is_left_alone(tmp_path):
    endpoints = (
        "model_groups: [{id: m, models: [{provider: openai, model: m, max_tokens: 9,"
        " prompt_cache_key: shop, content_payload_key: text, eos_token: END}]}]\n"
        "action_endpoint: {url: 'http://h.invalid:80/a@b?page=2', token_name: t}\n"
        + STORE
        + "password: ''\n"
    )
    assert analyse(ProjectPaths(project(tmp_path, endpoints))).diagnostics == []


@pytest.mark.parametrize(
    "parameter",
    [
        *(f"{key}: hunter2" for key in ("pwd", "pass", "auth", "accessToken", "master_key")),
        *(f"credentials: {value}" for value in ("hunter2", "[hunter2]", "{login: hunter2}")),
        "extra_headers: {x-functions-key: hunter2}",
    ],
)
def test_what_messages_mask_is_not_in_generated_code(tmp_path, capsys, parameter):
    endpoints = f"model_groups:\n- id: m\n  models:\n  - model: m\n    {parameter}\n"
    root = project(tmp_path, endpoints)
    assert "hunter2" not in "".join(emit(analyse(ProjectPaths(root)).project).values())
    main(["check", str(root)])
    printed = capsys.readouterr().out
    assert "literal-credential" in printed and "hunter2" not in printed
