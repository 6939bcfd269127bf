"""The bike shop, and its servers."""

import subprocess
import sys
from contextlib import contextmanager

from tests.support.shared import ROOT

EXAMPLE = ROOT / "examples" / "bike_shop"


@contextmanager
def services(project=EXAMPLE):
    """The address at which the shop (/mcp) and the workshop (/workshop) answer."""
    command = [sys.executable, "-m", "services", "--port", "0"]
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
