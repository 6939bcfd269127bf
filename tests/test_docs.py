"""The manual says what the product does. The tutorial has a test of its own."""

import ast
import asyncio
import re
import shlex

import pytest

from flowc.cli import COMMANDS, build_parser, main
from tests.support.example import EXAMPLE
from tests.support.projects import compile_to, write_project
from tests.support.shared import ROOT

PAGES = [ROOT / "README.md", EXAMPLE / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = text_of(ROOT / "README.md")
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme]


@each_page
def test_every_command_shown_is_one_that_flowc_takes(page):
    parser = build_parser(*COMMANDS)
    for block in blocks(page, "(?:sh|console|yaml)"):
        for line in re.findall(r"^\s*(?:\$ |- run: )?flowc (\w[^>|&\n]*)", block, re.MULTILINE):
            assert parser.parse_args(shlex.split(line, comments=True)).run


def test_the_readmes_first_screen_is_real(tmp_path, monkeypatch, capsys):
    readme = ROOT / "README.md"
    domain = """
    slots: {amount: {type: float}, ok: {type: bool}}
    actions: [action_send_money]
    responses:
      utter_ask_amount: [text: "How much?"]
      utter_too_much: [text: Too much.]
      utter_ask_ok: [text: "Send {amount}?"]
    """
    flows, guarantees = blocks(readme, "yaml")
    slip, proof, conversation = blocks(readme, "text")
    files = {"data/flows.yml": flows, "guarantees.yml": guarantees}
    project = write_project(tmp_path / "project", domain, files)
    package = compile_to(project, tmp_path / "compiled")
    assert blocks(readme, "python")[0] in text_of(package / "flows/pay.py")

    monkeypatch.chdir(project)
    for command, edited, status, shown in (
        ("check", flows.replace("slots.amount", "slots.amuont"), 1, slip),
        ("verify", flows, 0, proof),
        ("verify", flows.replace("100", "1000"), 1, conversation),
    ):
        write_project(project, files={"data/flows.yml": edited})
        assert main([command]) == status
        assert shown in "".join(capsys.readouterr())


def test_the_readmes_commands_work_in_a_new_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [shlex.split(line, comments=True) for line in blocks(PAGES[0], "sh")[1].splitlines()]
    for program, *arguments in lines:
        if program == "cd":
            monkeypatch.chdir(*arguments)
        elif program == "flowc" and arguments != ["chat"]:
            assert main(arguments) == 0
    assert (tmp_path / "my_assistant/dist/assistant/pyproject.toml").exists()


def test_the_python_api_example_runs(tmp_path, monkeypatch):
    compile_to(EXAMPLE, tmp_path / "shop")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    source = blocks(ROOT / "docs/python-api.md", "python")[0]
    names = {}
    code = compile(source, "python-api.md", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    asyncio.run(eval(code, names))
    assert names["reply"].slots.bike == "city"
