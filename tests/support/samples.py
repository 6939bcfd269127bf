"""Public projects with sub-agents, with or without their own classes."""

import os
import re
import shutil

import pytest

from tests.support.shared import CORPUS

# A checkout of github.com/RasaHQ/agentic-orchestration-samples, whose code is then run.
SAMPLES = os.environ.get("FLOWC_TEST_SAMPLES")
needs_samples = pytest.mark.skipif(not SAMPLES, reason="FLOWC_TEST_SAMPLES is not set")


def copy_of(name, tmp_path, with_classes=False):
    root = shutil.copytree(CORPUS / name, tmp_path / "project", copy_function=shutil.copyfile)
    root.chmod(0o755)
    if with_classes:
        shutil.copytree(f"{SAMPLES}/{name}-assistant/custom", root / "custom")
    else:
        for config in root.glob("sub_agents/*/config.yml"):
            config.write_text(re.sub(r"(?m)^ +module:.*$", "", config.read_text()))
    return root
