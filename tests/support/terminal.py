"""One shell, in which commands are typed as a reader of the docs would type them."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path


class Shell:
    def __init__(self, process, scratch):
        self._process, self._scratch = process, scratch

    def run(self, command, typed=""):
        """Its exit status and output."""
        stdin, stdout = self._scratch / "stdin", self._scratch / "stdout"
        stdin.write_text(typed, "utf-8")
        stdout.unlink(missing_ok=True)
        print(
            f"{{ {command}\n}} <'{stdin}' >'{stdout}' 2>&1; echo $?",
            file=self._process.stdin,
            flush=True,
        )
        status = int(self._process.stdout.readline())
        return status, stdout.read_text("utf-8")


@contextmanager
def shell(scratch):
    """In an empty folder, with no key."""
    folder = scratch / "empty"
    folder.mkdir()
    environment = {
        **{k: v for k, v in os.environ.items() if not k.startswith(("OPENAI", "PYTEST"))},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    with subprocess.Popen(
        ["bash"],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield Shell(process, scratch)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
