"""A served assistant, as a process of its own on loopback."""

import json
import os
import subprocess
import time


class Replica:
    """Runs `command`, which is some `serve`, in `folder`. It keeps its port across starts."""

    def __init__(self, command, folder, name="replica", **environment):
        self._command, self._folder = list(map(str, command)), folder
        self._environment = {**os.environ, **environment}
        self._log = folder / f"{name}.log"
        self.port, self.url, self.process = 0, None, None

    def start(self):
        with open(self._log, "ab") as log, open(self._log) as lines:
            lines.seek(0, os.SEEK_END)
            self.process = subprocess.Popen(
                [*self._command, "--port", str(self.port)],
                cwd=self._folder,
                env=self._environment,
                stderr=log,
            )
            deadline, text = time.monotonic() + 120, ""
            while '"url": ' not in text or not text.endswith("\n"):
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.kill()
                    raise RuntimeError(f"it did not start:\n{text}{lines.read()}")
                time.sleep(0.02)
                text += lines.read()
        self.url = text.partition('"url": "')[2].partition('"')[0]
        self.port = int(self.url.rpartition(":")[2])
        return self

    def kill(self):
        if self.process is not None:
            self.process.kill()
            self.process.wait()

    @property
    def log(self):
        return list(map(json.loads, self._log.read_text().splitlines()))

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.kill()
