"""The cost of a turn, beside the peers and late in a conversation."""

import itertools
import shutil
import sys
from importlib import import_module

from benchmarks import projects
from benchmarks.dialogue import SCRIPT, play
from benchmarks.figures import Figure, as_fast
from benchmarks.measuring import EventLoop, interleaved
from benchmarks.players import Database

ROUNDS = 21
# Dialogues a round: enough for each to be measured with warm processor caches.
DIALOGUES = {"with_flowc": 60, "by_hand": 60, "with_burr": 60, "with_langgraph": 6}

_GUARANTEES = """\
guarantees:
  as_confirmed: {before: utter_sent, confirmed: {by: confirmed, values: [recipient, amount]}}
  above_zero: {before: utter_sent, requires: slots.amount > 0}
  asked_who: {before: utter_sent, after: utter_ask_recipient}
"""

_conversations = map(str, itertools.count())


def memory(scratch):
    yield from _against_peers("A turn, in memory", scratch, None)


def sqlite(scratch):
    for mode in ("full", "normal"):
        measure = f"A turn, on SQLite, `synchronous={mode}`"
        yield from _against_peers(measure, scratch, mode)


def _against_peers(measure, scratch, synchronous):
    with EventLoop() as loop:

        def contender(player, dialogues):
            path = scratch / f"{player}-{synchronous}.db"
            send = _start(loop, scratch, player, synchronous and Database(path, synchronous))
            return lambda: _turn_cost(loop, send, _new(dialogues))

        cost = interleaved(ROUNDS, {p: contender(p, n) for p, n in DIALOGUES.items()})
    ours = cost["with_flowc"]
    yield Figure(measure, ours, "Burr", cost["with_burr"], as_fast)
    yield Figure(measure, ours, "LangGraph", cost["with_langgraph"], as_fast)
    yield Figure(measure, ours, "by hand", cost["by_hand"])


def journal(scratch):
    for mode in ("full", "normal"):
        yield _journal(scratch, mode)


def _journal(scratch, mode):
    with EventLoop() as loop:

        def contender(kept):
            database = Database(scratch / f"journal-{mode}-{kept}.db", mode)
            send = _start(loop, scratch, "with_flowc", database, journal=kept)
            return lambda: _turn_cost(loop, send, _new(DIALOGUES["with_flowc"]))

        cost = interleaved(ROUNDS, {kept: contender(kept) for kept in (True, False)})
    measure = f"A turn with a journal, `synchronous={mode}`"
    return Figure(measure, cost[True], "one without", cost[False])


def guarantees(scratch):
    project = shutil.copytree(projects.TRANSFER, scratch / "with guarantees")
    (project / "guarantees.yml").write_text(_GUARANTEES)
    projects.installed(project, scratch / "one/guaranteed")
    with EventLoop() as loop:

        def contender(package):
            send = _start(loop, scratch, "with_flowc", None, package=package)
            return lambda: _turn_cost(loop, send, _new(DIALOGUES["with_flowc"]))

        cost = interleaved(ROUNDS, {it: contender(it) for it in ("guaranteed", "transfer")})
    measure = "A turn with three guarantees, in memory"
    yield Figure(measure, cost["guaranteed"], "one with none", cost["transfer"])


def late(scratch):
    yield _late("in memory", scratch, None)
    yield _late("on SQLite", scratch, Database(scratch / "late.db"))


def _late(where, scratch, database):
    """Each round plays the dialogue that ends with the turn in question."""

    def contender(turn):
        waiting = _new(1 + ROUNDS)
        _turn_cost(loop, send, waiting * (turn // len(SCRIPT) - 1))
        return lambda: _turn_cost(loop, send, [waiting.pop()])

    with EventLoop() as loop:
        send = _start(loop, scratch, "with_flowc", database)
        cost = interleaved(ROUNDS, {turn: contender(turn) for turn in (1000, 50)})
    measure = f"A conversation's 1,000th turn, {where}"
    return Figure(measure, cost[1000], "its 50th", cost[50])


def _start(loop, scratch, player, database, **options):
    folder = projects.installed(projects.TRANSFER, scratch / "one/transfer")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    return loop.enter(import_module(f"benchmarks.players.{player}").start(database, **options))


def _new(count):
    return list(itertools.islice(_conversations, count))


def _turn_cost(loop, send, conversations):
    async def play_all():
        for conversation in conversations:
            await play(send, conversation)

    return loop.cpu_time(play_all()) / (len(conversations) * len(SCRIPT))
