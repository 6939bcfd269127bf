"""The cost of a turn, beside the peers and late in a conversation."""

import asyncio
import itertools
import sys
import time
from contextlib import AsyncExitStack, contextmanager
from importlib import import_module

from benchmarks import projects
from benchmarks.dialogue import SCRIPT, play
from benchmarks.figures import Faster, Figure, Within
from benchmarks.measuring import interleaved
from benchmarks.players import Database

ROUNDS = 21
# Dialogues a round: enough for each to be measured with warm processor caches.
DIALOGUES = {"with_flowc": 60, "by_hand": 60, "with_burr": 30, "with_langgraph": 6}

_conversations = map(str, itertools.count())


def memory(scratch):
    yield from _against_peers("A turn, in memory", scratch, None, burr=5, langgraph=40)


def sqlite(scratch):
    for mode in ("full", "normal"):
        measure = f"A turn, on SQLite, `synchronous={mode}`"
        yield from _against_peers(measure, scratch, mode, burr=3, langgraph=10)


def _against_peers(measure, scratch, synchronous, burr, langgraph):
    with _loop(scratch) as (run, start):

        def contender(player, dialogues):
            path = scratch / f"{player}-{synchronous}.db"
            send = start(player, synchronous and Database(path, synchronous))
            return lambda: _turn_cost(run, send, _new(dialogues))

        cost = interleaved(ROUNDS, {p: contender(p, n) for p, n in DIALOGUES.items()})
    ours = cost["with_flowc"]
    yield Figure(measure, ours, "Burr", cost["with_burr"], Faster(burr))
    yield Figure(measure, ours, "LangGraph", cost["with_langgraph"], Faster(langgraph))
    yield Figure(measure, ours, "by hand", cost["by_hand"], Within())


def late(scratch):
    """Each round plays the dialogue that ends with the turn in question."""
    stores = {"in memory": None, "on SQLite": Database(scratch / "late.db")}
    for where, database in stores.items():
        with _loop(scratch) as (run, start):
            send = start("with_flowc", database)

            def contender(turn, send=send):
                waiting = _new(1 + ROUNDS)
                run(_play_all(send, waiting * (turn // len(SCRIPT) - 1)))
                return lambda: _turn_cost(run, send, [waiting.pop()])

            cost = interleaved(ROUNDS, {turn: contender(turn) for turn in (1000, 50)})
        measure = f"A conversation's 1,000th turn, {where}"
        yield Figure(measure, cost[1000], "its 50th", cost[50], Within(1.1))


@contextmanager
def _loop(scratch):
    """Gives `run(coroutine)` and `start(player, database)`, on one event loop."""
    folder = projects.installed(projects.TRANSFER, scratch / "one/transfer")
    sys.path.append(str(folder))
    players = AsyncExitStack()

    def start(player, database):
        context = import_module(f"benchmarks.players.{player}").start(database)
        return runner.run(players.enter_async_context(context))

    with asyncio.Runner() as runner:
        try:
            yield runner.run, start
        finally:
            runner.run(players.aclose())


def _new(count):
    return list(itertools.islice(_conversations, count))


def _turn_cost(run, send, conversations):
    return run(_play_all(send, conversations)) / (len(conversations) * len(SCRIPT))


async def _play_all(send, conversations):
    """Returns the CPU time, of all threads and in the kernel too."""
    started = time.process_time()
    for conversation in conversations:
        await play(send, conversation)
    return time.process_time() - started
