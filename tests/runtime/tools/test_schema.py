"""The runtime's own judge of a reduced schema, against the `jsonschema` library."""

import jsonschema
import pytest

from flowc.ir.shape import Shape
from flowc_runtime.spec.schema import expected

TOWN = {"type": "object", "properties": {"town": {"type": "string"}}, "required": ["town"]}
VALUES = [
    None,
    True,
    0,
    1,
    2.0,
    2.5,
    -3,
    0.3,
    1e308,
    "",
    "a",
    "ab1",
    "2030-01-31",
    [],
    [1],
    ["a", 2],
]
VALUES += [{}, {"town": "Ely"}, {"town": 1}, {"town": "Ely", "more": 1}]


@pytest.mark.parametrize(
    "schema",
    [
        {},
        {"type": "integer", "minimum": 1, "exclusiveMaximum": 3},
        {"type": ["number", "null"], "exclusiveMinimum": 0, "maximum": 2.5},
        {"type": "number", "multipleOf": 0.5, "maximum": 10},
        {"type": "string", "minLength": 1, "maxLength": 2},
        {"allOf": [{"type": "string"}, {"pattern": r"\d$"}]},
        {"type": "string", "format": "date"},
        {"type": "string", "not": {"const": "a"}},
        {"anyOf": [{"enum": ["a", 2.5]}, {"type": "boolean"}]},
        {"type": "array", "items": {"type": "integer"}, "minItems": 1},
        {"$ref": "#/$defs/Town", "$defs": {"Town": TOWN}},
        {**TOWN, "additionalProperties": False},
    ],
    ids=str,
)
def test_it_agrees_with_jsonschema(schema):
    judge = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
    reduced = Shape.of(schema).reduced
    assert [v for v in VALUES if expected(reduced, v) is None] == [*filter(judge.is_valid, VALUES)]


@pytest.mark.parametrize(
    "schema",
    [
        {"pattern": r"\p{Lu}"},
        {"minimum": "1", "maxLength": None, "multipleOf": 0, "pattern": 3, "not": 1, "if": 2},
        {"exclusiveMinimum": True},
        {"$ref": "https://example.invalid/schema"},
    ],
)
def test_what_is_in_doubt_fits(schema):
    assert not any(expected(Shape.of(schema).reduced, value) for value in VALUES)
