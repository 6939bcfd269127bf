"""Finding flows by meaning; and, with a real embedding model, how often search is right."""

import json
import math
import os
import random

import pytest
import yaml

from flowc_runtime import SearchAndReply
from flowc_runtime.search import meanings, words
from tests.support.embeddings import EmbeddingServer, mini_lm
from tests.support.projects import build
from tests.support.shared import ROOT

pytestmark = pytest.mark.anyio


def shop(folder, flows, passages, most, model, embedder):
    embeddings = {"embeddings": {"model_group": "vectors"}} if embedder else {}
    chat = {"llm": {"model_group": "chat"}}
    generator = {"prompt_template": "p.jinja2", "flow_retrieval": {"num_flows": most} | embeddings}
    groups = {"chat": model.url, "vectors": (embedder or model).url}
    search = {"description": "Search.", "steps": [{"action": "action_trigger_search"}]}
    steps = [{"action": "utter_done"}]
    files = {
        "data/flows.yml": {
            "flows": {id: {"description": text, "steps": steps} for id, text in flows.items()}
            | {"pattern_search": search}
        },
        "domain.yml": {"responses": {"utter_done": [{"text": "Done."}]}},
        "config.yml": {
            "pipeline": [{"name": "CompactLLMCommandGenerator", **chat, **generator}],
            "policies": [{"name": "EnterpriseSearchPolicy", **chat, **embeddings}],
        },
        "endpoints.yml": {
            "model_groups": [
                {"id": id, "models": [{"provider": "self-hosted", "model": id, "api_base": url}]}
                for id, url in groups.items()
            ]
        },
    }
    texts = {name: json.dumps(data) for name, data in files.items()}
    texts["p.jinja2"] = "{{ available_flows | map(attribute='name') | join(' ') }}"
    return build(folder, files=texts | {f"docs/{id}.txt": text for id, text in passages.items()})


async def test_a_flow_is_found_by_meaning_and_by_words_while_that_is_down(
    tmp_path, model, embedder
):
    flows = {"a": "Order an espresso.", "b": "Ask when we open.", "walk": "Walk a dog."}
    model.script(otherwise="cannot handle")
    async with shop(tmp_path, flows, {}, 1, model, embedder).open() as bot:
        await bot.send("ada", "my puppy is restless")
        embedder.down = True
        await bot.send("bob", "are you open?")
    assert model.prompts == ["walk", "b"]


@pytest.mark.skipif(
    not os.environ.get("FLOWC_TEST_EMBEDDINGS"), reason="FLOWC_TEST_EMBEDDINGS is not set"
)
async def test_how_often_the_right_one_is_among_the_first_five(tmp_path, model, monkeypatch):
    rows = yaml.safe_load((ROOT / "tests/fixtures/questions.yml").read_text())
    flows, passages = ({id: row[at] for id, row in rows.items()} for at in (0, 1))
    model.script(otherwise="cannot handle")
    found = {}
    with EmbeddingServer(mini_lm()) as server:
        ways = {"words": (None, 1), "meaning": (server, 0), "both": (server, meanings.WORDS_WEIGHT)}
        for way, (embedder, weight) in ways.items():
            monkeypatch.setattr(meanings, "WORDS_WEIGHT", weight)
            right = found[way] = {"passages": 0, "flows": 0}
            async with shop(tmp_path / way, flows, passages, 5, model, embedder).open() as bot:
                for id, (_, _, question) in rows.items():
                    await bot.send(f"flow {id}", question)
                    right["flows"] += id in model.prompts[-1].split()
                    reply = await bot.send(id, question, commands=[SearchAndReply()])
                    [hits] = (e["passages"] for e in reply.events if e["event"] == "search")
                    right["passages"] += f"docs/{id}.txt" in [hit["source"] for hit in hits]
    print(f"\nOf {len(rows)} questions: {found}")
    assert all(found["both"][kind] > found["words"][kind] for kind in ("passages", "flows"))


def test_a_large_index_takes_a_short_cut_to_the_same_five(monkeypatch):
    chance = random.Random(0)

    def text(count):
        return " ".join(f"w{int(5000 ** chance.random())}x" for _ in range(count))

    def best(question, context):
        scores = index.scores(question, context)
        return sorted(scores, key=scores.get)[-5:], sum(scores.values())

    index = words.WordIndex((at, text(80).split()) for at in range(3000))
    queries = [(text(12), text(80)) for _ in range(10)]
    quick = [best(*query) for query in queries]
    monkeypatch.setattr(words, "_MOST_MATCHES", math.inf)
    for query, (five, total) in zip(queries, quick, strict=True):
        exact, whole_total = best(*query)
        assert five == exact and total < whole_total
