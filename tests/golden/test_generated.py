"""Each `golden/<case>/project` compiles to the files in `golden/<case>/generated`."""

import pytest

from flowc.emit import DEFAULTS, SEARCH, SOURCE_MAP, emit
from tests.golden.cases import CODE_CASES, GoldenFile
from tests.support.linters import assert_clean, import_everything
from tests.support.projects import compile_to, resolved

SAME_IN_EVERY_PACKAGE = ("__init__.py", "__main__.py", "py.typed")


def is_shown(path, case):
    if path in (SOURCE_MAP, SEARCH) or path.startswith(f"{DEFAULTS}/"):
        return False
    return case.name == "smallest" or not path.endswith(SAME_IN_EVERY_PACKAGE)


@pytest.mark.parametrize("case", CODE_CASES, ids=lambda case: case.name)
def test_generated_code(case, snapshot, request):
    files = emit(resolved(case / "project"))
    folder = case / "generated"
    shown = {folder / p: text for p, text in files.items() if is_shown(p, case)}
    for path, text in shown.items():
        assert text == snapshot(extension_class=GoldenFile, name=str(path))

    stale = set(folder.rglob("*.py")) - set(shown)
    if request.config.option.update_snapshots:
        while stale:
            stale.pop().unlink()
    assert not stale


def test_every_case_is_well_typed_and_imports(tmp_path):
    assert CODE_CASES
    for case in CODE_CASES:
        import_everything(compile_to(case / "project", tmp_path / f"case_{case.name}"))
    assert_clean(tmp_path)
