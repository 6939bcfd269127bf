import pytest

from flowc_runtime.models.providers import PROVIDERS
from flowc_runtime.net import retries
from tests.support.scripted_model import ScriptedModel


@pytest.fixture(autouse=True)
def no_provider(monkeypatch):
    """With no key, nothing is sent to a provider's own address."""
    for provider in PROVIDERS.values():
        for variable in (*provider.key_variables, *provider.base_variables):
            monkeypatch.delenv(variable, raising=False)
    monkeypatch.delenv("AZURE_API_VERSION", raising=False)
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)


@pytest.fixture(scope="package")
def model_server():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def model(model_server, monkeypatch, no_provider):
    """The scripted model, at which every `openai` model now points."""
    model_server.script()
    monkeypatch.setenv("OPENAI_BASE_URL", model_server.url)
    return model_server
