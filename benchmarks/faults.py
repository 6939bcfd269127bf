"""Payments through two replicas on PostgreSQL, while replicas and the database are killed.

    python -m benchmarks.faults [--kills 50] [--conversations 200] [--seed 1]

It starts everything itself, on loopback. The verdict rests on the MCP server's own log, the
clients' transcripts and the histories and journals that the replicas serve afterwards.
"""

import argparse
import asyncio
import logging
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from mcp.server.mcpserver import MCPServer

from benchmarks.serving import Connection, serve_bank
from tests.support.postgres import Cluster
from tests.support.servers import mcp_server

STUCK_SECONDS = 60  # for one message, with all of its retries
PAYMENTS = 20  # in one conversation, so that its whole history is kept
CUT_OFF = ["Cut off."]


@dataclass
class Evidence:
    ledger: list = field(default_factory=list)  # each reference that the bank paid
    paid: set = field(default_factory=set)  # those that a user was told were paid
    doubtful: set = field(default_factory=set)  # and those said to be cut off
    transcripts: dict = field(default_factory=dict)  # what was acknowledged
    histories: dict = field(default_factory=dict)  # what the store has
    keys: dict = field(default_factory=dict)  # of the acknowledged turns
    journals: dict = field(default_factory=dict)  # the key of each entry
    wrong_replies: list = field(default_factory=list)
    stuck: list = field(default_factory=list)
    turns: int = 0
    retried: int = 0
    longest_wait: float = 0

    def faults(self):
        """How many there were of each kind. All must be 0."""
        times = Counter(self.ledger)
        return {
            "payments made twice": sum(count > 1 for count in times.values()),
            "payments confirmed and not made": len(self.paid - times.keys()),
            "payments made in silence": len(times.keys() - self.paid - self.doubtful),
            "conversations with a turn lost or doubled": sum(
                transcript != self.histories.get(sender)
                for sender, transcript in self.transcripts.items()
            ),
            "journals without one entry for each turn": sum(
                keys != self.journals.get(sender) for sender, keys in self.keys.items()
            ),
            "wrong replies": len(self.wrong_replies),
            "conversations stuck": len(self.stuck),
        }


class Customer:
    """Pays invoices, sending each message to any replica until one answers."""

    def __init__(self, name, replicas, evidence, chance, pause):
        self.name, self.evidence, self.chance, self.pause = (name, evidence, chance, pause)
        self.connections = [Connection(replica) for replica in replicas]

    async def pay_until(self, over):
        number = 0
        try:
            while not over.is_set():
                await self.pay(f"{self.name}-{number // PAYMENTS}", f"{self.name}x{number}")
                number += 1
        except TimeoutError:
            self.evidence.stuck.append(self.name)
        finally:
            for connection in self.connections:
                connection.close()

    async def pay(self, sender, reference):
        amount = self.chance.randrange(1, 1000)
        for message, expected in (
            ("/StartFlow(pay)", "Which invoice?"),
            (f"/SetSlots(reference={reference})", f"How much for {reference}?"),
            (f"/SetSlots(amount={amount})", f"Pay {amount} for {reference}?"),
            ("/SetSlots(sure=true)", f"Paid {amount} for {reference}."),
        ):
            await asyncio.sleep(self.chance.uniform(0, 2 * self.pause))
            reply = await self.send(sender, message)
            if reply == CUT_OFF and expected.startswith("Paid"):
                self.evidence.doubtful.add(reference)
            elif reply != [expected]:
                self.evidence.wrong_replies.append((sender, message, reply))
            elif expected.startswith("Paid"):
                self.evidence.paid.add(reference)

    async def send(self, sender, message):
        evidence, started, tries = self.evidence, time.monotonic(), 0
        transcript = evidence.transcripts.setdefault(sender, [])
        key, reply = str(len(transcript)), None
        async with asyncio.timeout(STUCK_SECONDS):
            while reply is None:
                tries += 1
                try:
                    reply = await self.chance.choice(self.connections).say(sender, message, key)
                except OSError:
                    await asyncio.sleep(0.05)
        transcript += [message, *reply]
        evidence.keys.setdefault(sender, []).append(key)
        evidence.turns += 1
        evidence.retried += tries > 1
        evidence.longest_wait = max(evidence.longest_wait, time.monotonic() - started)
        return reply


def bank(ledger):
    server = MCPServer("bank", log_level="CRITICAL")

    @server.tool()
    async def transfer(reference: str, amount: float) -> str:
        ledger.append(reference)
        await asyncio.sleep(0.2)  # the money has moved, and the caller does not know yet
        return "done"

    return mcp_server(server)


def wreak_havoc(replicas, cluster, kills, chance):
    crash_after = chance.randrange(kills)
    for kill in range(kills):
        time.sleep(chance.uniform(0.3, 1.5))
        victim = chance.choice(replicas)
        victim.kill()
        victim.start()
        if kill == crash_after:
            cluster.crash()
            time.sleep(1)
            cluster.start()


async def _play(replicas, cluster, evidence, kills, conversations, seed, pause):
    over = asyncio.Event()
    async with asyncio.TaskGroup() as group:
        for number in range(conversations):
            chance = random.Random(f"{seed} {number}")
            customer = Customer(f"c{number}", replicas, evidence, chance, pause)
            group.create_task(customer.pay_until(over))
        await asyncio.to_thread(wreak_havoc, replicas, cluster, kills, random.Random(seed))
        over.set()
    connection = Connection(replicas[0])
    for sender in evidence.transcripts:
        evidence.histories[sender] = await connection.history(sender)
        evidence.journals[sender] = [entry.get("key") for entry in await connection.journal(sender)]
    connection.close()


def run(folder, kills, conversations, seed, pause=1.0, store_options=""):
    evidence = Evidence()
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(fsync=True))
        bank_url = f"{stack.enter_context(bank(evidence.ledger)).url}/mcp"
        replicas = serve_bank(stack, folder, 2, cluster.url + store_options, bank_url)
        asyncio.run(_play(replicas, cluster, evidence, kills, conversations, seed, pause))
    return evidence


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for flag, default in (("--kills", 50), ("--conversations", 200), ("--seed", 1)):
        parser.add_argument(flag, type=int, default=default, help=f"default: {default}")
    args, started = parser.parse_args(), time.monotonic()
    if not (1 <= args.kills <= 1000 and 1 <= args.conversations <= 300):
        parser.error("--kills is 1 to 1000, and --conversations 1 to 300")
    logging.disable()  # the bank complains of each client that is killed
    with tempfile.TemporaryDirectory(prefix="flowc-faults-") as folder:
        evidence = run(Path(folder), args.kills, args.conversations, args.seed)

    report = {
        "replicas killed": args.kills,
        "database crashes": 1,
        "concurrent conversations": args.conversations,
        "turns acknowledged": evidence.turns,
        "  of them retried": evidence.retried,
        "journal entries": sum(map(len, evidence.journals.values())),
        "payments made": len(evidence.ledger),
        "payments cut off, and the user told": len(evidence.doubtful),
        "  of them made": len(evidence.doubtful & set(evidence.ledger)),
        "longest wait for a reply (s)": round(evidence.longest_wait, 1),
        "duration (s)": round(time.monotonic() - started),
        "load average": round(os.getloadavg()[0], 1),
        **evidence.faults(),
    }
    for label, figure in report.items():
        print(f"{label:<44}{figure:>8}")
    for wrong in evidence.wrong_replies[:5]:
        print(*wrong)
    return int(any(evidence.faults().values()))


if __name__ == "__main__":
    sys.exit(main())
