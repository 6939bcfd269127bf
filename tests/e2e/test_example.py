"""The bike shop, as the README presents it."""

import json
import shutil
import subprocess
import sys

import pytest

from flowc.cli import main
from tests.support.example import EXAMPLE, services
from tests.support.projects import compile_to
from tests.support.scripted_model import ScriptedModel
from tests.support.shared import ROOT

ALONE = """
import asyncio, json, sys
from flowc_runtime import SetSlot, StartFlow
from shop import assistant

async def talk(url):
    addresses = {"shop": url + "/mcp", "workshop": url + "/workshop"}
    async with assistant.open(addresses=addresses) as bot:
        await bot.send("ada", commands=[StartFlow("rent_bike"), SetSlot("days", 2)])
        offer = await bot.send("ada", "/SetSlots(bike=city)")
        done = await bot.send("ada", offer.messages[0].buttons[0].payload)
        return [offer.messages[0].text, done.messages[0].response]

said = asyncio.run(talk(sys.argv[1]))
print(json.dumps({"said": said, "modules": list(sys.modules)}))
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return compile_to(EXAMPLE, tmp_path_factory.mktemp("build") / "shop")


@pytest.fixture(scope="module")
def url():
    with services() as address:
        yield address


def test_it_is_clean_under_strict_and_passes_its_own_tests():
    assert main(["check", "--strict", str(EXAMPLE)]) == 0
    assert main(["test", str(EXAMPLE)]) == 0


def test_the_demo_shows_every_part(package):
    demo = [sys.executable, EXAMPLE / "demo.py", package]
    shown = subprocess.check_output(demo, text=True, encoding="utf-8", timeout=300)
    for part in (
        "The model is scripted",
        "We rent bikes for 1 to 14 days.",
        "One electric bike for 3 days comes to €84.",
        "The reference is B101.",
        "You're on the harbour tour.",
        "work_out_refund(",
        "We can fix the chain for €25",
    ):
        assert part in shown
    assert shown.index("you  yes") < shown.index("· cancel_booking(")
    proved, broken = shown.split("Now in a copy")
    assert "2 guarantees: 2 proved" in proved
    assert "broken  reserve_what_was_confirmed" in broken
    page = (ROOT / "docs/guarantees.md").read_text(encoding="utf-8")
    assert page.partition("```text\n")[2].partition("```")[0] in broken


def test_given_an_endpoint_the_demo_asks_it(package, monkeypatch):
    with ScriptedModel("start flow opening_hours") as model:
        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        demo = [sys.executable, EXAMPLE / "demo.py", package, "--live"]
        done = subprocess.run(demo, check=False, capture_output=True, encoding="utf-8", timeout=300)
    assert "rent a bike\n  bot  We're open every day" in done.stdout
    assert (done.returncode, len(model.requests)) == (1, 2), "it stops when the model fails"


def test_copied_alone_the_package_talks_without_the_compiler(package, url, tmp_path):
    shutil.copytree(package, tmp_path / "shop")
    output = subprocess.check_output([sys.executable, "-c", ALONE, url], cwd=tmp_path, timeout=300)
    result = json.loads(output)
    assert result["said"] == [
        "One city bike for 2 days comes to €24. Shall I reserve it?",
        "utter_bike_reserved",
    ]
    assert not {"yaml", "lark", "black", "flowc", "flowc_grammar"} & set(result["modules"])


def test_its_lock_matches_its_server(url, monkeypatch):
    monkeypatch.setenv("FLOWC_MCP_SHOP_URL", f"{url}/mcp")
    assert main(["lock", "--check", str(EXAMPLE)]) == 0


def test_a_renamed_parameter_fails_the_lock_and_then_the_build(tmp_path, monkeypatch, capsys):
    project = shutil.copytree(EXAMPLE, tmp_path / "shop")
    server = project / "services/shop.py"
    code = server.read_text(encoding="utf-8")
    server.write_text(code.replace("book_tour(tour:", "book_tour(route:"), encoding="utf-8")
    with services(project) as address:
        monkeypatch.setenv("FLOWC_MCP_SHOP_URL", f"{address}/mcp")
        assert main(["lock", "--check", str(project)]) == 1
        assert "parameter `tour` is gone, `route` is new" in "".join(capsys.readouterr())
        assert main(["lock", str(project)]) == 0
    capsys.readouterr()

    assert main(["check", "--format", "json", str(project)]) == 1
    (error,) = json.loads(capsys.readouterr().out)["diagnostics"]
    line = (project / error["file"]).read_text().splitlines()[error["line"] - 1]
    assert "param: tour" in line
