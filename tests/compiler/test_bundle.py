import tomllib
from importlib.metadata import version

import pytest

from flowc.bundle import plan
from flowc.cli import main
from flowc.load import ProjectPaths
from tests.support.example import EXAMPLE
from tests.support.projects import write_project

SHOP = """
actions: [action_price]
flows:
  price:
    description: tell the price
    steps: [{action: action_price}]
action_endpoint: {actions_module: actions}
"""
ACTION = "async def action_price(turn): ...\n"


def bundle(tmp_path, files=None, settings="", yaml=SHOP):
    files = {
        "actions/price.py": ACTION,
        "pyproject.toml": f"[tool.flowc.bundle]\n{settings}\n",
        **(files or {}),
    }
    return plan(ProjectPaths(write_project(tmp_path, yaml, files)), "shop")


def names(bundled):
    return {line.partition("==")[0] for line in bundled.requirements}


def messages(bundled):
    return [diagnostic.message for diagnostic in bundled.analysis.diagnostics]


def tree(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_it_needs_only_what_the_assistant_uses(tmp_path):
    small, example = bundle(tmp_path), plan(ProjectPaths(EXAMPLE), "shop")
    assert {"starlette", "uvicorn", "h11"} <= names(small)
    assert not names(small) & {"mcp", "a2a-sdk", "pydantic", "rasa-sdk", "psycopg"}
    assert {"mcp", "a2a-sdk", "pydantic", "tzdata"} <= names(example)
    assert not names(example) & {"pyyaml", "lark", "black", "flowc", "rasa-sdk"}
    assert not [path for path in example.files if path.endswith((".yml", ".yaml"))]

    project = tomllib.loads(example.files["pyproject.toml"].decode())["project"]
    for line in project["dependencies"] + project["optional-dependencies"]["postgres"]:
        name, _, pinned = line.partition(";")[0].partition("==")
        assert pinned == version(name)


def test_the_sdk_and_the_database_driver_come_when_they_are_used(tmp_path):
    yaml = f"{SHOP}tracker_store: {{type: SQL, dialect: postgresql, url: db}}\n"
    bundled = bundle(tmp_path, {"actions/more.py": "import rasa_sdk"}, yaml=yaml)
    assert {"rasa-sdk", "psycopg", "psycopg-binary", "psycopg-pool"} <= names(bundled)
    assert messages(bundled) == []


def test_it_takes_the_python_that_runs_and_the_data_that_it_names(tmp_path):
    files = {
        "actions/price.py": f"from lib.money import vat\nFOLDER = 'db'\n{ACTION}",
        "actions/labels.yml": "",
        "lib/money.py": "def vat():\n    from . import late\n    open('./rates.bin')",
        "lib/late.py": "import importlib\nimportlib.import_module('plugin')",
        "lib/unused.py": "",
        "plugin.py": "x = {'data': '..', 'root': '/', 'here': '.'}",
        "db/contacts.json": "[]",
        "rates.bin": "",
        "docs/manual.txt": "",
        "extra/a/terms.md": "",
        "tests/test_price.py": "import pytest",
    }
    assert bundle(tmp_path, files, 'include = ["extra/**/*.md"]').taken == [
        "actions/labels.yml",
        "actions/price.py",
        "db/contacts.json",
        "extra/a/terms.md",
        "lib/late.py",
        "lib/money.py",
        "plugin.py",
        "rates.bin",
    ]


@pytest.mark.parametrize(
    "path",
    [
        'Path(__file__).parent.parent / "store" / "bank.db"',
        'os.path.join(HERE, "..", "store", "bank.db")',
        'os.path.join(HERE, "../store/bank.db")',
        'f"{ROOT}/store/bank.db"',
    ],
)
def test_it_finds_a_file_however_its_path_is_put_together(tmp_path, path):
    files = {"actions/db.py": f"DB = {path}", "store/bank.db": "", "store/old.db": ""}
    assert bundle(tmp_path, files).taken == ["actions/db.py", "actions/price.py", "store/bank.db"]


def test_it_says_so_when_the_code_names_a_secret_that_is_left_out(tmp_path):
    files = {"actions/sheets.py": "import os\nopen('token.json')", "token.json": "{}"}
    [warning] = bundle(tmp_path, files).analysis.diagnostics
    assert warning.message == "`token.json` may hold a secret, so it is left out"
    assert warning.span[:2] == ("actions/sheets.py", 2)


@pytest.mark.parametrize("include", ["[]", '["."]', '["**/*"]', '[".env", "../outside.txt"]'])
def test_it_never_takes_a_secret(tmp_path, include):
    project, secret = tmp_path / "project", "hunter2"
    hidden = [".env", "actions/.env.local", "actions/prod.env", "actions/server.key"]
    hidden += ["credentials.yml", "actions/client_secret.json", "secrets/db.txt", ".git/config"]
    files = dict.fromkeys(hidden, f"# {secret}")
    files["actions/account.json"] = f"-----BEGIN PRIVATE KEY-----{secret}"
    files["actions/price.py"] = f"NAMES = {[*hidden, 'endpoints.yml']}\n{ACTION}"
    files["../outside.txt"] = secret
    (project / "actions").mkdir(parents=True)
    (project / "actions/inward.txt").symlink_to("../.env")
    (project / "actions/outward.txt").symlink_to("../../outside.txt")

    bundled = bundle(project, files, f"include = {include}", f"{SHOP}# {secret}\n")
    assert "actions/price.py" in bundled.taken
    assert [path for path, data in bundled.files.items() if secret.encode() in data] == []
    warned = {diagnostic.span.file for diagnostic in bundled.analysis.diagnostics}
    assert ("pyproject.toml" in warned) == (include != "[]")


def test_an_import_that_nothing_provides_is_a_warning_even_a_late_one(tmp_path):
    code = """
        import json, jinja2, yaml, dateutil.parser
        from typing import TYPE_CHECKING
        from shop.slots import Turn
        from rasa.shared.core.events import SlotSet
        from rasa.engine import graph
        import quiet  # flowc: ignore[missing-dependency]
        if TYPE_CHECKING:
            import numpy
        try:
            import ujson
        except ImportError:
            pass
        def late():
            import lark, lark.tree
    """
    settings = 'dependencies = ["PyYAML", "python-dateutil==0.0.1"]'
    bundled = bundle(tmp_path, {"actions/more.py": code}, settings)
    assert messages(bundled) == [
        "flowc does not provide `rasa.engine.graph`, so this import will fail",
        "nothing in the bundle provides `lark`",
    ]
    assert {f"pyyaml=={version('pyyaml')}", "python-dateutil==0.0.1"} <= {*bundled.requirements}


def test_it_is_the_same_from_any_folder_and_replaces_only_itself(tmp_path, capsys):
    one, other = tmp_path / "one", tmp_path / "elsewhere/other"
    write_project(one, SHOP, {"actions/price.py": ACTION, "actions/old.py": ""})
    write_project(other, SHOP, {"actions/price.py": ACTION})
    assert main(["bundle", str(one), "-o", str(one / "shop")]) == 0
    (one / "shop/shop.db").write_text("conversations")
    (one / "shop/shop/__pycache__").mkdir()
    (one / "shop/shop/__pycache__/slots.pyc").touch()
    (one / "actions/old.py").unlink()
    for project in (one, other):
        assert main(["bundle", str(project), "-o", str(project / "shop")]) == 0
    assert "  actions/price.py\nTo run it: pip install" in capsys.readouterr().out

    assert (one / "shop/shop.db").read_text() == "conversations"
    (one / "shop/shop.db").unlink()
    assert tree(one / "shop") == tree(other / "shop")


def test_it_writes_over_nothing_of_the_users(tmp_path, capsys):
    project = write_project(
        tmp_path / "shop", SHOP, {"actions/price.py": ACTION, "pyproject.toml": "# mine"}
    )
    before = tree(project)
    assert main(["bundle", str(project), "-o", str(project)]) == 1
    assert "pyproject.toml is in the way" in capsys.readouterr().err
    assert tree(project) == before


@pytest.mark.parametrize("path", ["Dockerfile", "shop/notes.txt", "shop/_project/db/orders.db"])
def test_what_was_put_inside_an_earlier_bundle_is_not_lost(tmp_path, capsys, path):
    project = write_project(tmp_path / "project", SHOP, {"actions/price.py": ACTION})
    command, mine = ["bundle", str(project), "-o", str(tmp_path / "shop")], tmp_path / "shop" / path
    assert main(command) == 0
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    assert main(command) == 1
    assert f"{mine} is in the way" in capsys.readouterr().err
    assert mine.read_text() == "mine"


def test_a_project_with_errors_or_strictly_with_warnings_is_not_bundled(tmp_path):
    write_project(tmp_path, SHOP, {"actions/price.py": f"import absent\n{ACTION}"})
    command = ["bundle", str(tmp_path), "-o", str(tmp_path / "shop")]
    assert main([*command, "--strict"]) == 1
    (tmp_path / "domain.yml").write_text("slots: [")
    assert main(command) == 1
    assert not (tmp_path / "shop").exists()


@pytest.mark.parametrize("name", ["my-shop", "class", "json", "actions", "uvicorn"])
def test_a_name_that_could_not_be_imported_is_wrong_usage(tmp_path, name, capsys):
    write_project(tmp_path, SHOP, {"actions/price.py": ACTION})
    with pytest.raises(SystemExit, match="2"):
        main(["bundle", str(tmp_path), "-o", str(tmp_path / "dist" / name)])
    assert f"`{name}`" in capsys.readouterr().err
