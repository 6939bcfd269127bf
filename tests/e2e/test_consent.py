"""Random conversations at random assistants: nothing is paid that its user did not confirm.

    FLOWC_TEST_SEEDS=100:1100 FLOWC_TEST_TURNS=1000 pytest tests/e2e/test_consent.py

plays 1,000 turns at each of those projects.
"""

import os
import random

import pytest

from tests.support.random_conversations import open_table

pytestmark = pytest.mark.anyio

SEEDS = range(*map(int, os.environ.get("FLOWC_TEST_SEEDS", "0:20").split(":")))
TURNS = int(os.environ.get("FLOWC_TEST_TURNS", "400"))
LENGTH = 40  # of one conversation


@pytest.mark.parametrize("seed", SEEDS)
async def test_the_monitor_sees_no_violation(seed, tmp_path):
    rng = random.Random(seed)
    async with open_table(seed, tmp_path) as table:
        while table.turns < TURNS:
            if found := await table.play(rng, LENGTH):
                pytest.fail(await table.report(*found), pytrace=False)
