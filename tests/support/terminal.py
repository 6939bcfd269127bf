"""One shell, in which commands are typed as a reader of the docs would type them."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.servers import Server


class Shell:
    def __init__(self, process, scratch, port):
        self._process, self._scratch, self._port = process, scratch, port

    def run(self, command, typed=""):
        """Its exit status and output. One that ends in `&` is taken to be the server."""
        stdin, stdout = self._scratch / "stdin", self._scratch / "stdout"
        stdin.write_text(typed, "utf-8")
        stdout.unlink(missing_ok=True)
        print(
            f"{{ {command}\n}} <'{stdin}' >'{stdout}' 2>&1; echo $?",
            file=self._process.stdin,
            flush=True,
        )
        status = int(self._process.stdout.readline())
        deadline = time.monotonic() + 60
        while command.endswith("&") and not self._is_listening():
            assert time.monotonic() < deadline, stdout.read_text("utf-8")
            time.sleep(0.05)
        return status, stdout.read_text("utf-8")

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


@contextmanager
def shell(scratch):
    """In an empty folder, with no key, and with the starter's server on a free port."""
    folder, reserved = scratch / "empty", Server()
    folder.mkdir()
    environment = {
        **{k: v for k, v in os.environ.items() if not k.startswith(("OPENAI", "PYTEST"))},
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "SHOP_PORT": str(reserved.port),
        "FLOWC_MCP_SHOP_URL": f"{reserved.url}/mcp",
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
            yield Shell(process, scratch, reserved.port)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            reserved.__exit__()
