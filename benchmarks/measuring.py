"""CPU time and memory, of calls and of whole processes."""

import os
import resource
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from anyio.from_thread import start_blocking_portal

ROOT = Path(__file__).parents[1]
FLOWC = Path(sys.executable).with_name("flowc")

# A child starts with its parent's peak memory, so the parent has to be a small one.
_PEAK = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
sys.exit(bool(status))
"""


def interleaved(rounds, contenders):
    """The median cost of each contender, a function that returns its own cost.

    They take turns, so that a busy spell of the machine slows them alike. A first round
    warms up caches and is not counted.
    """
    costs = {name: [] for name in contenders}
    for _ in range(1 + rounds):
        for name, contender in contenders.items():
            costs[name].append(contender())
    return {name: statistics.median(each[1:]) for name, each in costs.items()}


class EventLoop(ExitStack):
    """Lets plain functions open asynchronous contexts and time coroutines."""

    def __init__(self):
        super().__init__()
        self._portal = self.enter_context(start_blocking_portal())

    def enter(self, context):
        return self.enter_context(self._portal.wrap_async_context_manager(context))

    def cpu_time(self, coroutine):
        """Of all this process's threads, in the kernel too."""

        async def timed():
            started = time.process_time()
            await coroutine
            return time.process_time() - started

        return self._portal.call(timed)


def process_time(*command, imports=None):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*command, imports=imports)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def peak_memory(*command, imports=None):
    """In MiB."""
    output = run(sys.executable, "-S", "-c", _PEAK, *command, imports=imports)
    return float(output.split()[-1])


def run(*command, imports=None):
    """Runs a command, which must succeed, with the folder `imports` on Python's path."""
    environment = dict(os.environ)
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    if imports:
        paths = [str(imports), environment.get("PYTHONPATH")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    done = subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(f"failed: {' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout
