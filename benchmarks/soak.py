"""A server's memory over many conversations, and its speed with one replica and with two.

    python -m benchmarks.soak [--conversations 100000] [--seconds 10]

It starts everything itself, on loopback. Stores have their default durability, each
conversation is two turns with no model and no tool, and every reply is checked.
"""

import argparse
import asyncio
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.serving import Connection, serve_bank
from tests.support.postgres import BINARIES, Cluster

CLIENTS = 32  # each sends its next message as soon as it has a reply
SAMPLES = 10
MOST_GROWTH = 2.0  # MiB, from the first sample to any later one
LONGEST_SOAK = 900  # seconds


async def converse(replicas, senders):
    """The seconds that each turn took. With two replicas, a conversation uses both."""
    latencies = []

    async def client(number):
        connections = [Connection(replica) for replica in replicas]
        for sender in senders:
            script = (
                ("/StartFlow(note)", "Which invoice?"),
                (f"/SetSlots(reference={sender})", f"Noted {sender}."),
            )
            for turn, (message, expected) in enumerate(script, number):
                started = time.perf_counter()
                reply = await connections[turn % len(replicas)].say(sender, message)
                latencies.append(time.perf_counter() - started)
                if reply != [expected]:
                    raise RuntimeError(f"{sender} got {reply} for {message}")
        for connection in connections:
            connection.close()

    await asyncio.gather(*map(client, range(CLIENTS)))
    return latencies


def resident_mib(replica):
    command = ["ps", "-o", "rss=", "-p", str(replica.process.pid)]
    return int(subprocess.check_output(command)) / 1024


async def soak(folder, conversations):
    """Prints the memory after each tenth. True if it stayed flat."""
    print(f"{'conversations':>13}{'MiB':>8}")
    sizes, batch = [], conversations // SAMPLES
    with ExitStack() as stack:
        [replica] = serve_bank(stack, folder, 1, "sqlite:///soak.db")
        async with asyncio.timeout(LONGEST_SOAK):
            for start in range(0, batch * SAMPLES, batch):
                await converse([replica], (f"c{n}" for n in range(start, start + batch)))
                sizes.append(resident_mib(replica))
                print(f"{start + batch:>13,}{sizes[-1]:>8.1f}", flush=True)
    growth = max(sizes) - sizes[0]
    print(f"growth: {growth:.1f} MiB (flat is at most {MOST_GROWTH})\n")
    return growth <= MOST_GROWTH


async def speed(folder, store, count, seconds):
    def senders(prefix, seconds):
        end = time.monotonic() + seconds
        names = (f"{prefix}{count}x{n}" for n in itertools.count())
        return itertools.takewhile(lambda _: time.monotonic() < end, names)

    with ExitStack() as stack:
        replicas = serve_bank(stack, folder, count, store)
        async with asyncio.timeout(seconds + 60):
            await converse(replicas, senders("warm", 1))
            started = time.perf_counter()
            latencies = await converse(replicas, senders("timed", seconds))
            rate = len(latencies) / (time.perf_counter() - started)
    percentiles = statistics.quantiles(latencies, n=100)
    print(
        f"{store.partition(':')[0]:<12}{count:>8}{rate:>10,.0f}"
        f"{percentiles[49] * 1000:>9.1f}{percentiles[98] * 1000:>9.1f}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for flag, default in (("--conversations", 100_000), ("--seconds", 10)):
        parser.add_argument(flag, type=int, default=default, help=f"default: {default}")
    args = parser.parse_args()
    if not (20_000 <= args.conversations <= 1_000_000 and 1 <= args.seconds <= 300):
        parser.error("--conversations is 20000 to 1000000, and --seconds 1 to 300")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="flowc-soak-")))
        is_flat = asyncio.run(soak(folder, args.conversations))
        stores = ["sqlite:///speed.db"]
        if BINARIES is None:
            print("PostgreSQL is not installed, so it is not measured.")
        else:
            stores.append(stack.enter_context(Cluster(fsync=True)).url)
        print(f"{'store':<12}{'replicas':>8}{'turns/s':>10}{'p50 ms':>9}{'p99 ms':>9}")
        for store, count in itertools.product(stores, (1, 2)):
            asyncio.run(speed(folder, store, count, args.seconds))
    print(f"\n{CLIENTS} clients, {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}")
    return int(not is_flat)


if __name__ == "__main__":
    sys.exit(main())
