"""A server's memory over many conversations on SQLite.

    python -m benchmarks.soak [--conversations 100000]

Each conversation is two turns over HTTP, and every reply is checked. It fails if the memory grows.
"""

import argparse
import asyncio
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.serving import converse, serve_bank

SAMPLES = 10
MOST_GROWTH = 2.0  # MiB, from the first sample to any later one


def resident_mib(replica):
    command = ["ps", "-o", "rss=", "-p", str(replica.process.pid)]
    return int(subprocess.check_output(command)) / 1024


async def soak(replica, conversations):
    """Prints the memory after each tenth, and gives its growth."""
    print(f"{'conversations':>13}{'MiB':>8}")
    sizes, batch = [], conversations // SAMPLES
    for start in range(0, batch * SAMPLES, batch):
        async with asyncio.timeout(batch / 20):  # seconds: a server that hangs
            await converse([replica], (f"c{n}" for n in range(start, start + batch)))
        sizes.append(resident_mib(replica))
        print(f"{start + batch:>13,}{sizes[-1]:>8.1f}", flush=True)
    return max(sizes) - sizes[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--conversations", type=int, default=100_000, help="default: 100000")
    args = parser.parse_args()
    if not 20_000 <= args.conversations <= 1_000_000:  # fewer would still be filling its cache
        parser.error("--conversations is 20000 to 1000000")

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="flowc-soak-")))
        [replica] = serve_bank(stack, folder, 1, "sqlite:///soak.db")
        growth = asyncio.run(soak(replica, args.conversations))
    print(f"growth: {growth:.1f} MiB (flat is at most {MOST_GROWTH})")
    return int(growth > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
