"""A whole process that opens one player and gets its first reply."""

import asyncio
import sys
from importlib import import_module

from benchmarks.dialogue import SCRIPT, play


async def main(player):
    async with import_module(f"benchmarks.players.{player}").start() as send:
        await play(send, "ada", SCRIPT[:1])


def run():
    asyncio.run(main(sys.argv[1]))
