from contextlib import AsyncExitStack

import pytest

from tests.runtime.engine.conftest import Chat
from tests.support.embeddings import EmbeddingServer, by_topics
from tests.support.projects import build
from tests.support.scripted_model import ScriptedModel

DOCUMENTS = {
    "docs/hours.txt": "Opening hours\n\nWe open at nine.\n\nThe café shuts at {{ 7 * 7 }} {name}.",
    "docs/pets/rules.TXT": "Dogs must be on a leash.",
    "docs/notes.md": "Dogs are not in this file.",
}
PROJECT = """
slots: {name: {type: text}}
responses: {utter_ask_name: [text: "Your name?"], utter_bye: [text: Bye.]}
flows:
  sign_up: {description: Sign up., steps: [collect: name, action: utter_bye]}
  pattern_search: {description: Search., steps: [action: action_trigger_search]}
model_groups:
  - {id: chat, models: [{provider: self-hosted, model: m, api_base: CHAT}], router: {num_retries: 0}}
  - {id: vectors, models: [{provider: self-hosted, model: e, api_base: VECTORS}]}
policies:
  - {name: EnterpriseSearchPolicy, llm: {model_group: chat}, SETTINGS}
"""
EMBEDDED = "embeddings: {model_group: vectors}"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FLOWC_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def embedder():
    with EmbeddingServer(by_topics("dog|puppy", "open|nine", "café|espresso")) as server:
        yield server


@pytest.fixture
def project(model, embedder):
    text = PROJECT.replace("CHAT", f'"{model.url}"').replace("VECTORS", f'"{embedder.url}"')
    return lambda settings="": text.replace("SETTINGS", settings)


@pytest.fixture
async def talk(tmp_path, project):
    async with AsyncExitStack() as stack:
        builds = iter(range(100))

        async def start(settings="", files=DOCUMENTS, **options):
            assistant = build(tmp_path / str(next(builds)), project(settings), files)
            return Chat(await stack.enter_async_context(assistant.open(**options)))

        yield start
