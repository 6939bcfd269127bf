"""Public test suites, read in place."""

import socket

import pytest
import yaml

from flowc.cli import main
from flowc.testing.loading import load_suite
from tests.support.projects import resolved
from tests.support.shared import CORPUS, SHARED, SOUND_PROJECTS, needs_shared

pytestmark = needs_shared


def cases_under(folder):
    texts = (path.read_text("utf-8") for path in folder.rglob("*.y*ml"))
    return sum(len(yaml.safe_load(text)["test_cases"]) for text in texts if "test_cases:" in text)


@pytest.mark.parametrize("project", ["appointment-booking", "calm-demo"])
def test_every_conformance_case_passes(project, monkeypatch, capsys):
    reached = []

    def refuse(*address, **_):  # the addresses in these projects are not ours
        reached.append(address)
        raise OSError("no network in this test")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    cases = SHARED / "conformance" / project
    status = main(["test", str(CORPUS / project), "--tests", str(cases)])
    out = capsys.readouterr().out
    assert status == 0, out
    assert f"\n{cases_under(cases)} passed in" in out
    assert reached == []


@pytest.mark.parametrize("project", SOUND_PROJECTS)
def test_every_test_file_loads(project):
    suite = load_suite(resolved(CORPUS / project))
    assert suite.diagnostics == []
    assert len(suite.cases) == cases_under(CORPUS / project)
