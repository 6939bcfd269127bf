"""A long build shows progress on a terminal, and no other build does."""

import os
import re
import select
import sys

import pytest

from flowc import analysis, progress
from flowc.cli import main
from tests.support.projects import write_project

pty = pytest.importorskip("pty")

PROJECT = """
responses:
  utter_hi: [{text: Hello}]
flows:
  greet: {description: says hello, steps: [{action: utter_hi}]}
"""


class Terminal:
    def __init__(self, screen, stream):
        self._screen, self._stream, self._shown = screen, stream, ""

    def wait_for(self, text):
        while text not in self._shown:
            assert select.select([self._screen], [], [], 30)[0], self._shown
            self._shown += os.read(self._screen, 4096).decode()

    def run(self, command):
        """All that the command writes to standard error."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "stderr", self._stream)
            assert main(command) == 0
        print("<end>", end="", file=self._stream, flush=True)
        self.wait_for("<end>")
        return self._shown.removesuffix("<end>")


@pytest.fixture
def terminal():
    screen, device = pty.openpty()
    with open(device, "w") as stream:
        yield Terminal(screen, stream)
    os.close(screen)


@pytest.fixture(params=["check", "compile", "graph"])
def command(request, tmp_path):
    write_project(tmp_path / "project", PROJECT)
    output = ["-o", str(tmp_path / "bot")] if request.param == "compile" else []
    return [request.param, str(tmp_path / "project"), *output]


def test_a_long_build_shows_progress_and_erases_it(terminal, command, monkeypatch):
    def check_until_progress_shows(project):
        terminal.wait_for("Checking the project... ")
        return []

    monkeypatch.setattr(analysis, "check", check_until_progress_shows)
    monkeypatch.setattr(progress, "PERIOD", 0.05)
    shown = terminal.run(command)
    assert re.match(r"\rChecking the project\.\.\. \d+\.\ds\r", shown)
    *_, last, blank, end = shown.split("\r")
    assert (blank, end) == (" " * len(last), "")


def test_a_short_build_shows_none(terminal, command, monkeypatch):
    monkeypatch.setattr(progress, "PERIOD", 3600)
    assert terminal.run(command) == ""


def test_a_pipe_gets_none(command, monkeypatch, capfd):
    monkeypatch.setattr(progress, "PERIOD", 0)
    assert main(command) == 0
    assert capfd.readouterr().err == ""
