from typing import Any, Literal

import pytest
from pydantic import BaseModel, TypeAdapter

from flowc.lock import Shape


class Part(BaseModel):
    name: str
    state: Literal["new", "used"] | None = None
    parts: list["Part"] = []
    parent: "Part | None" = None
    labels: dict[str, int]
    anything: dict[str, Any]


PART = Shape.of(Part.model_json_schema())


def test_a_recursive_model():
    assert PART.title == "Part"
    assert PART.required == {"name", "labels", "anything"}
    assert PART.child("parts").child(0) is PART
    assert PART.child("parent").only("object") is PART
    assert PART.child("parent").describe() == "object or null"
    assert PART.child("state").enum == ("new", "used")


def test_listed_fields_close_an_object_and_a_mapping_is_open():
    assert PART.child("nmae") is None
    assert PART.child("name").child("x") is None
    assert PART.child("labels").child("x").kinds == {"integer"}
    assert PART.child("anything").child("x").child(3).child("y").is_any
    assert Shape.of({"type": "object"}).extra.is_any
    assert Shape.of({"type": "object", "additionalProperties": False}).extra is None


def test_alternatives_offer_all_fields_and_require_the_shared_ones():
    a = {"properties": {"id": {"type": "string"}, "a": {}}, "required": ["id", "a"]}
    b = {"properties": {"id": {"type": "integer"}, "b": {}}, "required": ["id"]}
    either, both = Shape.of({"oneOf": [a, b]}), Shape.of({"allOf": [a, b]})
    assert list(either.fields) == list(both.fields) == ["a", "b", "id"]
    assert (either.required, both.required) == ({"id"}, {"id", "a"})
    assert either.child("id").describe() == "integer or string"
    assert both.child("id").describe() == "nothing"


@pytest.mark.parametrize(
    ("schema", "description"),
    [
        ({"type": ["string", "null"]}, "string or null"),
        ({"type": "string", "nullable": True}, "string or null"),
        ({"allOf": [{"type": "number"}, {"type": "integer"}]}, "integer"),
        ({"allOf": [{"type": "integer"}, {"type": "number"}]}, "integer"),
        ({"const": True}, "boolean"),
        ({"$ref": "#/d/a~1b", "d": {"a/b": {"type": "array"}}}, "array"),
        (TypeAdapter(tuple[int, str]).json_schema(), "array"),
    ],
)
def test_types(schema, description):
    assert Shape.of(schema).describe() == description


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#"},
        {"$ref": "#/nowhere"},
        {"$ref": "other.json#/a", "a": {"type": "string"}},
        {"type": "datetime"},
        {"type": {}, "anyOf": 3, "enum": "x"},
        {"allOf": [{"anyOf": [{"type": "string"}, {"const": n}]} for n in range(99)]},
        [],
    ],
)
def test_what_is_not_understood_allows_anything(schema):
    assert Shape.of(schema).is_any


def test_fields_under_then_and_else_are_known_and_go_with_the_test():
    shape = Shape.of(
        {
            "type": "object",
            "properties": {"ok": {"type": "boolean"}},
            "if": {"properties": {"ok": {"const": True}}},
            "then": {"properties": {"ref": {"type": "string"}}},
            "else": {"properties": {"why": {"type": "string"}}},
        }
    )
    assert list(shape.fields) == ["ok", "ref", "why"]
    cases = [(each.fields["ok"].enum, [*each.fields][1]) for each in shape.alternatives]
    assert cases == [((True,), "ref"), ((False,), "why")]
