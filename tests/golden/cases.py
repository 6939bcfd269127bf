"""Finds the cases in `golden/`, and keeps their snapshots there as ordinary files."""

from pathlib import Path

from syrupy.data import SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.support.shared import ROOT

GOLDEN = ROOT / "golden"
CODE_CASES = sorted(path.parent for path in GOLDEN.glob("*/project"))
CHECK_CASES = sorted(path.parent for path in GOLDEN.glob("checks/*/project"))


def code_of(case: Path) -> str:
    """`checks/unknown-slot` and `checks/unknown-slot.in-a-guard` show the same code."""
    return case.name.partition(".")[0]


class GoldenFile(SingleFileSnapshotExtension):
    """The snapshot's name is its path."""

    _write_mode = WriteMode.TEXT

    @classmethod
    def get_location(cls, *, test_location, index):
        return index

    @classmethod
    def get_snapshot_name(cls, *, test_location, index=0):
        return test_location.snapshot_name

    @classmethod
    def matches_test_location(cls, *, test_location, snapshot_location):
        return True

    def discover_snapshots(self, **_):
        return SnapshotCollections()  # each test looks for its own stale files
