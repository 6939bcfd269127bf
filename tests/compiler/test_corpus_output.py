"""What real projects compile to."""

import sys

from tests.support.linters import assert_clean, import_everything
from tests.support.projects import compile_to
from tests.support.shared import CORPUS, SOUND_PROJECTS, needs_shared


@needs_shared
def test_it_imports_without_the_project_and_passes_the_linters(tmp_path):
    before = set(sys.modules)
    for name in SOUND_PROJECTS:
        import_everything(compile_to(CORPUS / name, tmp_path / name.replace("-", "_")))
    imported = [sys.modules[name] for name in set(sys.modules) - before]
    assert [m for m in imported if str(CORPUS) in repr(m)] == []
    assert_clean(tmp_path)
