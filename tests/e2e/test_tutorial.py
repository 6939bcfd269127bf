"""Follows docs/tutorial.md from top to bottom.

A `console` block is typed, and each of its other lines must start a line of the output,
in order. A `yaml` block is the file that its first line names. A `diff` block is applied.
"""

import re
from pathlib import Path

from tests.support.scripted_model import ScriptedModel, call
from tests.support.shared import ROOT
from tests.support.terminal import shell

AGENT_SCRIPT = (
    "start flow choose_plant",
    call("look_up_plant", name="fern"),
    "A fern likes shade. Would you like one?",
    "continue agent",
    call("set_slot_plant", slot_value="fern"),
)


def test_the_tutorial_works_as_written(tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    with shell(tmp_path) as terminal, ScriptedModel(*AGENT_SCRIPT) as model:
        for role in ("AUTHOR", "COMMITTER"):
            terminal.run(f"export GIT_{role}_NAME=reader GIT_{role}_EMAIL=reader@example.com")
        for language, block in re.findall(r"^```(\w*)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
            folder = Path(terminal.run("pwd")[1].strip())
            if language == "yaml":
                path = folder / block.splitlines()[0].removeprefix("# ")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(block, "utf-8")
            elif language == "diff":
                patch(folder, block)
            else:
                assert language == "console"
                if "OPENAI_API_KEY" in block:
                    terminal.run(f"export OPENAI_BASE_URL={model.url}")
                for exchange in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                    play(terminal, *exchange.splitlines())
    assert not model.replies
    assert any("likes_shade" in result for result in model.results())


def patch(folder, diff):
    header, *lines = diff.splitlines(keepends=True)
    path = folder / header.removeprefix("--- ").strip()
    old, new = ("".join(x[1:] for x in lines if x[0] != sign) for sign in "+-")
    text = path.read_text("utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), "utf-8")


def play(terminal, command, *shown):
    typed = "".join(f"{line[5:]}\n" for line in shown if line.startswith("you> "))
    status, output = terminal.run(command, typed)
    story = f"$ {command}\n{output}"
    fails = any(re.match(r"error|\d+ failed", line) for line in shown)
    assert status == fails, story
    printed = iter(output.splitlines())
    for line in shown:
        if line != "...":
            found = any(each.lstrip("= ").startswith(line.lstrip("= ")) for each in printed)
            assert found, f"{story}\nlacks: {line}"
