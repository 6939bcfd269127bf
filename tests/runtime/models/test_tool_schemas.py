from copy import deepcopy

import pytest

from flowc_runtime.models.tool_schemas import repaired

TEXT, NUMBER = {"type": "string"}, {"type": "number"}


def taking(**properties):
    return {"type": "object", "properties": properties}


def test_a_sound_schema_is_left_alone():
    schema = taking(a={"$ref": "#/$defs/A"}, type={"type": ["string", "null"], "default": None})
    schema |= {"$defs": {"A": taking(b=TEXT)}, "required": ["a"], "additionalProperties": False}
    assert repaired(deepcopy(schema)) == schema


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"anyOf": [{"type": ["array", "null"]}]}, {"anyOf": [{"type": ["array", "null"], "items": {}}]}),
        ({"type": "array", "items": [TEXT]}, {"type": "array", "items": {"anyOf": [TEXT]}}),
        ({"type": "object", "required": ["gone"]}, {**taking(), "required": []}),
        ({"type": "str", "required": True, "description": None}, TEXT),
        ({"type": "string", "pattern": r"\p{L}+", "enum": []}, TEXT),
        ({"type": "number", "exclusiveMinimum": True}, NUMBER),
        ({"$ref": "#/$defs/absent"}, {}),
        (True, {}),
    ],
)  # fmt: skip
def test_a_parameter_is_repaired(given, sent):
    schema = taking(a=given)
    before = deepcopy(schema)
    assert repaired(schema) == taking(a=sent)
    assert schema == before


def test_the_top_is_a_bare_object():
    one = {**taking(id=TEXT, a=TEXT), "required": ["id", "a"]}
    other = {**taking(id=NUMBER), "required": ["id"]}
    merged = {**taking(id={"anyOf": [TEXT, NUMBER]}, a=TEXT), "required": ["id"]}
    assert repaired({"oneOf": [one, other]}) == merged
    assert repaired({"$ref": "#/$defs/A", "$defs": {"A": one}})["properties"] == one["properties"]
    assert repaired(None) == taking()


def test_openapi_has_no_references_and_one_type():
    schema = taking(
        a={"$ref": "#/$defs/A"},
        b={"type": ["integer", "null"], "enum": [1, 2], "exclusiveMinimum": 0},
        c={"type": "array"},
    )
    assert repaired(schema | {"$defs": {"A": {"const": "x"}}}, plain=True) == taking(
        a={"type": "string", "enum": ["x"]},
        b={"type": "integer", "nullable": True, "description": "One of [1, 2]."},
        c={"type": "array", "items": TEXT},
    )


@pytest.mark.parametrize("plain", [False, True])
def test_a_schema_that_holds_itself(plain):
    itself = {"$ref": "#"}
    schema = {**taking(a=itself, b=itself), "anyOf": [itself, itself]}
    assert repaired(schema, plain)["properties"].keys() == {"a", "b"}
