"""`[tool.flowc.servers.NAME] command`, from the settings to a bundle."""

import pytest

from flowc.analysis import analyse
from flowc.bundle import plan
from flowc.diagnostics.text import render_text
from flowc.load import ProjectPaths
from tests.support.projects import write_project

FLOW = """
flows:
  ping:
    description: ping the shop
    steps: [{call: ping, mcp_server: shop, mapping: {input: [], output: []}}]
"""


def project(root, settings, files=None):
    settings = f"[tool.flowc.servers.shop]\n{settings}"
    return ProjectPaths(write_project(root, FLOW, {"pyproject.toml": settings, **(files or {})}))


def errors(paths):
    return [d for d in analyse(paths).diagnostics if d.severity == "error"]


@pytest.mark.parametrize(
    "endpoints",
    [
        None,
        "",
        "mcp_servers:",
        "mcp_servers: [{name: other, url: 'http://h.invalid'}]",
        "mcp_servers: [{name: shop}]",
        "mcp_servers: [{name: shop, type: stdio}]",
        "mcp_servers: [{name: shop, url: '${SHOP_URL}', type: http}]",
    ],
)
def test_such_a_server_needs_no_address(tmp_path, endpoints):
    files = {} if endpoints is None else {"endpoints.yml": endpoints}
    paths = project(tmp_path, "command = ['shop', '--token', '${T}']\nenv = ['KEY']", files)
    assert errors(paths) == []
    server = analyse(paths).project.servers["shop"].config
    assert (server.url, server.command, server.env) == ("", ("shop", "--token", "${T}"), ("KEY",))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("command = 'python shop.py'", "a list of the program and its arguments"),
        ("command = []", "a list of the program and its arguments"),
        ("command = ['shop', '--api-key', 'sk-123']", "must come from the environment"),
        ("command = ['shop', '--token=sk-123']", "must come from the environment"),
        ("command = ['shop', 'postgres://ada:sk-123@db/x']", "must come from the environment"),
        ("command = ['shop']\nenv = {KEY = 'sk-123'}", "names of environment variables"),
        ("command = ['shop']\nenv = ['${KEY}']", "only the name of an environment variable"),
    ],
)
def test_one_mistake_gives_one_error(tmp_path, settings, message):
    [error] = errors(paths := project(tmp_path, settings))
    if "environment" in message and "env =" not in settings:
        assert "sk-123" not in render_text([error], analyse(paths).sources)
    assert error.span.file == "pyproject.toml" and message in error.message


@pytest.mark.parametrize(
    ("command", "taken"),
    [
        (["python", "shop.py", "."], ["prices.json", "shop.py", "stock.py"]),
        (["python", "-m", "shop"], ["prices.json", "shop.py", "stock.py"]),
        (["python", "./servers/main.py"], ["servers/helper.py", "servers/main.py"]),
        (["npx", "some-server", "prices.json"], ["prices.json"]),
    ],
)
def test_a_bundle_takes_what_the_command_runs(tmp_path, command, taken):
    files = {
        "shop.py": "import mcp, stock",
        "stock.py": "open('prices.json')",
        "prices.json": "{}",
        "servers/main.py": "import helper",
        "servers/helper.py": "",
        "unused.py": "",
    }
    bundle = plan(project(tmp_path, f"command = {command}", files), "assistant")
    assert bundle.taken == taken
    assert "missing-dependency" not in {d.code.name for d in bundle.analysis.diagnostics}
