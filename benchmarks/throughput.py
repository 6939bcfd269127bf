"""Turns a second and their latency over HTTP, with one replica and with two.

    python -m benchmarks.throughput [--seconds 10]

It starts everything itself, on loopback. Stores have their default durability, each
conversation is two turns with no model and no tool, and every reply is checked.
"""

import argparse
import asyncio
import itertools
import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from benchmarks.serving import CLIENTS, converse, serve_bank
from tests.support.postgres import BINARIES, Cluster

NAMES = {"sqlite": "SQLite", "postgresql": "PostgreSQL"}


async def measure(folder, store, count, seconds):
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
        f"| {NAMES[store.partition(':')[0]]} | {count} | {rate:,.0f} "
        f"| {percentiles[49] * 1000:.0f} ms | {percentiles[98] * 1000:.0f} ms |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=int, default=10, help="for each row (default: 10)")
    args = parser.parse_args()
    if not 1 <= args.seconds <= 300:
        parser.error("--seconds is 1 to 300")

    print(f"{CLIENTS} clients, {os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}\n")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="flowc-speed-")))
        stores = ["sqlite:///speed.db"]
        if BINARIES is None:
            print("PostgreSQL is not installed, so it is not measured.")
        else:
            stores.append(stack.enter_context(Cluster(fsync=True)).url)
        print("| Store | Replicas | Turns a second | Median | p99 |\n|---|---|---|---|---|")
        for store, count in itertools.product(stores, (1, 2)):
            asyncio.run(measure(folder, store, count, args.seconds))


if __name__ == "__main__":
    main()
