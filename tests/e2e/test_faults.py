"""The fault benchmark, cut short."""

import pytest

from benchmarks import faults
from tests.support.postgres import BINARIES


@pytest.mark.skipif(BINARIES is None, reason="PostgreSQL is not installed (there is no initdb)")
def test_killing_replicas_and_the_database_loses_nothing_and_pays_once(tmp_path):
    evidence = faults.run(
        tmp_path, kills=2, conversations=12, seed=1, pause=0.05, store_options="?lease_seconds=3"
    )
    assert set(evidence.faults().values()) == {0}, evidence.wrong_replies
    assert evidence.paid and evidence.retried


def test_the_verdict_notices_each_kind_of_fault():
    evidence = faults.Evidence(
        ledger=["twice", "twice", "silent"],
        paid={"twice", "never"},
        transcripts={"ada": ["hello", "Which invoice?"]},
        histories={"ada": []},
        keys={"ada": ["0"]},
        journals={"ada": ["0", "0"]},
        wrong_replies=["oops"],
        stuck=["bob"],
    )
    assert set(evidence.faults().values()) == {1}
