"""Public projects and cases, read in place from a folder beside the checkout."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
CORPUS = SHARED / "corpus"

SOUND_PROJECTS = [
    "airline",
    "appointment-booking",
    "calm-demo",
    "car-purchase",
    "concert-agent",
    "dbos-demo",
    "hello-banking",
    "hybrid-demo",
    "masterclass",
    "orchestrator-demo",
    "starter-banking",
    "starter-insurance",
    "state-government",
]

needs_shared = pytest.mark.skipif(
    not CORPUS.is_dir(), reason="the public projects in ../shared are absent"
)
