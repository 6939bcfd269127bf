import json

import pytest

from flowc.cli import main
from tests.support.payments import write_bank


@pytest.fixture
def diff(tmp_path, capsys):
    """The JSON report on the bank before and after some edits."""

    def diff(*edits, old=(), files=None, old_files=None, flags=()):
        before = write_bank(tmp_path / "old", *old, files=old_files)
        after = write_bank(tmp_path / "new", *old, *edits, files=(old_files or {}) | (files or {}))
        status = main(["diff", str(before), str(after), "--format", "json", *flags])
        out, err = capsys.readouterr()
        assert status == 0, err
        return json.loads(out)

    return diff
