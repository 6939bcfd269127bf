import os
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.runtime.a2a.support import Tailor
from tests.support import a2a_agent
from tests.support.servers import Server

_OLD_PYTHON = Path(__file__).parents[3] / ".venv-a2a03/bin/python"


@pytest.fixture(scope="session")
def _http():
    with httpx.Client(timeout=60) as http:
        yield http


@pytest.fixture(scope="session")
def _current_url():
    with Server(a2a_agent.create_app()) as server:
        yield server.url


@pytest.fixture(scope="session")
def legacy_python():
    python = Path(os.environ.get("FLOWC_A2A03_PYTHON", _OLD_PYTHON))
    if not python.exists():
        pytest.skip("no a2a-sdk 0.3: run `make test`, or set FLOWC_A2A03_PYTHON")
    return python


@pytest.fixture(scope="session")
def _legacy_url(legacy_python):
    command = [legacy_python, "-I", a2a_agent.__file__]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        url = process.stdout.readline().strip()
        assert url, "the 0.3 agent did not start"
        yield url


@pytest.fixture
def tailor(_current_url, _http):
    agent = Tailor(_current_url, False, _http)
    yield agent
    agent.set(released=True)


@pytest.fixture(params=["current", "legacy"])
def any_tailor(request, _http):
    """The tailor on each version of the SDK."""
    url = request.getfixturevalue(f"_{request.param}_url")
    agent = Tailor(url, request.param == "legacy", _http)
    yield agent
    agent.set(released=True)


@pytest.fixture
def port():
    """A port of ours on which nothing listens yet."""
    server = Server()
    yield server
    server.__exit__()
