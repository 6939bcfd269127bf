"""A search over many passages, and compiling them."""

import os
import random
import sys
from functools import partial
from importlib import import_module
from unittest.mock import patch

import numpy

from benchmarks.builds import first_build
from benchmarks.figures import Figure
from benchmarks.measuring import FLOWC, EventLoop, interleaved, run
from flowc_runtime import SearchAndReply
from flowc_runtime.search.embeddings import Embedder

DIMENSIONS = 1536
_CONFIG = """\
policies:
  - name: EnterpriseSearchPolicy
    use_generative_llm: false
    embeddings: {provider: self-hosted, model: e, api_base: "http://127.0.0.1:9"}
"""
_FLOWS = "flows: {pattern_search: {description: x, steps: [action: action_trigger_search]}}"


def _text(chance, count):
    """Words as frequent as in a language: the nth has the weight 1/n."""
    return " ".join(f"w{int(20_000 ** chance.random())}x" for _ in range(count))


def _project(folder, passages):
    chance = random.Random(0)
    for name in ("docs", "data"):
        (folder / name).mkdir(parents=True)
    (folder / "config.yml").write_text(_CONFIG)
    (folder / "data/flows.yml").write_text(_FLOWS)
    for number in range(passages // 50):
        paragraphs = (_text(chance, 80) + "." for _ in range(50))
        (folder / f"docs/{number}.txt").write_text("\n\n".join(paragraphs))
    return folder


async def _embed(self, texts, attempts=1):
    """In place of the model's calls, which the figure leaves out."""
    return numpy.random.default_rng(0).random((len(texts), DIMENSIONS), numpy.float32)


def passages(scratch):
    projects = {n: _project(scratch / f"{n} passages", n) for n in (50, 2_500, 10_000)}
    cost = interleaved(5, {n: partial(first_build, it, scratch) for n, it in projects.items()})
    larger, smaller = cost[10_000] - cost[50], cost[2_500] - cost[50]
    yield Figure("Compiling 10,000 passages", larger, "2,500 passages", smaller)

    os.environ["FLOWC_CACHE_DIR"] = str(scratch / "cache")
    run(FLOWC, "compile", projects[10_000], "-o", scratch / "searching/library")
    sys.path.append(str(scratch / "searching"))
    chance = random.Random(1)
    with EventLoop() as loop, patch.object(Embedder, "embed", _embed):
        bot = loop.enter(import_module("library").assistant.open())

        def search():
            return loop.cpu_time(bot.send("ada", _text(chance, 12), commands=[SearchAndReply()]))

        cost = interleaved(41, {"search": search})
    measure = "A search of 10,000 passages, by words and meaning"
    yield Figure(measure, cost["search"])
