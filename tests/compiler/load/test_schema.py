import json

import jsonschema
import pytest
import yaml

from flowc.cli import main
from flowc.load.context import Context
from flowc.load.files import Files
from flowc.load.nodes import plain
from flowc.load.schema import json_schema
from flowc.load.yaml_reader import read_yaml
from tests.support.shared import CORPUS, ROOT, SOUND_PROJECTS, needs_shared

PATTERNS = {
    "flows": ["data/**/*.yml"],
    "domain": ["domain.yml", "domain/**/*.yml"],
    "endpoints": ["endpoints.yml"],
    "agent": ["sub_agents/*/config.yml"],
}


@needs_shared
@pytest.mark.parametrize("kind", PATTERNS)
def test_public_projects_are_accepted(kind):
    validator = jsonschema.Draft202012Validator(json_schema(kind))
    files = Files(CORPUS, {})
    paths = [
        path
        for project in SOUND_PROJECTS
        for pattern in PATTERNS[kind]
        for path in (CORPUS / project).glob(pattern)
    ]
    assert paths
    for path in paths:
        for document in read_yaml(files.read(str(path)), Context(files)):
            validator.validate(plain(document))


def flow(*steps):
    return {"flows": {"f": {"description": "d", "steps": [*steps]}}}


@pytest.mark.parametrize(
    ("kind", "document"),
    [
        ("flows", flow({"colect": "x"})),
        ("flows", flow({"collect": "x", "ask_before_filling": "often"})),
        ("flows", flow({"noop": True, "next": [{"if": "x", "then": [{}]}]})),
        ("domain", {"slots": {"s": {"type": "integer"}}}),
        ("domain", {"responses": {"utter_x": "text"}}),
        ("endpoints", {"mcp_servers": [{"name": "no_url"}]}),
        ("agent", {"agent": {"description": "no name"}}),
        ("guarantees", {"guarantees": {"g": {"before": "pay", "confirmed": True}}}),
        ("guarantees", {"guarantees": {"g": {"before": "pay", "confirmed": {"values": []}}}}),
    ],
)
def test_mistakes_are_refused(kind, document):
    assert not jsonschema.Draft202012Validator(json_schema(kind)).is_valid(document)


def test_every_key_of_guarantees_is_accepted():
    text = (ROOT / "golden/guarantees/project/guarantees.yml").read_text()
    jsonschema.validate(yaml.safe_load(text), json_schema("guarantees"))


@pytest.mark.parametrize("kind", [*PATTERNS, "guarantees"])
def test_the_command_prints_a_schema_with_descriptions(kind, capsys):
    assert main(["schema", kind]) == 0
    schema = json.loads(capsys.readouterr().out)
    jsonschema.Draft202012Validator.check_schema(schema)
    for model in (schema, *schema["$defs"].values()):
        assert all(field["description"] for field in model.get("properties", {}).values())
