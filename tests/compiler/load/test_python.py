from flowc.load.python import ProjectPython
from tests.support.projects import write_project


def python(tmp_path, files):
    return ProjectPython(write_project(tmp_path, files=files))


def test_a_class_is_found_through_re_exports(tmp_path):
    files = {
        "shop/__init__.py": "from .inner import Till as Register",
        "shop/inner/__init__.py": "from ..parts import *",
        "shop/parts.py": "größe = 1; from time import sleep as nap\nclass Till: nap(1)",
    }
    module, node = python(tmp_path, files).find("shop.Register")
    assert (module.name, node.name) == ("shop.parts", "Till")
    assert module.dotted(node.body[0].value.func) == "time.sleep"
    assert module.span(module.tree.body[1])[1:3] == (1, 12)


def test_a_ring_of_imports_finds_nothing(tmp_path):
    files = {"a.py": "from b import X", "b.py": "from a import X"}
    assert python(tmp_path, files).find("a.X") is None


def test_a_package_needs_no_init_and_may_hold_a_broken_file(tmp_path):
    files = {"actions/ok.py": "", "actions/deep/bad.py": "\nx = (\n", "actions/a.txt": ""}
    modules = python(tmp_path, files).under("actions")
    assert [(m.name, bool(m.error)) for m in modules] == [
        ("actions.deep.bad", True),
        ("actions.ok", False),
    ]


def test_an_edit_is_seen(tmp_path):
    assert python(tmp_path, {"a.py": "class Old: ..."}).find("a.Old")
    assert python(tmp_path, {"a.py": "class New: ..."}).find("a.Old") is None
