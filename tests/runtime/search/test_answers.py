import pytest
from starlette.responses import Response

from flowc_runtime import SearchAndReply, SetSlot, StartFlow
from flowc_runtime.search import embeddings
from tests.runtime.search.conftest import DOCUMENTS, EMBEDDED

pytestmark = pytest.mark.anyio

SEARCH = SearchAndReply()


async def test_offline_the_best_passage_is_said_as_it_is(talk):
    chat = await talk(offline=True)
    assert await chat(SEARCH, text="When do you open?") == ["Opening hours\nWe open at nine."]
    assert await chat(SEARCH, text="And the cafe?") == ["The café shuts at {{ 7 * 7 }} {name}."]
    assert await chat(SEARCH, text="Is there parking?") == ["no_relevant_answer_found"]
    assert await chat("Are dogs welcome?") == ["Dogs must be on a leash."]  # no flow fits


async def test_the_model_answers_from_the_passages_and_none_is_a_template(talk, model):
    model.script("At {{ 6 * 7 }} {name}.")
    chat = await talk()
    assert await chat(SEARCH, text="When does the café shut?") == ["At {{ 6 * 7 }} {name}."]
    assert "shuts at {{ 7 * 7 }} {name}" in model.prompts[0] and "leash" not in model.prompts[0]
    assert chat.events("search", "passages")[0][0]["source"] == "docs/hours.txt"


async def test_a_projects_prompt_gets_the_documented_variables(talk, model):
    model.script("Yes.")
    prompt = (
        "{{ docs[0].text }}|{{ docs[0].metadata.source }}|{{ slots[0].name }}={{ slots[0].value }}"
        "|{{ current_conversation }}|{{ current_datetime.tzinfo }}|{{ check_relevancy }}"
    )
    settings = "prompt_template: p.jinja2, max_history: 1, timezone: Asia/Tokyo"
    chat = await talk(settings, DOCUMENTS | {"p.jinja2": prompt})
    await chat.bot.set_slots("ada", {"name": "Ada"})
    await chat(SEARCH, text="dogs?")
    assert model.prompts == [
        "Dogs must be on a leash.|docs/pets/rules.TXT|name=Ada|USER: dogs?|Asia/Tokyo|False"
    ]


async def test_citations_are_numbered_by_first_use(talk, model):
    model.script("Nine [2]. A leash [1][9]. Nine [2].")
    chat = await talk("citation_enabled: true")
    assert await chat(SEARCH, text="dogs leash, nine?") == [
        "Nine [1]. A leash [2]. Nine [1].\nSources:\n[1] docs/hours.txt\n[2] docs/pets/rules.TXT"
    ]


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("[NO_RAG_ANSWER]", "no_relevant_answer_found"),
        (" ", "internal_error_rasa"),
        (Response(status_code=500), "internal_error_rasa"),
    ],
)
async def test_a_failed_answer_ends_in_its_pattern_and_the_flow_goes_on(talk, model, reply, said):
    model.script(reply, "On a leash.")
    chat = await talk("check_relevancy: true")
    await chat(StartFlow("sign_up"))
    assert await chat(SEARCH, text="dogs?") == [said, "ask_name"]
    assert "[NO_RAG_ANSWER]" in model.prompts[0]
    assert (await chat(SEARCH, text="dogs?"))[0] == "On a leash."


async def test_the_question_of_going_back_follows_an_answer(talk):
    chat = await talk(offline=True)
    await chat(StartFlow("sign_up"))
    asked = ["Dogs must be on a leash.", "ask_continue_interrupted_flow_confirmation"]
    assert await chat(SEARCH, text="dogs?") == asked
    assert await chat(SEARCH, text="dogs?") == asked
    assert await chat(SetSlot("continue_interrupted_flow_confirmation", True)) == ["ask_name"]
    answered = await chat(SEARCH, SetSlot("name", "Ada"), text="dogs?")
    assert answered[:2] == ["Dogs must be on a leash.", "bye"]


async def test_a_stored_answer_is_sent_with_no_model(talk, model):
    faq = {
        "docs/faq.txt": "Q: Are dogs allowed?\r\nA: Yes.\r\n\r\nCats too.\r\nQ: Cats?\r\nA: No dogs."
    }
    chat = await talk("use_generative_llm: false", faq)
    assert await chat(SEARCH, text="dogs") == ["Yes.\n\nCats too."]
    assert not model.requests


async def test_with_no_documents_there_is_no_knowledge_base(talk):
    chat = await talk(files={})
    assert await chat(SEARCH, text="dogs?") == ["no_knowledge_base"]


async def test_meaning_finds_what_words_miss_and_words_serve_while_it_is_down(talk, embedder):
    chat = await talk(f"use_generative_llm: false, max_messages_in_query: 1, {EMBEDDED}")
    assert await chat(SEARCH, text="my puppy") == ["Dogs must be on a leash."]
    embedder.down = True
    assert await chat(SEARCH, text="my puppy") == ["no_relevant_answer_found"]
    assert await chat(SEARCH, text="leash") == ["Dogs must be on a leash."]
    embedder.down = False
    assert await chat(SEARCH, text="my puppy") == ["Dogs must be on a leash."]


async def test_passages_are_embedded_in_batches_and_once(talk, embedder, monkeypatch):
    monkeypatch.setattr(embeddings, "BATCH", 2)
    settings = f"use_generative_llm: false, {EMBEDDED}"
    await (await talk(settings))(SEARCH, text="puppy")
    assert list(map(len, embedder.batches)) == [2, 1, 1]
    embedder.batches.clear()
    await (await talk(settings, DOCUMENTS | {"docs/new.txt": "New."}))(SEARCH, text="puppy")
    assert embedder.batches == [["New."], ["puppy"]]


async def test_a_cache_that_cannot_be_used_costs_only_the_calls(talk, tmp_path, caplog):
    (tmp_path / "cache").write_text("not a folder")
    chat = await talk(f"use_generative_llm: false, {EMBEDDED}")
    assert await chat(SEARCH, text="puppy") == ["Dogs must be on a leash."]
    assert "cannot be cached" in caplog.text


RETRIEVER = """
from rasa.core.information_retrieval import InformationRetrieval, SearchResult, SearchResultList
from rasa.utils.endpoints import EndpointConfig

class Store(InformationRetrieval):
    def connect(self, config: EndpointConfig):
        self.shelf = config.kwargs["shelf"]

    async def search(self, query, tracker_state, threshold=0.0):
        if "crash" in query:
            raise OSError("the store is down")
        near = self.embeddings.embed_query(query)[0]
        text = f"{self.shelf} {tracker_state['sender_id']} {threshold}"
        return SearchResultList([SearchResult(text, {})] if near else [], {})
"""


async def test_a_projects_own_class_searches(talk, project, monkeypatch):
    monkeypatch.setenv("SHELF", "top")
    groups = project().partition("model_groups:")[2].partition("policies:")[0]
    files = {
        "stores/mine.py": RETRIEVER,
        "endpoints.yml": f"model_groups:{groups}vector_store:\n  shelf: ${{SHELF}}\n",
    }
    store = "vector_store: {type: stores.mine.Store, threshold: 0.5}"
    chat = await talk(f"{store}, max_messages_in_query: 1, {EMBEDDED}", files, offline=True)
    assert await chat(SEARCH, text="crash") == ["internal_error_rasa"]
    assert await chat(SEARCH, text="parking") == ["no_relevant_answer_found"]
    assert await chat(SEARCH, text="puppy") == ["top ada 0.5"]
