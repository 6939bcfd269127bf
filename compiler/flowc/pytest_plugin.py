"""Fixtures for testing a flowc project with pytest and syrupy.

pytest imports this in every run, so the compiler is imported only inside fixtures.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from flowc.build import Build
    from flowc_runtime import Assistant, Command, Event

    Said = str | Command | tuple[str, Sequence[Command]]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("flowc_project", "the flowc project's folder, relative to the rootdir")


@pytest.fixture(scope="module")
def flowc_project(request: pytest.FixtureRequest) -> Path:
    """The project's folder: the ini option of this name, or the nearest above the test."""
    from flowc.load.files import project_parts

    root = request.config.rootpath
    if given := request.config.getini("flowc_project"):
        return Path(root, given)
    return next((folder for folder in request.path.parents if all(project_parts(folder))), root)


@pytest.fixture(scope="module")
def _flowc_build(flowc_project: Path) -> Iterator["Build"]:
    from flowc.analysis import analyse
    from flowc.build import Build
    from flowc.diagnostics.text import render_text
    from flowc.load import ProjectPaths

    analysis = analyse(ProjectPaths(Path(flowc_project).absolute()))
    if errors := [each for each in analysis.diagnostics if each.severity == "error"]:
        text = render_text(errors, analysis.sources)
        pytest.fail(f"{flowc_project} does not compile\n\n{text}", pytrace=False)
    with Build(analysis.project) as build:
        yield build


@pytest.fixture(scope="module")
def assistant(_flowc_build: "Build") -> "Assistant[Any]":
    """The project, compiled and imported."""
    return _flowc_build.assistant


@pytest.fixture
def generated_code(_flowc_build: "Build") -> dict[str, str]:
    """The generated Python by path, less the source map, search index and defaults."""
    from flowc.emit import SEARCH, SOURCE_MAP
    from flowc.emit.symbols import DEFAULTS

    return {
        path: text
        for path, text in sorted(_flowc_build.files.items())
        if text and path.partition("/")[0] not in (SOURCE_MAP, SEARCH, DEFAULTS)
    }


@pytest.fixture
def conversation(_flowc_build: "Build", flowc_project: Path) -> Callable[..., str]:
    """Holds a new conversation, and returns its transcript.

    Each message is a text, a command, or a text with its list of commands. Keywords go
    to `Assistant.open`, but for `slots`, to start with, and `details`.
    """
    import asyncio

    from flowc.env_file import env_file
    from flowc_runtime import Command
    from flowc_runtime.chat.transcript import transcript

    async def talk(
        messages: Sequence["Said"], slots: dict[str, Any] | None, options: dict[str, Any]
    ) -> list["Event"]:
        events = []
        async with _flowc_build.assistant.open(**options) as bot:
            if slots:
                await bot.set_slots("test", slots)
            for said in messages:
                if isinstance(said, Command):
                    said = (repr(said), [said])
                text, commands = (said, None) if isinstance(said, str) else said
                events += (await bot.send("test", text, commands=commands)).events
        return events

    def hold(
        *messages: "Said",
        slots: dict[str, Any] | None = None,
        details: bool = False,
        **options: Any,
    ) -> str:
        repeatable = {
            "store": "memory://",
            "seed": 0,
            "health_check": False,
            "offline": "model" not in options,
        }
        with chdir(flowc_project), env_file(Path()):  # actions open files by relative path
            events = asyncio.run(talk(messages, slots, repeatable | options))
        return "\n".join(transcript(events, details=details))

    return hold
